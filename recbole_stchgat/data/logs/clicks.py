"""From a log to sessions."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from recbole_stchgat.data.logs import LogSource
from recbole_stchgat.data.logs.cells import TEXT
from recbole_stchgat.data.logs.columns import Columns
from recbole_stchgat.data.logs.duplicates import COARSE_SHARE
from recbole_stchgat.data.logs.gathering import Sources
from recbole_stchgat.data.logs.grouping import group
from recbole_stchgat.data.logs.options import LogOptions
from recbole_stchgat.data.logs.rows import Rows, read_rows
from recbole_stchgat.data.logs.times import format_time
from recbole_stchgat.data.ragged import Mask, Ragged
from recbole_stchgat.data.sessions import Sessions
from recbole_stchgat.data.summary import counted, listed


@dataclass(frozen=True)
class ClickLog:
    """Sessions in the order in which they ended, or else in the log's. Item `i` is `items[i]`."""

    sessions: Sessions
    items: list[str]
    owners: pa.Array  # each session's id, or its user's
    is_numbered: Mask  # the sessions that were cut from their owner's clicks
    itemless: pa.Array  # the owners of which no row has an item
    layout: str | None  # "diginetica" or "yoochoose", if laid out as their original files are
    account: list[str]
    has_own_ids: bool  # false if each row was taken as a session
    columns: Columns
    descriptions: pa.Table | None  # the attributes that the clicks' `DESCRIPTION` keys stand for

    @property
    def has_click_times(self) -> bool:
        """Whether it can be replayed. Diginetica's times count from each session's start."""
        return self.sessions.has_times_of_day and self.layout != "diginetica"

    def describe(self) -> list[str]:
        """Which columns were taken, what was left out and what was read, as lines for the user."""
        return list(self.account)

    def session_names(self) -> Iterator[str]:
        """The sessions' own ids.

        Those cut from a user's clicks, or from an id that came back, are ID#1, ID#2 and so on.
        Where users share a session id, it is USER/ID.
        """
        seen: Counter[str] = Counter()
        for owner, is_numbered in zip(self.owners.to_pylist(), self.is_numbered, strict=True):
            if is_numbered:
                seen[owner] += 1
            yield f"{owner}#{seen[owner]}" if is_numbered else owner

    def with_empty_sessions(self) -> "ClickLog":
        """With the sessions that have no item at the end, for when every one needs an answer."""
        clicks, count = self.sessions.clicks, len(self.itemless)
        offsets = np.pad(clicks.offsets, (0, count), mode="edge")
        return replace(
            self,
            sessions=replace(self.sessions, clicks=Ragged(clicks.values, offsets)),
            owners=pa.concat_arrays([self.owners, self.itemless]),
            is_numbered=np.pad(self.is_numbered, (0, count)),
            itemless=self.itemless[:0],
        )


def read_log(source: LogSource, options: LogOptions) -> ClickLog:
    """Read a path, a list of paths, a DataFrame or an Arrow table. docs/logs.md has the rules.

    Raises `UserError` if the log is damaged or ambiguous.
    """
    return into_log(read_rows(source, options), options)


def into_log(rows: Rows, options: LogOptions, as_recorded: bool = False) -> ClickLog:
    """The second half of `read_log`. `as_recorded` keeps duplicates and trusts session ids."""
    grouped = group(rows, options, as_recorded)
    clicks, starts = grouped.clicks, np.flatnonzero(grouped.is_first)
    lists = Ragged(clicks.item.astype(np.int64), np.append(starts, len(clicks)))
    sessions = Sessions(lists, clicks.time, clicks.kept | clicks.tags)
    ends = sessions.ends if sessions.has_times else np.minimum.reduceat(clicks.row, starts)
    order = np.argsort(ends, kind="stable")

    owner = clicks.owner[starts]
    owners, is_same = rows.owners.take(owner), owner[1:] == owner[:-1]
    if grouped.visitor is not None and rows.users is not None:
        visitor = grouped.visitor[starts]
        users = rows.users.take(pa.array(visitor, mask=visitor < 0))
        named = pc.binary_join_element_wise(users, owners, pa.scalar("/", TEXT))
        owners, is_same = pc.coalesce(named, owners), is_same & (visitor[1:] == visitor[:-1])
    is_numbered = np.append(is_same, False) | np.append(False, is_same)
    is_numbered |= rows.sources.columns.by_user

    sessions = sessions.select(order)
    account = [
        *_describe_sources(rows.sources, options, sessions.has_times),
        *rows.summary.lines,
        *_describe_sessions(sessions, rows.sources),
    ]
    return ClickLog(
        sessions,
        rows.items.to_pylist(),
        owners.take(order),
        is_numbered[order],
        rows.owners.take(rows.itemless),
        rows.layout,
        account,
        has_own_ids=bool(rows.sources.columns.session or rows.sources.columns.user),
        columns=rows.sources.columns,
        descriptions=rows.descriptions,
    )


def _describe_sources(sources: Sources, options: LogOptions, has_times: bool) -> Iterator[str]:
    columns = sources.columns
    if not columns.by_user:
        owner = f"session '{columns.session}'" if columns.session else "a session in each row"
    elif has_times:
        gap = options.session_gap_minutes
        owner = f"user '{columns.user}' (a session ends after {gap:g} idle minutes)"
    else:
        owner = f"user '{columns.user}' (one session each)"
    items = " + ".join(repr(name) for name in (columns.history, columns.item) if name)
    time = " + ".join(map(repr, columns.times)) or "none"
    yield f"Columns: {owner}, item {items}, time {time}."
    if columns.kept:
        yield f"Columns kept: {listed(list(columns.kept.values()))}."
    optional = {
        "visitor": [columns.user] * (not columns.by_user),
        "event type": [columns.event],
        "context": columns.context.values(),
        "attributes": columns.attribute.values(),
    }
    named = {
        role: ", ".join(repr(name) for name in names if name) for role, names in optional.items()
    }
    if found := "; ".join(f"{role} {names}" for role, names in named.items() if names):
        yield f"Optional columns: {found}."
    if sources.unused:
        yield f"Columns not used: {listed(list(sources.unused))}."
    if sources.passed_over:
        yield f"Not read, as they are not logs: {listed(sources.passed_over, 5)}."


def _describe_sessions(sessions: Sessions, sources: Sources) -> Iterator[str]:
    read = f"Read {counted(len(sessions.items), 'click')} in {counted(len(sessions), 'session')}"
    if len(sources.tables) > 1:
        read += f" from {len(sources.tables):,} files"
    if not sessions.has_times:
        yield f"{read}, in file order."
        return
    first, last = format_time(sessions.times.min()), format_time(sessions.times.max())
    yield f"{read}, from {first} to {last} UTC."
    is_tied = (sessions.times[1:] == sessions.times[:-1])[sessions.is_target[1:]]
    if sources.origins is None and len(is_tied) and (tied := is_tied.mean()) > COARSE_SHARE:
        yield (
            f"{tied:.0%} of the clicks have the same time as the one before, so row order "
            "decides theirs. The file should run oldest first."
        )
