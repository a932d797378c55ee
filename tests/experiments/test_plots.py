from types import SimpleNamespace

import pytest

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
