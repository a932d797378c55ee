"""The rules of the live protocol."""

from dataclasses import replace

import numpy as np
import pytest

from recbole_stchgat.data.sessions import Sessions
from recbole_stchgat.ranking.index import ClickIndex
from recbole_stchgat.ranking.replay import FrozenReplay, LiveReplay
from recbole_stchgat.ranking.requests import Requests
from recbole_stchgat.ranking.rules import RULES
from tests.ranking.logs import (
    clueless_network,
    cut,
    events,
    features_of,
    live_replay,
    random_log,
    random_ranker,
    timed,
)

NETWORK = clueless_network(25)
PAST = timed([[1, 2]], [[0, 1]])


def seen(replay, row):
    return features_of(replay.requests(np.array([row])), NETWORK([0]))[0]


def test_a_request_sees_what_came_strictly_before_it_even_in_unfinished_sessions():
    later = timed([[1, 3], [1, 31, 32, 33]], [[100, 200], [98, 99, 100, 101]])
    found = seen(live_replay(later, PAST), 0)
    assert found[31]["co-visits/after_last"] > 0
    assert not {32, 33} & found.keys()


def test_training_clicks_from_after_a_request_are_hidden_from_it():
    past = timed([[1, 31, 32]], [[0, 1, 150]])
    found = seen(live_replay(timed([[1, 3]], [[100, 200]]), past), 0)
    assert found.keys() & {31, 32} == {31}


def test_nothing_about_the_rest_of_a_session_or_log_reaches_a_request():
    one = timed([[4, 1, 3], [1, 31]], [[90, 100, 100], [50, 60]])
    other = timed([[4, 1, 40, 41], [1, 31, 42]], [[90, 100, 9000, 9001], [50, 60, 100]])
    assert seen(live_replay(one, PAST), 1) == seen(live_replay(other, PAST), 1)


def test_without_times_a_request_sees_the_sessions_before_its_own():
    later = Sessions.from_lists([[1, 31], [1, 32], [1, 33]])
    assert seen(live_replay(later, Sessions.from_lists([[1, 2]])), 1).keys() & {31, 32, 33} == {31}


def test_frozen_and_live_score_the_same_targets_and_one_that_nothing_proposed_is_a_miss():
    later = timed([[1, 31], [1, 31]], [[100, 110], [200, 210]])
    rule = RULES["co-visits, without repeats"]
    replays = FrozenReplay(later, ClickIndex.of(PAST).snapshot), live_replay(later, PAST)
    ranks = [rule.rank(each.requests(slice(None))).ranks(each.targets, 21) for each in replays]
    np.testing.assert_equal(ranks, [[21, 21], [21, 1]])


@pytest.mark.parametrize("window", [60, 100_000])
def test_replay_ranks_as_observing_and_then_asking_does_and_changes_no_weight(window):
    past, later = cut(random_log(330, 40), 300)
    ranker, index = random_ranker(), ClickIndex.of(past, window)
    weights = {name: array.copy() for name, array in ranker.to_stored()[1].items()}
    replay = LiveReplay(later, index.snapshot)
    rows = np.arange(len(replay))
    items, scores = ranker.rank(replay.requests(rows), NETWORK(rows)).best(20)

    keys, clicked, times = events(later)
    done = 0
    for row in np.argsort(later.times[replay.stops - 1], kind="stable"):
        span = slice(replay.starts[row], replay.stops[row])
        prefix = replace(Sessions.from_lists([later.items[span]]), times=later.times[span])
        while times[done] < prefix.times[-1]:
            index.observe([keys[done]], clicked[[done]], times[[done]])
            done += 1
        served = ranker.rank(Requests.after(prefix, index.snapshot), NETWORK([row])).best(20)
        assert served[0][0].tolist() == items[row].tolist()
        assert served[1][0] == pytest.approx(scores[row], abs=1e-4)
    np.testing.assert_equal(ranker.to_stored()[1], weights)


def test_a_request_is_told_how_old_its_counts_are():
    later = timed([[1, 2], [1, 2]], [[3600, 3660], [3700, 3800]])
    frozen = FrozenReplay(later, ClickIndex.of(PAST).snapshot).requests(slice(None))
    live = live_replay(later, PAST).requests(slice(None))
    assert (frozen.ages.tolist(), frozen.is_live.tolist()) == ([3600, 3700], [False, False])
    assert (live.ages.tolist(), live.is_live.tolist()) == ([3600, 40], [False, True])
