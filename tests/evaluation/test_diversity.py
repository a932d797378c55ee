from collections import Counter

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from recbole.evaluator import Evaluator
from recbole.evaluator.collector import DataStruct

from recbole_stchgat import run
from recbole_stchgat.evaluation.diversity import diversity
from recbole_stchgat.training.spec import training_settings
from tests.support import stchgat

METRICS = ["ItemCoverage", "GiniIndex", "TailPercentage", "AveragePopularity"]


@given(st.integers(0, 99), st.sampled_from([0.01, 0.3, 1.0, 2.0]))
def test_the_metrics_of_lists_are_recboles_own(seed, tail_ratio):
    random = np.random.default_rng(seed)
    targets = random.integers(1, 60, 100)
    lists = np.array([1 + random.permutation(59)[:20] for _ in range(4)])
    given = {"metrics": ["MRR", *METRICS], "tail_ratio": tail_ratio, "metric_decimal_place": 12}
    settings = training_settings("Pop", None, (), given)
    struct = DataStruct()
    struct.set("rec.items", torch.from_numpy(lists))
    struct.set("data.num_items", 60)
    struct.set("data.count_items", Counter(targets))
    theirs = Evaluator(settings.values | {"metrics": METRICS}).evaluate(struct)
    ours = diversity(lists, np.bincount(targets, minlength=60), settings.evaluation)
    assert ours == pytest.approx(dict(theirs))


def test_a_run_and_a_report_have_them(shop, capsys):
    result = run("shop", "Pop", config_dict={"data_path": shop, "metrics": ["MRR", *METRICS]})
    assert result["test"]["itemcoverage@20"] == pytest.approx(20 / 151, abs=1e-6)
    assert result["test"]["giniindex@10"] > 0.9 > result["test_rule_live"]["giniindex@10"]
    given = "-d", "shop", f"--data_path={shop}", "--metrics=[MRR,AveragePopularity]"
    for command in ("train", "-m"), ("compare", "--models"):
        assert stchgat(*command, "Pop", *given, "--output", command[0]) == 0
        assert f"{result['test']['averagepopularity@20']:.1f}"[:-1] in capsys.readouterr().out
