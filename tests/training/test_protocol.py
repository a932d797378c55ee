"""One or more tests for each rule of the protocol in docs/method.md."""

from dataclasses import replace

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from recbole_stchgat import Recommender, run
from recbole_stchgat.data.sessions import Sessions
from recbole_stchgat.data.slices import slice_training
from recbole_stchgat.data.split import Split
from recbole_stchgat.ranking.query import Filters, NetworkPass, Query
from recbole_stchgat.ranking.ranker import Ranker
from recbole_stchgat.ranking.replay import FrozenReplay
from recbole_stchgat.storage.prepared import read_split, save_split
from recbole_stchgat.training import protocol, selection
from recbole_stchgat.training.schedule import sized_for
from recbole_stchgat.training.spec import training_settings
from recbole_stchgat.training.step import TrainingStep
from tests.ranking.logs import random_ranker
from tests.support import QUICK, make_dataset, make_model, random_sessions, shop_log, stchgat, timed


@pytest.fixture(scope="module")
def split(shop):
    return read_split(shop / "shop")


@pytest.fixture(scope="module")
def pipeline(trained):
    pipeline = Recommender.load(trained[0]).pipeline
    assert isinstance(pipeline.ranker, Ranker)
    return pipeline


def final_scores(pipeline, sessions, rows):
    """[rows, 150] in the order of the items."""
    scorer, replay = pipeline.scorer, FrozenReplay(sessions, pipeline.snapshot)
    batch = scorer.dataset.later(sessions, len(scorer.dataset.history)).batch(rows)
    places = sessions, replay.starts[rows], replay.stops[rows]
    best = pipeline.best(
        Query(*places, NetworkPass(scorer, batch), replay.requests(rows)), 150, Filters()
    )
    return torch.from_numpy(np.take_along_axis(best.scores, best.items.argsort(1), 1))


def run_on(split, name, tmp_path, stage="test", **settings):
    save_split(tmp_path / name, split, [])
    settings = QUICK | {"data_path": tmp_path} | settings
    result = run(name, config_dict=settings, output=f"{name}-out", stage=stage)
    return result, Recommender.load(f"{name}-out").pipeline


def scrambled(sessions, first=0):
    """The same sessions, with the items of those from `first` on drawn anew."""
    items, start = sessions.items.copy(), sessions.offsets[first]
    items[start:] = np.random.default_rng(0).integers(1, 100, len(items) - start)
    return Sessions(replace(sessions.clicks, values=items), sessions.times)


def same_weights(first, second):
    pairs = zip(first.state_dict().values(), second.state_dict().values(), strict=True)
    return all(torch.equal(*pair) for pair in pairs)


# Rule 1: a prefix's scores depend on that prefix and on training data alone.


def test_scores_do_not_depend_on_batch_mates_or_their_order(pipeline, split):
    together = final_scores(pipeline, split.test, np.arange(60))
    alone = torch.cat([final_scores(pipeline, split.test, np.array([row])) for row in range(60)])
    backwards = final_scores(pipeline, split.test, np.arange(60)[::-1]).flip(0)
    torch.testing.assert_close(alone, together, atol=1e-4, rtol=1e-4)
    torch.testing.assert_close(backwards, together, atol=1e-4, rtol=1e-4)


def test_the_target_and_its_time_change_no_score(pipeline):
    def scores(target, times):
        return final_scores(
            pipeline, timed([[3, 4, 3, target]], [2e9 + np.array(times)]), np.array([2])
        )

    usual = scores(5, [0, 10, 20, 30])
    assert torch.equal(scores(90, [0, 10, 20, 9000]), usual)
    assert not torch.equal(scores(5, [0, 10, 900, 9000]), usual)  # earlier times do count


# Rule 2: whatever is derived from data sees earlier training sessions only.


@given(st.integers(0, 1000), st.booleans())
def test_neighbours_are_the_latest_sessions_that_had_ended(seed, with_times):
    sessions = random_sessions(15, items=6, seed=seed)
    lists, starts, ends = sessions.clicks.tolist(), sessions.starts, sessions.ends
    dataset = make_dataset(sessions if with_times else Sessions.from_lists(lists), 6)
    history = dataset.history
    for own, horizon in enumerate(dataset.prefixes.horizons):
        clicks = history.latest_clicks(np.arange(6), np.full(6, horizon), 3)
        for item in range(6):
            earlier = [s for s in range(own) if ends[s] < starts[own] or not with_times]
            found = history.session_of_click[clicks[item][clicks[item] >= 0]]
            assert found.tolist() == [s for s in earlier[::-1] if item in lists[s]][:3]


@pytest.mark.parametrize("vectors", ["table", "attention"])
@torch.no_grad()
def test_a_training_row_sees_neither_its_own_future_nor_later_sessions(vectors):
    sessions = random_sessions(40, items=100, overlap=False)
    sessions = sessions.renumbered(np.arange(100) % 9 + 1)
    # Topics and the choice of much-clicked items are fitted on all of training, as weights are.
    settings = {"use_categories": False, "successor_items": 0, "neighbour_vectors": vectors}
    row = sessions.between(0, 20).prefix_count  # the first click of session 20

    def scores(changed_clicks):
        items = sessions.items.copy()
        items[changed_clicks] = items[changed_clicks] % 9 + 1
        changed = Sessions(replace(sessions.clicks, values=items), sessions.times)
        dataset = make_dataset(changed, 10, **settings)
        return make_model(dataset).eval().full_sort_predict(dataset[np.array([row])])

    usual, first = scores(slice(0)), sessions.offsets[20]
    assert torch.equal(usual, scores(slice(first + 1, None)))
    assert not torch.equal(usual, scores(slice(first)))


def test_each_slice_is_scored_from_what_came_before_it(split, tmp_path, monkeypatch):
    fitted, collect = [], selection.collect_examples
    monkeypatch.setattr(selection, "collect_examples", lambda *a: fitted.append(a) or collect(*a))
    scored, evaluator = [], protocol.Evaluator
    monkeypatch.setattr(
        protocol, "Evaluator", lambda *a, **k: scored.append(a) or evaluator(*a, **k)
    )
    run_on(split, "whole", tmp_path)

    slices = slice_training(split.train, 0.05, 0.05, refit=True)
    expected = [(slices.network, slices.ranker), (slices.before_valid, slices.valid)]
    assert [
        (frozen.snapshot.clicks.count, frozen.sessions.fingerprint()) for frozen, *_ in fitted
    ] == [(len(past.items), later.fingerprint()) for past, later in expected]
    counted = [snapshot.clicks.count for _, _, snapshot, *_ in scored]
    assert counted == [len(slices.before_valid.items), len(split.train.items)]


# Rule 3: validation is the latest whole sessions, and nothing learns from them.


@given(st.integers(2, 300), st.floats(0.01, 0.4), st.sampled_from([0, 0.05, 0.4]))
def test_slices_are_whole_sessions_in_time_order(count, valid_share, ranker_share):
    sessions = random_sessions(count, items=9)
    slices = slice_training(sessions, valid_share, ranker_share)
    assert slices.before_valid.followed_by(slices.valid).fingerprint() == sessions.fingerprint()
    assert len(slices.network) > 0
    assert len(slices.valid) > 0
    assert (
        len(slices.network) == 1 or slices.valid.prefix_count >= valid_share * sessions.prefix_count
    )


def test_validation_sessions_change_neither_network_topics_nor_ranker(split, tmp_path):
    first = len(slice_training(split.train, 0.1, 0.1).before_valid)
    other = replace(split, train=scrambled(split.train, first + 150))
    settings = {"stage": "valid", "epochs": 1, "valid_share": 0.1}
    result, own = run_on(split, "real", tmp_path, **settings)
    other_result, theirs = run_on(other, "other", tmp_path, **settings)
    assert result["valid"] != other_result["valid"]
    assert same_weights(own.scorer.model, theirs.scorer.model)
    assert same_weights(own.ranker, theirs.ranker)
    topics = [each.scorer.dataset.fitted_categories.of_item for each in (own, theirs)]
    np.testing.assert_equal(*topics)


# Rule 4: choices are made on validation, and test is scored last.


def test_test_sessions_change_nothing_but_the_test_figure(trained, pipeline, split, tmp_path):
    result, other = run_on(replace(split, test=scrambled(split.test)), "other", tmp_path)
    assert (result["valid"], result["best_epoch"]) == (
        trained[1]["valid"],
        trained[1]["best_epoch"],
    )
    assert same_weights(pipeline.scorer.model, other.scorer.model)
    assert same_weights(pipeline.ranker, other.ranker)
    assert result["test"]["hit@20"] < 0.3 < 0.9 < trained[1]["test"]["hit@20"]


def test_validation_chooses_the_epoch(split, tmp_path, monkeypatch):
    scores = iter([0.1, 0.3, 0.2, 0.1, 0.1, 0.9])
    monkeypatch.setattr(protocol.Trainer, "_valid_epoch", lambda *_, **__: (next(scores), {}))
    result, _ = run_on(split, "shop", tmp_path, epochs=9, rerank=False, linear_decay=False)
    assert (result["best_epoch"], len(result["curve"]), len(result["seconds"]["epochs"])) == (
        2,
        5,
        2,
    )


@pytest.mark.parametrize(("stage", "first_fit"), [("test", 2), ("valid", 5)])
def test_the_last_fit_is_whole_and_ends_annealed(stage, first_fit, split, tmp_path, monkeypatch):
    monkeypatch.setattr(protocol.Trainer, "_valid_epoch", lambda *_, **__: (0.1, {}))
    rates, step = [], TrainingStep.__call__
    monkeypatch.setattr(TrainingStep, "__call__", lambda *a: rates.append(a[2]) or step(*a))
    result, _ = run_on(split, "shop", tmp_path, stage, epochs=5, rerank=False)
    assert (len(result["curve"]), len(result["seconds"]["epochs"])) == (first_fit, 5)
    assert rates[-1] < 0.01


def test_only_the_default_epochs_shrink_on_large_data(split):
    def epochs(**given):
        budget = {"max_fit_prefixes": 3 * split.train.prefix_count}
        return sized_for(
            training_settings("STCHGAT", None, (), budget | given), split.train
        ).training.epochs

    assert (epochs(), epochs(epochs=8), epochs(max_fit_prefixes=1)) == (3, 8, 2)


def test_a_model_that_does_not_beat_the_rule_gives_way_to_it(shop, monkeypatch):
    monkeypatch.setattr(selection, "learn", lambda *_: random_ranker())
    result = run(
        "shop",
        config_dict=QUICK | {"data_path": shop, "learning_rate": 1e-9, "item_learning_rate": 1e-9},
        output="out",
    )
    assert result["uses_rule"]
    assert (result["test"], result["test_live"]) == (result["test_rule"], result["test_rule_live"])
    assert Recommender.load("out").evaluate(shop / "shop.csv")["test"] == result["test_rule"]


def test_a_ranker_that_does_harm_gives_way_to_the_network(shop, monkeypatch):
    monkeypatch.setattr(selection, "learn", lambda *_: random_ranker())
    monkeypatch.setattr(protocol, "best_rule", lambda _: "popular, without repeats")
    result = run("shop", config_dict=QUICK | {"data_path": shop})
    assert not result["reranked"]
    assert result["test"] == result["test_network"]


def test_any_model_can_have_the_ranker(shop):
    settings = {"data_path": shop, "epochs": 1, "embedding_size": 16, "rerank": True}
    result = run("shop", "STAMP", config_dict=settings)
    assert result["test"]["mrr@20"] > result["test_network"]["mrr@20"] + 0.05


def test_stages(trained, pipeline, split, tmp_path):
    assert len(pipeline.scorer.dataset.history) == len(split.train)
    result, stopped = run_on(split, "valid", tmp_path, stage="valid")
    assert (result["test"], result["valid"]) == (None, trained[1]["valid"])
    assert len(stopped.scorer.dataset.history) < len(split.train)

    newest = split.test.followed_by(timed([[1, len(split.tokens)]], [[3e9, 3e9]]))
    grown = Split(split.train, newest, [*split.tokens, "new"])
    result, deployed = run_on(grown, "deploy", tmp_path, stage="deploy")
    assert (result["test"], deployed.scorer.dataset.tokens[-1]) == (None, "new")
    assert len(deployed.scorer.dataset.history) == len(split.train) + len(newest)


# All rules together. Rule 5 is in test_evaluator.py, and the live rules in test_replay.py.


def test_random_clicks_stay_at_chance(tmp_path):
    shop_log(sessions=4000, items=200, random_clicks=True).to_csv("log.csv", index=False)
    assert stchgat("prepare", "log.csv", "--name", "noise", "--test-days", 5) == 0
    result = run("noise", config_dict=QUICK | {"epochs": 4})
    for figure in ("valid", "valid_live", "test", "test_live", "test_network", "test_rule_live"):
        error = np.sqrt(0.1 * 0.9 / result["prefixes"][figure.split("_")[0]])
        assert result[figure]["hit@20"] == pytest.approx(20 / 200, abs=3.5 * error)
