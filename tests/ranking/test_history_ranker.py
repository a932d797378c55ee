import numpy as np
import pytest
import torch

from recbole_stchgat import run
from recbole_stchgat.data.sessions import Sessions
from recbole_stchgat.ranking.format1.features import FEATURE_COUNT, Features
from recbole_stchgat.ranking.format1.head import Ranker
from recbole_stchgat.ranking.format1.votes import VOTES
from tests.support import QUICK, make_dataset


def test_votes_worked_by_hand():
    train = make_dataset(Sessions.from_lists([[1, 2, 3], [4, 2, 5, 5], [1, 3]]), items=7)
    batch = train.later(Sessions.from_lists([[1, 2, 6]]), frozen_at=3).batch(np.array([1]))
    votes = Features(train.history).votes(batch, np.array([[3, 4, 5, 6]]))[0]
    old, middle, new = np.exp(-np.array([3, 2, 1]) / 3 / 0.1)
    expected = {
        "together": [1 / 2 + 2 / 2, 1 / 2, 1 / 2, 0],
        "together_lately": [2 * old + new, middle, middle, 0],
        "nearby": [1 / 2 + (1 / 2 + 1) / 4, 1 / 2, (1 + 1 / 2) / 2, 0],
        "with_last": [1, 1, 1, 0],
        "after_last": [1, 0, 1, 0],
        "before_last": [0, 1, 0, 0],
        "after_last_two": [1, 0, 0, 0],
        "similar_sessions": [2 / 3**0.5, 0, 0, 0],
        "supporters": [2, 1, 1, 0],
        "nearby_later": [1 / 2 + (1 / 2 + 1) / 4, 0, (1 + 1 / 2) / 2, 0],
        "nearby_lately": [old + old / 4 + new / 2, middle, 1.5 * middle, 0],
        "together_just_now": [2 * old**5 + new**5, middle**5, middle**5, 0],
    }
    for name, column in zip(VOTES, votes.T, strict=True):
        assert column == pytest.approx(expected[name], rel=1e-5), name


def test_the_head_starts_as_the_model_and_learns_a_signal_that_the_model_lacks():
    torch.manual_seed(0)
    features, head = torch.randn(4000, 10, FEATURE_COUNT), Ranker(10)
    assert torch.equal(head(features), features[..., 0])
    targets = features[..., 7].argmax(1)
    head.fit(features[:3000], targets[:3000])
    assert (head(features[3000:]).argmax(1) == targets[3000:]).float().mean() > 0.8


def test_a_head_that_does_not_help_is_dropped(shop, monkeypatch):
    monkeypatch.setattr(Ranker, "forward", lambda head, x: -x[..., 0] + 0 * head.linear.sum())
    result = run("shop", config_dict=QUICK | {"data_path": shop})
    assert not result["reranked"]
    assert (result["valid"], result["test"]) == (result["valid_network"], result["test_network"])


def test_a_baseline_can_have_the_head(shop):
    settings = {"data_path": shop, "epochs": 1, "embedding_size": 16, "rerank": True}
    result = run("shop", "STAMP", config_dict=settings)
    assert result["test"]["mrr@20"] > result["test_network"]["mrr@20"] + 0.05
