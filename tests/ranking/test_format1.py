import numpy as np
import pytest

from recbole_stchgat.data.sessions import Sessions
from recbole_stchgat.ranking.format1.features import Features
from recbole_stchgat.ranking.format1.votes import VOTES
from tests.support import make_dataset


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
