"""Cutting a log's sessions into training and test: the leak-free way, and the benchmarks' own."""

from dataclasses import dataclass, field

import numpy as np

from recbole_stchgat.data.logs.clicks import ClickLog
from recbole_stchgat.data.logs.times import format_time
from recbole_stchgat.data.sessions import DAY, Sessions
from recbole_stchgat.data.split import Split
from recbole_stchgat.errors import UserError


@dataclass
class Summary:
    """What each step kept and dropped, as lines for the user."""

    lines: list[str] = field(default_factory=list)

    def note(self, line: str) -> None:
        self.lines.append(line)

    def keep(self, before: Sessions, after: Sessions, why: str) -> Sessions:
        clicks, sessions = len(before.items) - len(after.items), len(before) - len(after)
        if clicks or sessions:
            self.note(
                f"Dropped {_count(clicks, 'click')} and {_count(sessions, 'session')}: {why}."
            )
        return after


def cut_by_time(
    sessions: Sessions, test_days: float | None, summary: Summary
) -> tuple[Sessions, Sessions]:
    """Sessions that end after the cut are test, and all others training."""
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


def join_logs(log: ClickLog, test_log: ClickLog, summary: Summary) -> tuple[Sessions, list[str]]:
    """The test log's sessions, and the item names by which both logs' sessions are then read."""
    known = set(zip(test_log.owners.to_pylist(), test_log.sessions.starts.tolist(), strict=True))
    overlap = int(np.searchsorted(log.sessions.ends, test_log.sessions.starts.min()))
    late = zip(
        log.owners[overlap:].to_pylist(), log.sessions.starts[overlap:].tolist(), strict=True
    )
    if shared := known.intersection(late):
        raise UserError(
            f"{len(shared):,} sessions, such as '{min(shared)[0]}', are in both logs, so test "
            "would be seen in training. Remove them from one, or use --test-days."
        )
    if early := int((test_log.sessions.ends < log.sessions.ends[-1]).sum()):
        summary.note(
            f"Beware: {early:,} test sessions end before training does, which flatters a model."
        )
    number = {name: place for place, name in enumerate(log.items)}
    new_ids = np.array([number.setdefault(name, len(number)) for name in test_log.items])
    return test_log.sessions.renumbered(new_ids), list(number)


def leak_free(
    train: Sessions, test: Sessions, items: list[str], min_clicks: int, summary: Summary
) -> Split:
    """Nothing about the test period decides what is learned, and no test click is dropped."""
    train = _without_rare_items(train, min_clicks, summary, "training ")
    train = _without_lone_clicks(train, summary, "training ")
    test = _without_lone_clicks(test, summary, "test ")
    return _finish(train, test, items, summary)


def as_benchmark(
    log: ClickLog, test_days: float | None, min_clicks: int, latest_share: float, summary: Summary
) -> Split:
    """The preparation of the SR-GNN line of papers, each step once and in its order."""
    summary.note(
        "Prepared as the benchmarks are, which flatters a model; --protocol leak-free does not."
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


def _finish(train: Sessions, test: Sessions, items: list[str], summary: Summary) -> Split:
    story = "\n".join(["", *summary.lines])
    if len(train) < 2:
        raise UserError(
            "Under two training sessions are left. Lower --test-days or --min-item-clicks, check "
            f"the session column, or use a longer log.{story}"
        )
    if len(test) == 0:
        raise UserError(
            "No test session of two clicks or more is left. Raise --test-days, check the time "
            f"column, or give a --test-log.{story}"
        )
    split = Split.numbered(train.in_order(), test.in_order(), items)
    known = len(split.vocabulary(split.train))
    targets = np.delete(split.test.items, split.test.offsets[:-1])
    summary.note(
        f"Training: {len(train):,} sessions, {train.prefix_count:,} prefixes, {known - 1:,} items."
    )
    summary.note(
        f"Test: {len(test):,} sessions, {test.prefix_count:,} prefixes; "
        f"{(targets >= known).sum():,} targets are unknown to training and will count as misses."
    )
    return split


def _count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def prepare_split(  # type: ignore[no-untyped-def]
    source,
    options,
    *,
    name="",
    test_days=None,
    test_log=None,
    min_item_clicks=None,
    protocol=None,
    latest_share=None,
):  # type: ignore[no-untyped-def]
    from pathlib import Path

    from recbole_stchgat.data.logs.clicks import read_log

    log = read_log(Path(source[0] if isinstance(source, list) else source), options)
    summary = Summary(log.describe())
    if (protocol or ("benchmark" if log.layout and not test_log else "leak-free")) == "benchmark":
        share = latest_share or {"yoochoose1_4": 1 / 4, "yoochoose1_64": 1 / 64}.get(name, 1)
        return as_benchmark(log, test_days, min_item_clicks or 5, share, summary), summary.lines
    if test_log:
        train, (test, items) = log.sessions, join_logs(log, read_log(test_log[0], options), summary)
    else:
        (train, test), items = cut_by_time(log.sessions, test_days, summary), log.items
    return leak_free(train, test, items, min_item_clicks or 1, summary), summary.lines
