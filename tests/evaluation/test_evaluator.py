from math import log2

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from recbole import evaluator as stock

from recbole_stchgat import UserError
from recbole_stchgat.data.sessions import Sessions
from recbole_stchgat.evaluation.evaluator import Evaluator, network_alone
from recbole_stchgat.ranking.scorer import Scorer
from recbole_stchgat.ranking.top import top_k
from tests.support import make_dataset


class Table(torch.nn.Module):
    """Looks its scores up by the prefix's first item."""

    follows_events = False

    def __init__(self, scores, device):
        super().__init__()
        self.scores = torch.as_tensor(scores, dtype=torch.float32, device=device)

    def full_sort_predict(self, interaction):
        assert not interaction["item_id"].any(), "a model must not be shown the target"
        return self.scores[interaction["item_id_list"][:, 0]]


def measure(scores, sessions, device="cpu", **settings):
    settings = {"topk": [1, 3], "valid_metric": "hit@3"} | settings
    train = make_dataset(
        Sessions.from_lists([[2, 2, 1]]), len(scores[0]), device=device, **settings
    )
    rows = train.later(Sessions.from_lists(sessions), frozen_at=1)
    ranks = Evaluator(Scorer(Table(scores, device), rows), rows).ranks({"own": network_alone}, "")
    return ranks.means("own"), rows


def test_a_case_worked_by_hand(device):
    scores = [[99, 4, 3, 2, 2, 1]] * 6  # the padding, then items 1 to 5
    sessions = [
        [1, 1],  # rank 1: a clicked item stays in the ranking
        [1, 2],  # rank 2
        [1, 3],  # tied for third place, so rank 4
        [1, 4],  # the same
        [1, 9],  # unknown, so a miss
        [9, 2],  # nothing known in the prefix: 2 is the most popular item, so rank 1
    ]
    result, rows = measure(scores, sessions, device)
    assert rows.unknown_targets == 1
    expected = {
        "hit@1": 2,
        "hit@3": 3,
        "mrr@1": 2,
        "mrr@3": 2.5,
        "ndcg@1": 2,
        "ndcg@3": 2 + 1 / log2(3),
    }
    assert result == pytest.approx({name: n / 6 for name, n in expected.items()}, abs=2e-6)


def test_equal_scores_earn_nothing():
    result, _ = measure([[0] * 6] * 6, [[1, item] for item in range(1, 6)])
    assert set(result.values()) == {0}


def test_a_list_longer_than_the_catalogue_still_misses_unknown_targets():
    result, _ = measure([[0, 2, 1]] * 3, [[1, 2], [1, 7]], topk=[3, 50])
    assert (result["hit@50"], result["mrr@50"]) == (0.5, 0.25)


@pytest.mark.parametrize("value", [np.nan, np.inf])
def test_a_broken_score_stops_the_run(value):
    scores = np.zeros((2, 5000))
    scores[1, 4321] = value
    with pytest.raises(UserError, match="NaN or infinite"):
        measure(scores, [[1, 2]])


def test_without_ties_the_metrics_are_recboles_own():
    torch.manual_seed(0)
    scores, targets = torch.randn(60, 60), torch.randint(1, 60, (59,))
    metrics = ["Hit", "MRR", "NDCG", "Recall", "Precision", "MAP"]
    sessions = list(enumerate(targets.tolist(), 1))
    result, rows = measure(scores, sessions, topk=[3, 20], metrics=metrics, eval_batch_size=7)

    collector, scores[:, 0] = stock.Collector(rows.config), -np.inf
    collector.eval_batch_collect(scores[1:], None, torch.arange(59), targets)
    expected = stock.Evaluator(rows.config).evaluate(collector.get_data_struct())
    assert result == pytest.approx(dict(expected), abs=2e-6)


@given(st.integers(1, 3000), st.integers(1, 40), st.sampled_from([3, 10**6]))
def test_top_k_is_torchs(count, k, levels):
    scores = torch.randint(levels, (3, count), generator=torch.manual_seed(count)).float()
    values, items = top_k(scores, k)
    assert torch.equal(values, scores.topk(min(k, count)).values)
    assert torch.equal(scores.gather(1, items), values)
    assert all(len(set(row)) == len(row) for row in items.tolist())
