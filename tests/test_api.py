"""The library as a Python user meets it."""

import json
import pickle
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import polars
import pyarrow as pa
import pytest
from safetensors.numpy import load_file

from recbole_stchgat import Recommender, UserError, fit, prepare, run
from tests.support import QUICK, shop_log

LOG = shop_log(sessions=500, items=60)
SESSION = ["p10", "p12"]


@pytest.fixture(scope="module")
def fitted():
    return fit(LOG, **QUICK)


def names(result):
    return [item for item, _ in result]


@pytest.mark.parametrize("kind", ["polars", "arrow", "path"])
def test_fit_reads_every_kind_of_table_alike_and_writes_nothing(kind, fitted):
    LOG.to_csv("log.csv", index=False)
    given = {"polars": polars.from_pandas(LOG), "arrow": pa.table(LOG), "path": "log.csv"}[kind]
    assert fit(given, **QUICK).recommend(SESSION) == fitted.recommend(SESSION)
    assert [path.name for path in Path().iterdir()] == ["log.csv"]


def test_a_model_remembers_how_its_log_was_read_and_takes_whole_numbers():
    log = LOG.assign(item_id=LOG["item_id"].str[1:].astype(int)).rename(columns={"item_id": "x"})
    recommender = fit(log, "STAN", item_column="x")
    assert recommender.recommend([10, np.int64(12)]) == recommender.recommend(["10", "12"])
    assert len(recommender.recommend_many(log)) == 500


def test_saved_and_pickled_copies_recommend_the_same(fitted):
    fitted.save("model")
    expected = fitted.recommend(SESSION)
    for copy in Recommender.load("model"), pickle.loads(pickle.dumps(fitted)):
        assert dict(copy.recommend(SESSION)) == pytest.approx(dict(expected), abs=1e-4)
    with pytest.raises(UserError, match="already holds a model"):
        fit(LOG, "Pop").save("model")
    fit(LOG, "Pop").save("model", overwrite=True)
    with pytest.raises(UserError, match="already holds a model"):
        fitted.save("model")


def test_frames_go_in_and_come_out(fitted):
    session = pd.DataFrame({"item_id": SESSION})
    expected = names(fitted.recommend(SESSION, 5))
    assert fitted.recommend(session, 5, as_frame=True)["item"].tolist() == expected
    denied = pd.DataFrame({"item": expected[:2]})
    assert names(fitted.recommend(session, 3, deny=denied)) == expected[2:]
    table = fitted.recommend_many(LOG, 2, as_frame=True)
    assert table["session"].value_counts().to_dict() == dict.fromkeys(LOG["session_id"], 2)
    with pytest.raises(UserError, match="holds 500 sessions"):
        fitted.recommend(LOG)


def test_times_may_count_from_the_start_of_the_session(fitted):
    relative, absolute = (fitted.recommend(SESSION, 4, times=[t, t + 30]) for t in (0, 1.8e9))
    assert len(set(names(relative)) & set(names(absolute))) >= 3


def test_a_saved_model_holds_no_exact_time_and_no_session_id(fitted):
    fitted.observe({"session": "visitor-17", "item": "p1", "time": 1_750_000_007})
    fitted.save("out")
    arrays = load_file("out/model/model.safetensors")
    numbers = np.concatenate([array.ravel().astype(float) for array in arrays.values()])
    exact = {time for time in numbers[abs(numbers - 1.75e9) < 1e8] if time % 60}
    assert exact == {LOG["timestamp"].max()}  # the end of training, which `evaluate` needs
    assert not any(b"visitor-17" in path.read_bytes() for path in Path("out/model").iterdir())
    assert "s499" not in json.loads(Path("out/model/model.json").read_text())["items"]


def test_a_kept_column_reaches_a_users_model(own_modules):
    Path("priced.py").write_text(
        "from recbole.model.sequential_recommender import STAMP\n"
        "class Priced(STAMP):\n"
        "    def calculate_loss(self, rows):\n"
        "        clicked = rows[self.ITEM_SEQ] > 0\n"
        "        assert (rows['price_list'][clicked] == 2.5).all()\n"
        "        return super().calculate_loss(rows)\n"
    )
    assert "Columns kept: price" in prepare(LOG.assign(price=2.5), "shop", keep_columns=["price"])
    assert run("shop", "priced.py:Priced", config_dict={"epochs": 1})["curve"][0]["loss"] > 0


def test_experiments_run_from_a_script_without_a_main_guard(shop):
    Path("study.py").write_text(
        "from recbole_stchgat import compare, tune\n"
        f"given = dict(config_dict={{'data_path': {str(shop)!r}}})\n"
        "table = compare('shop', ['STAN', 'Pop'], output='a', jobs=2, **given).to_frame()\n"
        "best = tune('shop', 'STAN', output='b', max_evals=2, **given).best_settings\n"
        "print(*table['source'], 'click_decay' in best)\n"
    )
    printed = subprocess.run([sys.executable, "study.py"], capture_output=True, text=True)
    assert printed.stdout == "test test test test, live test, live test, live True\n", (
        printed.stderr
    )


def test_a_mistake_names_the_argument():
    with pytest.raises(UserError, match="Did you mean"):
        fit(LOG, epoch=2)
    with pytest.raises(UserError, match="`item_column"):
        fit(LOG.rename(columns={"item_id": "x"}).assign(y=1))
