import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from safetensors.numpy import load, save

from recbole_stchgat.data.sessions import Sessions
from recbole_stchgat.errors import UserError
from recbole_stchgat.ranking.clicks import LIFETIMES, ONWARD_LIFETIMES
from recbole_stchgat.ranking.index import ClickIndex
from recbole_stchgat.ranking.requests import Requests
from recbole_stchgat.ranking.sources import covisited
from tests.ranking.logs import START, clueless_network, cut, events, features_of, random_log, timed

PROBES = timed([[1, 2, 3], [7], [30, 4, 30]], [[0, 5, 9], [1e5], [2e4, 3e4, 4e4]])


def view(snapshot):
    """All that a ranker would read of the index for a few requests."""
    return features_of(Requests.after(PROBES, snapshot), clueless_network(20)(range(3)))


def met(index, item):
    requests = Requests.after(Sessions.from_lists([[item]]), index.snapshot)
    return [other for other in covisited(requests, None, 10)[0] if other]


def test_counts_at_any_horizon_equal_a_loop():
    sessions = random_log(300, 12)
    order = np.argsort(sessions.times, kind="stable")
    items, is_onward = sessions.items[order], sessions.is_target[order]
    horizons = np.array([0, 1, 17, 500, len(items)])
    asked = np.tile([0, 3, 12, 13, 99_999], (len(horizons), 1))
    counts, since_first, since_latest = ClickIndex.of(sessions).snapshot.clicks.of_items(
        asked, horizons
    )
    for (row, column), item in np.ndenumerate(asked):
        clicks = np.flatnonzero(items[: horizons[row]] == item)
        ages = horizons[row] - clicks
        expected = [np.exp(-ages / lifetime).sum() for lifetime in LIFETIMES]
        expected += [np.exp(-ages / lifetime) @ is_onward[clicks] for lifetime in ONWARD_LIFETIMES]
        assert counts[:, row, column] == pytest.approx(expected, rel=1e-4)
        assert since_first[row, column] == ages.max(initial=0)
        assert since_latest[row, column] == (ages[-1] if len(ages) else 0)


@pytest.mark.parametrize("window", [40, 100_000])
def test_events_one_by_one_equal_events_in_bulk(window):
    keys, items, times = events(random_log(700, 40))
    single, bulk = ClickIndex(window), ClickIndex(window)
    for event in range(len(keys)):
        single.observe([keys[event]], items[[event]], times[[event]])
    bulk.observe(keys, items, times)
    assert view(single.snapshot) == view(bulk.snapshot)


def test_memory_is_bounded_and_dropped_clicks_still_count():
    keys, items, times = events(random_log(6000, 40))
    small, large = ClickIndex(window=400), ClickIndex()
    for start in range(0, len(keys), 100):
        part = slice(start, start + 100)
        small.observe(keys[part], items[part], times[part])
        assert len(small.snapshot.clicks.links) < 2000
    large.observe(keys, items, times)
    arrays = small.to_arrays()
    assert len(arrays["items"]) == 400
    assert 0 < len(arrays["open_sessions"]) <= 100
    found = [
        clicks.of_items(np.arange(41)[None], np.array([clicks.count]))
        for clicks in (small.snapshot.clicks, large.snapshot.clicks)
    ]
    np.testing.assert_equal(*found)


@pytest.mark.parametrize("window", [200, 100_000])
def test_a_loaded_index_reads_the_same_and_continues_its_sessions(window):
    past, later = cut(random_log(400, 40), 300)
    keys, items, times = events(later)
    index = ClickIndex.of(past, window)
    index.observe(keys[:-15], items[:-15], times[:-15])
    loaded = ClickIndex.from_arrays(load(save(index.to_arrays())))
    assert view(loaded.snapshot) == view(index.snapshot)
    for each in index, loaded:
        each.observe(keys[-15:], items[-15:], times[-15:])
    assert view(loaded.snapshot) == view(index.snapshot)
    np.testing.assert_equal(loaded.to_arrays(), index.to_arrays())


def test_an_empty_index_can_be_saved_and_read():
    index = ClickIndex.of(Sessions.from_lists([]))
    index.observe([], np.array([], int))
    assert view(ClickIndex.from_arrays(load(save(index.to_arrays()))).snapshot) == view(
        index.snapshot
    )


def test_what_is_saved_shows_no_key_and_no_time_but_the_newest_minute():
    stored = []
    for times in [100, 205, 1210], [3, 1190, 1259]:
        index = ClickIndex()
        index.observe(["alice@example.org"] * 3, np.array([1, 2, 3]), START + np.array(times))
        stored.append(index.to_arrays())
    assert b"alice" not in save(stored[0])
    differing = {name for name in stored[0] if not np.array_equal(*(s[name] for s in stored))}
    assert differing == {"salt", "open_sessions"}
    assert stored[0]["newest"] == START + 1200


def test_a_snapshot_stays_as_it_was_while_another_thread_observes():
    keys, items, times = events(random_log(1500, 40))
    index = ClickIndex(window=300)
    index.observe(keys[:500], items[:500], times[:500])
    snapshot = index.snapshot
    before = view(snapshot)

    def write():
        for start in range(500, len(keys), 7):
            index.observe(*(column[start : start + 7] for column in (keys, items, times)))

    with ThreadPoolExecutor(1) as pool:
        writing = pool.submit(write)
        assert all(view(snapshot) == before for _ in range(20))
        writing.result()
    assert view(snapshot) == before != view(index.snapshot)


def test_one_call_is_sorted_and_a_late_event_joins_its_session_without_turning_back_the_clock():
    index = ClickIndex()
    index.observe(["a", "b", "a"], np.array([2, 9, 1]), START + np.array([600, 300, 0]))
    index.observe(["a"], np.array([3]), START + np.array([60]))
    assert index.to_arrays()["items"].tolist() == [1, 9, 2, 3]
    assert met(index, 1) == [2, 3]
    assert index.snapshot.newest == START + 600


def test_events_without_times_count_and_leave_the_age_unknown():
    index = ClickIndex.of(timed([[1, 2]], [[0, 60]]))
    index.observe(["a", "a"], np.array([1, 5000]))
    assert met(index, 1) == [5000, 2]
    assert np.isnan(Requests.after(PROBES, index.snapshot).ages).all()


def test_an_idle_session_starts_afresh():
    index = ClickIndex(window=20)
    index.observe(list("abbbbbba"), np.array([1, 2, 2, 2, 2, 2, 2, 3]))
    index.observe(["a"], np.array([4]))
    assert (met(index, 1), met(index, 3)) == ([], [4])


def test_events_of_today_count_and_do_not_fade_a_log_from_years_ago():
    index = ClickIndex.of(random_log(200, 10))

    def counts():
        clicks = index.snapshot.clicks
        return clicks.of_items(np.array([[1, 11]]), np.array([clicks.count]))[0][0, 0]

    before = counts()
    index.observe(["a", "a"], np.array([2, 11]), np.full(2, time.time()))
    assert counts() == pytest.approx([before[0], 1], rel=0.01)
    assert met(index, 11) == [2]


@pytest.mark.parametrize(
    ("items", "times", "message"),
    [
        ([1], [START * 1000], "not in the past"),
        ([1], [-np.inf], "not in the past"),
        ([0], [START], "numbered from 1"),
        ([1, 2], [START], "one of each"),
    ],
)
def test_a_wrong_event_is_refused_and_changes_nothing(items, times, message):
    index = ClickIndex()
    before = index.to_arrays()
    with pytest.raises(UserError, match=message):
        index.observe(["a"], np.array(items), np.array(times))
    np.testing.assert_equal(index.to_arrays(), before)
