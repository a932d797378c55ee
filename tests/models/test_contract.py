"""What every model that can be named must do."""

import numpy as np
import pandas as pd
import pytest
import torch

from recbole_stchgat import Recommender, run
from recbole_stchgat.storage.prepared import read_split
from tests.support import QUICK, TAKE_RECIPE, TRAINABLE, gather_settings, shop_log, stchgat


@pytest.fixture(scope="module")
def small_shop(tmp_path_factory):
    folder = tmp_path_factory.mktemp("small")
    shop_log(sessions=250, items=130).to_csv(folder / "log.csv", index=False)
    assert stchgat("prepare", folder / "log.csv", "--name", "small", "--data_path", folder) == 0
    return folder


@pytest.fixture(scope="module", params=[*TRAINABLE, *(f"{name}+recipe" for name in TAKE_RECIPE)])
def fitted(request, small_shop, tmp_path_factory):
    model, recipe, _ = request.param.partition("+")
    known = gather_settings(model, overrides={"recipe": True} if recipe else {})
    settings = {key: value for key, value in QUICK.items() if key in known}
    settings |= {"data_path": small_shop, "MAX_ITEM_LIST_LENGTH": 8, "learning_rate": 0.01}
    settings |= {"refit": False, "min_steps_per_epoch": 10}
    settings |= {"hidden_size": 16} if "hidden_size" in known else {}
    settings |= {"recipe": True} if recipe else {}
    output = tmp_path_factory.mktemp("model")
    result = run("small", model, config_dict=settings, output=output)
    recommender = Recommender.load(output, use_gpu=True)
    scorer = recommender.pipeline.scorer
    test = scorer.dataset.later(read_split(small_shop / "small").test, len(scorer.dataset.history))
    return result, recommender, test


def test_it_learns(fitted):
    result = fitted[0]
    if result["parameters"]:
        assert result["curve"][1]["loss"] < result["curve"][0]["loss"]
    else:  # the generated clicks favour no item, so popularity alone knows nothing
        assert (result["test"]["hit@20"] > 0.7) == (result["model"] != "Pop")


def test_it_ranks_alike_after_saving_and_loading(fitted, small_shop):
    result, recommender, test = fitted
    log = pd.read_csv(small_shop / "log.csv")
    ends = log.groupby("session_id")["timestamp"].transform("max")
    again = recommender.evaluate(log[ends >= test.sessions.ends[0]])
    for figure in "test", "test_live", "test_network":
        assert again[figure] == result[figure]


def test_it_ignores_its_batch_mates(fitted):
    scorer, test = fitted[1].pipeline.scorer, fitted[2]
    batch = test.batch(slice(0, 24))
    together = scorer.scores(batch)
    alone = torch.cat([scorer.scores(batch[np.array([row])]) for row in range(len(batch))])
    torch.testing.assert_close(alone, together, atol=1e-4, rtol=1e-4)
