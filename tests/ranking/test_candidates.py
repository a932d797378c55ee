"""Sources, the rules that are made of them, and features."""

from collections import Counter, defaultdict

import numpy as np
import pytest

from recbole_stchgat.data.sessions import Sessions
from recbole_stchgat.ranking.covisits import VOTES, votes
from recbole_stchgat.ranking.index import ClickIndex
from recbole_stchgat.ranking.network_scores import AllScores
from recbole_stchgat.ranking.requests import Requests
from recbole_stchgat.ranking.rules import RULES
from recbole_stchgat.ranking.sources import Candidates, Ranking, network_best
from tests.ranking.logs import clueless_network, features_of, random_log, timed

SHOP = ClickIndex.of(Sessions.from_lists([[1, 2, 3], [1, 2], [7, 8, 7, 8, 7, 7]])).snapshot


def asking(*lists, snapshot=SHOP):
    return Requests.after(Sessions.from_lists(lists), snapshot)


def test_the_network_proposes_its_best_but_never_the_padding_or_for_an_unscored_row():
    scores = np.random.default_rng(0).normal(size=(2, 500)).astype(np.float32)
    scores[:, 0] = 9
    best = network_best(asking([1], [600]), AllScores(scores, np.array([True, False])), 30)
    assert best.tolist() == [(np.argsort(-scores[0, 1:])[:30] + 1).tolist(), [0] * 30]


def test_candidates_are_distinct_and_name_their_sources():
    scores = AllScores(np.array([[0, 1, 5, 2, 4]], np.float32), np.array([True]))
    quotas = {"model": 2, "own items": 5, "co-visits": 5, "popular now": 1}
    candidates = Candidates.proposed(asking([1, 99, 1]), scores, quotas)
    assert candidates.items.tolist() == [[2, 4, 1, 99, 3, 7]]
    assert [candidates.sources(0, column) for column in range(6)] == [
        ["model", "co-visits"],
        ["model"],
        ["own items"],
        ["own items"],
        ["co-visits"],
        ["popular now"],
    ]


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("own items, then popular", [1, 99, 7, 8, 2, 3]),
        ("popular, without repeats", [7, 8, 2, 3, 1, 99]),
        ("own items, then co-visits", [1, 99, 2, 3, 7, 8]),
        ("co-visits, without repeats", [2, 3, 7, 8, 1, 99]),
    ],
)
def test_rules(name, expected):
    assert RULES[name].rank(asking([99, 1])).best()[0].tolist() == [expected]


def test_ties_count_against_the_target_and_the_padding_is_never_a_hit():
    candidates = Candidates(np.tile([5, 6, 7, 0], (4, 1)), {})
    ranking = Ranking(candidates, np.tile([1.0, 3.0, 1.0, -np.inf], (4, 1)))
    assert ranking.ranks(np.array([6, 5, 8, 0]), miss=21).tolist() == [1, 3, 21, 21]


def test_votes_equal_a_loop_over_sessions():
    lists = random_log(60, 15).clicks.tolist()
    prefix = [4, 9, 4, 2]
    expected = defaultdict(Counter)
    for back, item in {0: 2, 1: 4, 2: 9}.items():
        share = 1 / (sum(session.count(item) for session in lists) + 1)
        for session in lists:
            for anchor in np.flatnonzero(np.array(session) == item):
                once = share / session.count(item)
                others = {place: other for place, other in enumerate(session) if place != anchor}
                for other in set(others.values()):
                    expected["together"][other] += once
                    expected["with_last"][other] += once * (back == 0)
                for place, other in others.items():
                    nearness = once / abs(place - anchor) / (1 + back)
                    follows = back == 0 and place == anchor + 1
                    expected["nearby"][other] += nearness
                    expected["nearby_later"][other] += nearness * (place > anchor)
                    expected["after_last"][other] += share * follows
                    expected["before_last"][other] += share * (back == 0 and place == anchor - 1)
                    expected["after_last_two"][other] += follows and others.get(anchor - 1) == 4
    requests = asking([1, 3], prefix, snapshot=ClickIndex.of(Sessions.from_lists(lists)).snapshot)
    found = dict(zip(VOTES, votes(requests, np.tile(np.arange(1, 16), (2, 1))), strict=True))
    for name, counted in expected.items():
        assert found[name][1] == pytest.approx([counted[item] for item in range(1, 16)], abs=1e-5)


def test_features_of_the_sessions_own_items():
    requests = Requests.after(timed([[3, 99, 3, 2]], [[0, 9, 12, 13]]), SHOP)
    network = clueless_network(5)([0])
    found = features_of(requests, network)[0]
    assert found[3]["clicked before/clicks"] == pytest.approx(np.log(3))
    assert found[3]["clicked before/dwell"] == pytest.approx(np.log(10))
    assert found[3]["clicked before/is_first"] == found[3]["clicked before/is_second_last"] == 1
    assert found[2]["clicked before/is_last"] == found[99]["clicked before/is_third_last"] == 1
    assert found[1]["clicked before/clicks"] == found[99]["model score/is_known"] == 0
    cosine = network.vectors[1] @ network.vectors[2]
    assert found[1]["similar items/last"] == pytest.approx(cosine, abs=1e-6)
    assert sum(each["model score/p"] for each in found.values()) == pytest.approx(1, abs=1e-5)


def test_features_are_finite_whatever_is_missing():
    scores = np.array([[np.nan] * 3, [0, -np.inf, -np.inf], [0, 1e9, -1e9]], np.float32)
    network = AllScores(scores, np.array([False, True, True]))
    for snapshot in SHOP, ClickIndex().snapshot:
        for row in features_of(asking([], [1], [10**6] * 80, snapshot=snapshot), network):
            assert all(np.isfinite(list(each.values())).all() for each in row.values())
