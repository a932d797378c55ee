import json

import numpy as np
import pytest
import torch
from safetensors.numpy import load, save

from recbole_stchgat.data.sessions import Sessions
from recbole_stchgat.errors import UserError
from recbole_stchgat.ranking import features, sources
from recbole_stchgat.ranking.fitting import collect_examples, learn
from recbole_stchgat.ranking.index import ClickIndex
from recbole_stchgat.ranking.network_scores import AllScores
from recbole_stchgat.ranking.ranker import Ranker
from recbole_stchgat.ranking.replay import FrozenReplay
from recbole_stchgat.ranking.requests import Requests
from tests.ranking.logs import clueless_network, cut, live_replay, random_log, random_ranker, timed

NETWORK = clueless_network(30)
REQUESTS = Requests.after(random_log(5, 40, seed=1), ClickIndex.of(random_log(99, 40)).snapshot)
SCORES = NETWORK(range(5))


def fit_ranker(past, sessions, network, seed=0):
    frozen = FrozenReplay(sessions, ClickIndex.of(past).snapshot)
    examples = collect_examples(frozen, live_replay(sessions, past), network, seed)
    return examples and learn([examples], seed)


def hit_rates(log, known, depth):
    """Frozen and live, on the last third of a log, with a ranker fitted on the second."""
    before, held_out = cut(log, 2 * len(log) // 3)
    network = clueless_network(known)
    ranker = fit_ranker(*cut(before, len(log) // 3), network)
    rates = []
    for replay in (
        FrozenReplay(held_out, ClickIndex.of(before).snapshot),
        live_replay(held_out, before),
    ):
        rows = np.arange(len(replay))
        ranking = ranker.rank(replay.requests(rows), network(rows + 10_000))
        rates.append(np.mean(ranking.ranks(replay.targets, depth + 1) <= depth))
    return rates


def test_live_the_ranker_recommends_items_that_the_network_has_never_met():
    """Each of ten lasting pages leads to a story, which is replaced every 200 sessions."""
    pages = np.random.default_rng(0).integers(1, 11, 1800)
    lists = [[page, page + 10 * (1 + number // 200)] for number, page in enumerate(pages)]
    log = timed(lists, [[60 * number, 60 * number + 30] for number in range(1800)])
    frozen, live = hit_rates(log, known=41, depth=1)
    assert frozen == 0
    assert live > 0.85


def test_random_clicks_stay_at_chance():
    assert hit_rates(random_log(1500, 100), known=101, depth=10) == pytest.approx(
        [0.1, 0.1], abs=0.025
    )


def test_fitting_is_seeded_needs_no_times_or_vectors_and_leaves_random_numbers_alone():
    past, later = cut(Sessions.from_lists(random_log(80, 20).clicks.tolist()), 50)

    def network(rows):
        return AllScores(NETWORK(rows).scores, np.ones(len(rows), bool))

    state = torch.get_rng_state()
    first, again, other = (fit_ranker(past, later, network, seed).to_stored() for seed in (1, 1, 2))
    assert torch.equal(state, torch.get_rng_state())
    np.testing.assert_equal(first, again)
    assert not np.array_equal(first[1]["linear"], other[1]["linear"])
    assert not any(name.startswith("similar items") for name in first[0]["features"])


@pytest.mark.parametrize("later", [[], [[1, 50], [2, 51]]])
def test_there_is_no_ranker_if_no_target_is_a_candidate(later):
    assert fit_ranker(Sessions.from_lists([[1, 2]]), Sessions.from_lists(later), NETWORK) is None


def test_a_stored_ranker_ranks_the_same_after_features_and_sources_are_added(monkeypatch):
    ranker = random_ranker()
    expected = ranker.rank(REQUESTS, SCORES).best()
    facts, arrays = ranker.to_stored()

    def popularity(evidence):
        return {"parity": evidence.candidates.items % 2} | features.popularity(evidence)

    monkeypatch.setitem(features.GROUPS, "popularity", popularity)
    monkeypatch.setitem(features.GROUPS, "price", lambda evidence: 1 / 0)
    monkeypatch.setitem(sources.SOURCES, "offers", lambda *given: 1 / 0)
    monkeypatch.setitem(sources.QUOTAS, "offers", 5)
    loaded = Ranker.from_stored(json.loads(json.dumps(facts, sort_keys=True)), load(save(arrays)))
    np.testing.assert_equal(loaded.rank(REQUESTS, SCORES).best(), expected)


def test_a_ranker_that_needs_what_is_not_there_says_so():
    facts, arrays = random_ranker().to_stored()
    with pytest.raises(UserError, match="'offers', which this version lacks"):
        Ranker.from_stored(facts | {"quotas": [["offers", 5]]}, arrays)
    with pytest.raises(UserError, match="similar items/last"):
        random_ranker().rank(REQUESTS, AllScores(SCORES.scores, SCORES.is_scored))


def test_a_lift_is_what_its_group_adds():
    ranker = random_ranker()
    with torch.no_grad():
        for weight in ranker.parameters():
            weight.zero_()
        ranker.linear[ranker.features.index("clicked before/is_last")] = 2
    items, lifts = ranker.rank(REQUESTS, SCORES).candidates.items, ranker.lifts(REQUESTS, SCORES)
    is_last = items == REQUESTS.items[:, :1]
    expected = 2 * (is_last - 1 / (items > 0).sum(1, keepdims=True)) * (items > 0)
    assert lifts.pop("clicked before") == pytest.approx(expected, abs=1e-5)
    assert lifts.keys() == {"model score", "similar items", "popularity", "co-visits"}
    assert not np.any(list(lifts.values()))


def test_a_request_without_any_candidate_gets_only_padding():
    requests = Requests.after(Sessions.from_lists([[]]), ClickIndex().snapshot)
    unscored = AllScores(SCORES.scores[:1], np.array([False]), SCORES.vectors)
    np.testing.assert_equal(random_ranker().rank(requests, unscored).best(5), ([[0]], [[-np.inf]]))
