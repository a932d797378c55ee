import numpy as np
import pytest

from recbole_stchgat.data.sessions import Sessions
from recbole_stchgat.experiments.progress import Progress
from recbole_stchgat.experiments.report.bootstrap import interval, p_value, resample, session_sums
from recbole_stchgat.experiments.report.groups import groupings

SESSIONS = np.arange(400).repeat(9)


def draws(*systems):
    """Each system is [seeds, prefixes]."""
    sums = [session_sums(np.array(values, float), SESSIONS)[:, None] for values in systems]
    sizes = session_sums(np.ones(len(SESSIONS)), SESSIONS)
    return [means[0] for means in resample(sums, sizes, range(len(systems)))]


def test_whole_sessions_are_resampled():
    """Each session's prefixes agree, so there are 400 observations and not 3,600."""
    low, high = interval(*draws([SESSIONS % 2]))
    assert (low, high) == pytest.approx((0.5 - 1.96 * 0.025, 0.5 + 1.96 * 0.025), abs=0.004)


def test_pairing_finds_a_gain_that_the_intervals_hide():
    worse, better = draws([SESSIONS % 2], [(SESSIONS % 2 == 1) | (SESSIONS < 20)])
    assert interval(better)[0] < interval(worse)[1]
    assert p_value(better - worse) < 0.005
    assert p_value(worse - worse) == 1


def test_one_lucky_seed_is_not_significant():
    usual, lucky = SESSIONS % 2, (SESSIONS % 2 == 1) | (SESSIONS < 200)
    first, second = draws([usual] * 3, [usual, usual, lucky])
    assert p_value(second - first) > 0.3


def test_equal_systems_are_seldom_called_different():
    rng = np.random.default_rng(0)
    means = draws(*((rng.random((1, 400)) < 0.5).repeat(9, 1) for _ in range(400)))
    values = np.array([p_value(a - b) for a, b in zip(means[::2], means[1::2], strict=True)])
    assert 0.015 < (values < 0.05).mean() < 0.1


def test_groups_worked_by_hand():
    learned = Sessions.from_lists([[1, 1, 1, 1], [2, 2, 3, 4]])
    scored = Sessions.from_lists([[1, 2, 1, 4, 9], [2, 2]])
    assert [
        [g.names[n] for n in g.of_prefix] for g in groupings(scored, learned, scored.is_target)
    ] == [
        ["1", "2", "3–4", "3–4", "1"],
        ["lower", "top", "tail", "unseen", "lower"],
        ["new", "repeated", "new", "new", "repeated"],
    ]


def test_time_left_goes_by_runs_of_the_same_kind(caplog):
    caplog.set_level("INFO", "recbole_stchgat")
    progress = Progress("aabbc")
    progress.end("a", 10)
    progress.end("b", 30)
    progress.begin("c")
    assert caplog.messages == ["Run 3 of 5: c (about 60 s left)"]
