"""V-SKNN and STAN against their formulas, written with loops."""

from collections import Counter
from math import exp, log, log10, sqrt

import numpy as np
import pytest

from recbole_stchgat.data.sessions import Sessions
from tests.support import make_dataset, make_model, random_sessions

ITEMS, M, K = 15, 12, 5


def positions(clicks):
    return {item: place for place, item in enumerate(clicks, 1)}


def nearest(prefix, past, similarity):
    """(similarity, session) of the K best among the M latest; the newest first on a tie."""
    recent = [number for number, clicks in enumerate(past) if set(clicks) & set(prefix)][::-1][:M]
    ranked = sorted(recent, key=lambda number: -round(similarity(number), 12))
    return [(similarity(number), past[number]) for number in ranked[:K]]


def vsknn(prefix, past, days, config):
    n, at, scores = len(prefix), positions(prefix), Counter()
    is_quadratic = config["click_weights"] == "quadratic"
    w = {i: (t / n) ** 2 if is_quadratic else 1 / log10(n - t + 1.7) for i, t in at.items()}
    clicks = Counter(item for session in past for item in session)
    for sim, session in nearest(
        prefix, past, lambda s: sum(w[i] for i in at if i in past[s]) / len(at)
    ):
        r = n - max(t for item, t in at.items() if item in session) + 1
        for j in set(session):
            rarity = 1 + config["rarity_weight"] * log(len(past) / clicks[j])
            scores[j] += rarity * sim / r ** config["decay_power"]
    return scores


def stan(prefix, past, days, config):
    w = {i: exp((t - len(prefix)) / config["click_decay"]) for i, t in positions(prefix).items()}
    norm, scores = sqrt(sum(weight**2 for weight in w.values())), Counter()

    def similarity(s):
        cosine = sum(w[i] for i in w if i in past[s]) / (norm * sqrt(len(set(past[s]))))
        return exp(-days[s] / config["session_decay_days"]) * cosine

    for sim, session in nearest(prefix, past, similarity):
        at = positions(session)
        anchor = max(at[i] for i in w if i in at)
        for j, place in at.items():
            scores[j] += sim * exp(-abs(place - anchor) / config["neighbour_decay"])
    return scores


@pytest.mark.parametrize(
    ("name", "formula", "has_times", "settings"),
    [
        ("VSKNN", vsknn, True, {}),
        ("VSKNN", vsknn, False, {"click_weights": "logarithmic", "decay_power": 2}),
        ("STAN", stan, True, {"session_decay_days": 0.01}),
        ("STAN", stan, False, {}),
    ],
)
def test_scores(name, formula, has_times, settings):
    sessions = random_sessions(60, ITEMS, longest=7)
    past, days = sessions.clicks.tolist(), (sessions.ends[-1] - sessions.ends) / 86400 * has_times
    sessions = sessions if has_times else Sessions.from_lists(past)
    train = make_dataset(sessions, ITEMS, name, recent_sessions=M, nearest_sessions=K, **settings)
    later = random_sessions(10, ITEMS, seed=1).clicks.tolist()
    scores = make_model(train).full_sort_predict(train.later(Sessions.from_lists(later), 60)[:])

    prefixes = [clicks[:n] for clicks in later for n in range(1, len(clicks))]
    expected = [formula(prefix, past, days, train.config) for prefix in prefixes]
    np.testing.assert_allclose(
        scores, [[row[j] for j in range(ITEMS)] for row in expected], 2e-5, 1e-20
    )


def test_popularity_orders_the_items_that_get_no_vote():
    train = make_dataset(Sessions.from_lists([[1, 2], [3, 4, 4], [4, 5, 5]]), 6, "STAN")
    scores = make_model(train).full_sort_predict(train.later(Sessions.from_lists([[1, 2]]), 3)[:])
    assert scores[0].argsort(descending=True).tolist() == [1, 2, 4, 5, 3, 0]
