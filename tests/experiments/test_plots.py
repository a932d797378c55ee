from pathlib import Path
from types import SimpleNamespace

import pytest

from recbole_stchgat import compare
from recbole_stchgat.experiments.report.plots import _contenders


@pytest.mark.parametrize(
    ("hits", "drawn"),
    [
        ([70, 71, 65, 7], [70, 71, 65]),
        ([7, 8, 6, 30], [7, 8, 6, 30]),  # one far ahead does not push the others out
        ([7, 70, 71, 65], [7, 70, 71, 65]),
        ([70, 71, 7], [70, 71, 7]),
    ],
)
def test_only_a_model_far_below_the_rest_is_left_out_and_never_the_first(hits, drawn):
    rows = [SimpleNamespace(family=n, mean=lambda _, hit=hit: hit) for n, hit in enumerate(hits)]
    findings = SimpleNamespace(rows=rows, main_metrics=["hit@20"])
    assert [row.mean("hit@20") for row in _contenders(findings, rows)] == drawn


def test_the_only_trained_model_may_be_far_below_the_rest(shop):
    settings = {"data_path": shop, "STAMP.learning_rate": 1e-9, "STAMP.epochs": 1, "threads": 1}
    compare("shop", "STAN,VSKNN,STAMP", output="out", config_dict=settings, stage="valid")
    assert Path("out/comparison-figures/learning.svg").exists()
