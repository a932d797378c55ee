"""Cutting a log's sessions into training and test: the leak-free way, and the benchmarks' own."""

from collections.abc import Iterable, Iterator, Mapping
from itertools import combinations

import numpy as np

from recbole_stchgat.data.logs.clicks import ClickLog
from recbole_stchgat.data.logs.times import format_time
from recbole_stchgat.data.outliers import without_outliers
from recbole_stchgat.data.sessions import DAY, Sessions
from recbole_stchgat.data.split import Split
from recbole_stchgat.data.summary import Summary
from recbole_stchgat.errors import UserError


def cut_by_time(
    sessions: Sessions, test_days: float | None, summary: Summary
) -> tuple[Sessions, Sessions]:
    """Sessions that end after the cut are test, and all others training."""
    if not sessions.has_times:
        return _cut_by_order(sessions, test_days, summary)
    ends = sessions.ends
    if test_days is None:
        # A week or a day, if that holds a fair share of the sessions. Or else the latest tenth.
        fair = (days for days in (7, 1) if 0.03 <= np.mean(ends > ends[-1] - days * DAY) <= 0.2)
        test_days = next(fair, None)
    if test_days is None:
        earlier = ends[ends < ends[-1]]
        cut = min(ends[max(int(0.9 * len(ends)) - 1, 0)], earlier[-1] if len(earlier) else np.inf)
    else:
        cut = ends[-1] - test_days * DAY
    count = int(np.searchsorted(ends, cut, side="right"))
    summary.note(
        f"Cut at {format_time(cut)}: "
        f"{count:,} sessions end by then and {len(ends) - count:,} later."
    )
    return sessions.between(0, count), sessions.between(count, len(ends))


def _cut_by_order(
    sessions: Sessions, test_days: float | None, summary: Summary
) -> tuple[Sessions, Sessions]:
    if test_days is not None:
        raise UserError("The log has no dates, so leave out `test_days`, or name a `time_column`.")
    count = max(int(0.9 * len(sessions)), 1)
    summary.note(f"Cut after the first {count:,} sessions of the log, out of {len(sessions):,}.")
    return sessions.between(0, count), sessions.between(count, len(sessions))


def check_apart(logs: Mapping[str, ClickLog], summary: Summary) -> None:
    """The logs are given in order, by the names of their parts."""
    for (first, log), (second, later) in combinations(logs.items(), 2):
        past, sessions = log.sessions, later.sessions
        if past.has_times != sessions.has_times:
            raise UserError(
                f"Only one of the {first} and {second} logs has times. Give both their times, or "
                "add `time_column='none'`."
            )
        overlap = int(np.searchsorted(past.ends, sessions.starts.min())) if past.has_times else 0
        shared = set(_identities(later, 0)).intersection(_identities(log, overlap))
        # Without times, two logs that each number their sessions may agree on a few by chance.
        if len(shared) > (0 if past.has_times else 0.2 * len(sessions)):
            raise UserError(
                f"{len(shared):,} sessions, such as '{min(shared)[0]}', are in both logs, so "
                f"{second} would be seen in {first}. Remove them from one, or use `test_days`."
            )
        if early := int((sessions.ends < past.ends[-1]).sum()):
            summary.note(
                f"Beware: {early:,} {second} sessions end before {first} does, which flatters a "
                "model."
            )


def in_common_numbers(logs: Iterable[ClickLog]) -> tuple[list[Sessions], list[str]]:
    """Each log's sessions, and the item names by which they are all read."""
    number, parts = dict[str, int](), []
    for log in logs:
        new_ids = np.array([number.setdefault(name, len(number)) for name in log.items])
        parts.append(log.sessions.renumbered(new_ids))
    return parts, list(number)


def _identities(log: ClickLog, first: int) -> Iterator[tuple[str, object]]:
    """The id of each session from `first` on, with its start or, failing that, its clicks."""
    sessions = log.sessions.between(first, len(log.sessions))
    marks = (
        sessions.starts.tolist()
        if sessions.has_times
        else [tuple(log.items[item] for item in clicks) for clicks in sessions.clicks.tolist()]
    )
    return zip(log.owners[first:].to_pylist(), marks, strict=True)


def leak_free(
    train: Sessions,
    test: Sessions,
    items: list[str],
    min_clicks: int,
    summary: Summary,
    valid: Sessions | None = None,
) -> Split:
    """Nothing about the test period decides what is learned, and no test click is dropped."""
    train = _for_training(train, min_clicks, summary, "training ")
    test = without_outliers(test, summary)
    lone_clicks = test.select(np.flatnonzero(test.clicks.lengths == 1))
    if valid is not None:
        valid = _without_lone_clicks(without_outliers(valid, summary), summary, "validation ")
        if not valid:
            raise UserError("`valid_log` has no session of two clicks or more.")
    test = _without_lone_clicks(test, summary, "test ")
    return _finish(train, test, items, summary, lone_clicks, valid and valid.in_order())


def without_test(sessions: Sessions, items: list[str], min_clicks: int, summary: Summary) -> Split:
    """Every session is training."""
    train = _for_training(sessions, min_clicks, summary)
    _refuse_no_training(train, "Lower `min_item_clicks`", summary)
    split = Split.numbered(train.in_order(), train.between(0, 0), items)
    _note_training(split, summary)
    return split


def as_benchmark(
    log: ClickLog, test_days: float | None, min_clicks: int, latest_share: float, summary: Summary
) -> Split:
    """The preparation of the SR-GNN line of papers, each step once and in its order."""
    if not log.sessions.has_times:
        raise UserError("`protocol='benchmark'` cuts by date, but the log has no dates.")
    summary.note(
        "Prepared as the benchmarks are, which flatters a model; `protocol='leak-free'` does not."
    )
    by_day = log.layout == "diginetica"
    sessions = _without_lone_clicks(log.sessions, summary)
    sessions = _without_rare_items(sessions, min_clicks, summary)
    # A session keeps the date of its last click, even if that click was dropped.
    dates = log.sessions.ends[log.sessions.clicks.lengths > 1][sessions.clicks.lengths > 1]
    dates = dates // DAY * DAY if by_day else dates
    sessions = _without_lone_clicks(sessions, summary)

    cut = dates.max(initial=0) - (test_days or (7 if by_day else 1)) * DAY
    train, test = (sessions.select(side.nonzero()[0]) for side in (dates < cut, dates > cut))
    summary.note(f"Cut at {format_time(cut)}.")
    summary.keep(sessions, train.followed_by(test), "they are dated exactly on the cut")
    seen = np.bincount(train.items, minlength=len(log.items)) > 0
    test = summary.keep(test, test.where(seen[test.items]), "test items unseen in training")
    test = _without_lone_clicks(test, summary, "test ")
    if latest_share < 1:
        before = train.offsets - np.arange(len(train) + 1)
        first = np.searchsorted(before, (1 - latest_share) * train.prefix_count, side="right") - 1
        why = f"older than the latest {latest_share:.3g} of the training prefixes"
        train = summary.keep(train, train.between(int(first), len(train)), why)
    return _finish(train, test, log.items, summary)


def _for_training(
    sessions: Sessions, min_clicks: int, summary: Summary, part: str = ""
) -> Sessions:
    sessions = _without_rare_items(sessions, min_clicks, summary, part)
    return _without_lone_clicks(sessions, summary, part)


def _without_rare_items(
    sessions: Sessions, least: int, summary: Summary, part: str = ""
) -> Sessions:
    if least == 1:
        return sessions
    common = np.bincount(sessions.items)[sessions.items] >= least
    return summary.keep(sessions, sessions.where(common), f"items with under {least} {part}clicks")


def _without_lone_clicks(sessions: Sessions, summary: Summary, part: str = "") -> Sessions:
    return summary.keep(
        sessions, sessions.at_least(2), f"{part}sessions of under 2 clicks predict nothing"
    )


def _finish(
    train: Sessions,
    test: Sessions,
    items: list[str],
    summary: Summary,
    lone: Sessions | None = None,
    valid: Sessions | None = None,
) -> Split:
    _refuse_no_training(train, "Lower `test_days` or `min_item_clicks`", summary)
    if len(test) == 0:
        cause = (
            "No test session of two clicks or more is left. Raise `test_days`, check the time "
            "column, or give a `test_log`."
        )
        raise UserError("\n".join([cause, *summary.lines]))
    split = Split.numbered(train.in_order(), test.in_order(), items, lone, valid)
    _note_training(split, summary)
    unknown = (split.test.items[split.test.is_target] > split.train.items.max()).sum()
    summary.note(
        f"Test: {len(test):,} sessions, {test.prefix_count:,} prefixes; "
        f"{unknown:,} targets are items that training lacks."
    )
    return split


def _refuse_no_training(train: Sessions, cure: str, summary: Summary) -> None:
    if len(train) < 2:
        cause = (
            f"Under two training sessions are left. {cure}, check the session column, or use a "
            "longer log."
        )
        raise UserError("\n".join([cause, *summary.lines]))


def _note_training(split: Split, summary: Summary) -> None:
    train = split.train
    summary.note(
        f"Training: {len(train):,} sessions, {train.prefix_count:,} prefixes, "
        f"{train.items.max():,} items."
        + bool(split.valid_sessions)
        * f" The last {split.valid_sessions:,} sessions are validation."
    )
