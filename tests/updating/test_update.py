"""Going on from a saved model."""

import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from recbole_stchgat import Recommender, UserError, fit, update
from recbole_stchgat.storage.locks import locked
from recbole_stchgat.storage.models import SavedModel, model_digest
from recbole_stchgat.training import continuing
from tests.support import QUICK, shop_log, stchgat

LOG = shop_log(1400)
NUMBERS = LOG["session_id"].str[1:].astype(int)
# From session 800 on, a tenth of the items are replaced.
LOG["item_id"] = LOG["item_id"].mask(
    (NUMBERS >= 800) & LOG["item_id"].str.endswith("0"), LOG["item_id"] + "-new"
)
TIMES = {
    "times": LOG,
    "dates": LOG.assign(
        timestamp=pd.to_datetime(LOG["timestamp"], unit="s")
        .groupby(NUMBERS)
        .transform("min")
        .dt.date
    ),
    "none": LOG.drop(columns="timestamp"),
}


def part(first, stop, log=LOG):
    return log[NUMBERS.between(first, stop - 1)]


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    fit(part(0, 800), **QUICK).save(folder := tmp_path_factory.mktemp("m"))
    return folder


def click_counts(recommender):
    clicks = recommender.pipeline.snapshot.clicks
    items = np.array(recommender.vocabulary.tokens)[clicks.links[: clicks.count, 0]]
    return pd.Series(items).value_counts().to_dict()


def test_new_items_join_the_network_and_the_old_ones_are_remembered(saved):
    recommender = Recommender.load(saved)
    before = recommender.evaluate(part(1300, 1400))["test_network"]["hit@20"]
    reports = [recommender.update(part(first, first + 250), epochs=4) for first in (800, 1050)]
    assert sum(report.new_items for report in reports) == 15
    assert recommender.evaluate(part(1300, 1400))["test_network"]["hit@20"] > before + 0.05
    assert click_counts(recommender) == part(0, 1300)["item_id"].value_counts().to_dict()
    recommender.save("model")
    assert Recommender.load("model").recommend(["p9"]) == recommender.recommend(["p9"])
    assert "p10-new" in dict(Recommender.load("model", rerank=False).recommend(["p9"]))


@pytest.mark.parametrize("times", TIMES)
def test_an_overlapping_log_counts_once(times):
    log = TIMES[times]
    fit(part(0, 500, log), **QUICK).save("model")
    exact, overlapping = Recommender.load("model"), Recommender.load("model")
    exact.update(part(500, 700, log))
    report = overlapping.update(part(300, 700, log))
    assert (report.clicks, report.repeated_clicks) == (len(part(500, 700)), len(part(300, 500)))
    assert overlapping.recommend(["p1", "p3"]) == exact.recommend(["p1", "p3"])
    assert overlapping.update(part(0, 700, log)).clicks == 0


def test_a_stray_time_does_not_shut_out_later_logs(saved):
    recommender, first = Recommender.load(saved), part(800, 810).copy()
    first.iloc[-1, 2] += 400 * 86400
    recommender.update(first)
    assert recommender.update(part(810, 820)).clicks == len(part(810, 820))
    assert "clicks went up to 2023-11-20" in str(recommender.update(part(810, 820)))


def test_what_was_observed_counts_once(saved):
    recommender = Recommender.load(saved)
    recommender.observe(part(800, 1000))
    for stop in 900, 1000:
        recommender.update(part(800, stop))
        assert click_counts(recommender) == part(0, 1000)["item_id"].value_counts().to_dict()


def test_a_worse_network_is_not_taken_and_its_sessions_wait(saved, monkeypatch):
    recommender = Recommender.load(saved)
    weights = SavedModel.of(recommender.trained)._part("network")
    with monkeypatch.context() as patch:
        patch.setattr("recbole_stchgat.training.trainer.rate_factor", lambda *_: 1000)
        patch.setattr("recbole_stchgat.updating.update._continued_ranker", lambda *_: [])
        report = recommender.update(part(800, 1100))
    assert not report.learned and "the old one stays" in str(report)
    np.testing.assert_equal(SavedModel.of(recommender.trained)._part("network"), weights)
    assert "p10-new" in dict(recommender.recommend(["p9"]))
    recommender.save("model")
    (later := Recommender.load("model")).update(part(1100, 1300))
    assert len(later.pipeline.scorer.dataset.sessions) > 1200


def test_a_successor_vector_follows_its_item(saved, monkeypatch):
    monkeypatch.setattr("recbole_stchgat.training.trainer.rate_factor", lambda *_: 0)
    older = Recommender.load(saved).pipeline.scorer
    past = older.dataset.sessions.followed_by(older.dataset.sessions.between(0, 300))
    newer = continuing.continued(older, past, 300, older.dataset.tokens, 1)
    old, new = older.model.successors, newer.model.successors
    assert (old.slots != new.slots).any()
    assert old.vectors[old.slots[1:]].equal(new.vectors[new.slots[1:]])


@pytest.mark.parametrize("model", ["GRU4Rec", "STAN", "Pop", "GCEGNN", "format 1"])
def test_other_models_go_on_too(model):
    if model == "format 1":
        recommender = Recommender.load(Path(__file__).parents[1] / "stored/format-1")
    else:
        recommender = fit(
            part(0, 200),
            model,
            **({} if model in ("STAN", "Pop") else {"epochs": 1, "min_steps_per_epoch": 10}),
        )
    later = part(800, 900)
    report = recommender.update(later.assign(timestamp=later["timestamp"] + 1e7))
    assert report.clicks == len(later)
    assert report.learned == (report.new_items > 0) <= (report.after >= report.before)
    recommender.save("model")
    assert dict(Recommender.load("model").recommend(["p9"])) == pytest.approx(
        dict(recommender.recommend(["p9"])), rel=1e-3
    )


def test_the_command_replaces_a_model_whole_or_not_at_all(saved, monkeypatch, capsys):
    folder, before = shutil.copytree(saved, Path("model")), model_digest(saved)
    part(700, 900).to_csv("log.csv", index=False)
    with pytest.raises(UserError, match="already holds a model"):
        update(saved, "log.csv", output=folder)
    with locked(folder, "output"), pytest.raises(UserError, match="Another process"):
        update(folder, "log.csv", output=folder)
    with pytest.raises(UserError, match="no event log"):
        update(folder, events=True, output=folder)
    with monkeypatch.context() as patch:
        patch.setattr("recbole_stchgat.storage.archive.write_json", lambda *_: 1 / 0)
        with pytest.raises(ZeroDivisionError):
            update(folder, "log.csv", output=folder)
    assert (model_digest(folder), len(list(folder.iterdir()))) == (before, 1)
    assert stchgat("update", folder, "--log", "log.csv", "--output", folder, "--json") == 0
    assert json.loads(capsys.readouterr().out)["clicks"] == len(part(800, 900))
    assert model_digest(folder) != before
