"""From a log file to sessions."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from recbole_stchgat.data.logs.columns import Columns, choose_columns
from recbole_stchgat.data.logs.options import LogOptions
from recbole_stchgat.data.logs.tables import open_table
from recbole_stchgat.data.logs.times import as_text, format_time, parse_numbers, parse_times
from recbole_stchgat.data.ragged import Floats, Ints, Ragged
from recbole_stchgat.data.sessions import Sessions
from recbole_stchgat.errors import UserError

_NOBODY = r"^(null|none|nan|n/?a|\\N|undefined|unknown|anonymous|guest|\(not set\)|-)$"
_LAST_SECOND = 2.5e11  # in the year 9892


@dataclass(frozen=True)
class ClickLog:
    """Sessions in the order in which they ended. Item `i` is called `items[i]`."""

    sessions: Sessions
    items: list[str]
    owners: pa.Array  # each session's id, or its user's
    columns: Columns
    bad_rows: int
    layout: str | None  # "diginetica" or "yoochoose" for those benchmarks' original files
    gap_minutes: float

    def describe(self) -> list[str]:
        """Which columns were taken and what they held, as lines for the user."""
        columns, sessions = self.columns, self.sessions
        owner = f"session '{columns.owner}'"
        if columns.by_user:
            owner = (
                f"user '{columns.owner}' (a session ends after {self.gap_minutes:g} idle minutes)"
            )
        time = " + ".join(map(repr, columns.names[2:])) or "none"
        lines = [f"Columns: {owner}, item '{columns.item}', time {time}."]
        if self.bad_rows:
            lines.append(f"Skipped {self.bad_rows:,} bad rows.")
        read = f"Read {len(sessions.items):,} clicks in {len(sessions):,} sessions"
        if not sessions.has_times:
            return [*lines, f"{read}, in file order. If there are times, add --time-column."]
        first, last = format_time(sessions.times.min()), format_time(sessions.times.max())
        lines.append(f"{read}, from {first} to {last} UTC.")
        pauses = np.delete(np.diff(sessions.times), sessions.offsets[1:-1] - 1)
        if len(pauses) and (tied := (pauses == 0).mean()) > 0.2:
            lines.append(
                f"{tied:.0%} of the clicks have the same time as the one before, so row order "
                "decides theirs. The file should run oldest first."
            )
        return lines

    def session_names(self) -> Iterator[str]:
        """The sessions' own ids. Those cut from a user's clicks are USER#1, USER#2 and so on."""
        seen: Counter[str] = Counter()
        for owner in (scalar.as_py() for scalar in self.owners):
            if self.columns.by_user:
                seen[owner] += 1
            yield f"{owner}#{seen[owner]}" if self.columns.by_user else owner


def read_log(path: Path, options: LogOptions, needs_time: bool = True) -> ClickLog:
    """Row order does not matter, except that equal times keep it."""
    source = open_table(path, options)
    columns = choose_columns(source.header, options, needs_time)
    table = source.read(columns.names)
    owner, owner_names = _encode(table[columns.owner])
    item, item_names = _encode(table[columns.item])
    owner[np.isin(owner, _placeholders(owner, owner_names))] = -1
    times = _times(table, columns, owner, options)

    bad_time = ~(np.abs(times) < _LAST_SECOND) if columns.time else np.zeros(len(times), bool)
    bad = np.flatnonzero((owner < 0) | (item < 0) | bad_time)
    cells = [as_text(column.take(bad)) for column in table.columns]
    is_blank = np.logical_and.reduce([pc.equal(column, "").to_numpy() for column in cells])
    if not is_blank.all() and not options.skip_bad_rows:
        first = int(is_blank.argmin())
        row = {
            name: column[first].as_py() for name, column in zip(columns.names, cells, strict=True)
        }
        raise UserError(
            f"{source.locate(bad[first])}: {_fault(row, columns)}, or add --skip-bad-rows."
        )
    del table
    pa.default_memory_pool().release_unused()
    owner, item, times = np.delete(owner, bad), np.delete(item, bad), np.delete(times, bad)
    if len(item) == 0:
        raise UserError(f"{path} holds no readable clicks.")

    gap = 60 * options.session_gap_minutes if columns.by_user else np.inf
    sessions, owner = _sessions(owner, item, times, gap)
    layout = "yoochoose" if source.is_yoochoose else "diginetica" if columns.timeframe else None
    bad_rows = source.skipped + int((~is_blank).sum())
    return ClickLog(
        sessions,
        item_names.to_pylist(),
        owner_names.take(owner),
        columns,
        bad_rows,
        layout,
        options.session_gap_minutes,
    )


def _encode(column: pa.ChunkedArray) -> tuple[Ints, pa.Array]:
    """Each id's place in alphabetical order, or -1 where it is empty, and the ids in that order."""
    encoded = as_text(column).dictionary_encode().combine_chunks()
    order = pc.sort_indices(encoded.dictionary).to_numpy()
    place = np.empty(len(order), np.int32)
    place[order] = np.arange(len(order))
    place[pc.equal(encoded.dictionary, "").to_numpy(zero_copy_only=False)] = -1
    return place[encoded.indices.to_numpy()], encoded.dictionary.take(order)


def _placeholders(owner: Ints, names: pa.Array) -> Ints:
    """Owners such as NULL that hold so many clicks that they must stand for "not known"."""
    suspects = np.flatnonzero(pc.match_substring_regex(names, _NOBODY, ignore_case=True))
    least = max(50, len(owner) // 100)
    return np.array([suspect for suspect in suspects if (owner == suspect).sum() > least], int)


def _times(table: pa.Table, columns: Columns, owner: Ints, options: LogOptions) -> Floats:
    if not columns.time or not len(table):
        return np.full(len(table), np.nan)
    column = table[columns.time[0]]
    if len(columns.time) > 1:
        column = pc.binary_join_element_wise(*(as_text(table[name]) for name in columns.time), " ")
    times = parse_times(column, options.time_format)
    if columns.timeframe:
        # The timeframe runs on past midnight, so all of a session's clicks get its last date.
        last_date = np.full(owner.max() + 2, -np.inf)
        np.fmax.at(last_date, owner, times)
        times = np.where(np.isnan(times), np.nan, last_date[owner])
        times += parse_numbers(as_text(table[columns.timeframe])) / 1000
    if np.isnan(times).all() and (example := as_text(column)[0].as_py()):
        raise UserError(
            f"No value of '{columns.time[0]}', such as '{example}', reads as a date and time. "
            "Give its pattern with --time-format, or choose another --time-column."
        )
    return times


def _fault(row: dict[str, str], columns: Columns) -> str:
    for name, value in row.items():
        if not value:
            return f"'{name}' is empty. Mend the row"
    if re.match(_NOBODY, row[columns.owner], re.IGNORECASE):
        return (
            f"'{columns.owner}' is {row[columns.owner]} here and in many rows, which would join "
            "strangers into one session. Choose another column"
        )
    value = " ".join(list(row.values())[2:])
    return (
        f"cannot read '{value}' as a time like the log's others. Mend the row, give --time-format"
    )


def _sessions(owner: Ints, item: Ints, times: Floats, gap: float) -> tuple[Sessions, Ints]:
    """The sessions and the owner of each. One owner's clicks are cut at pauses above `gap`."""
    order = np.lexsort((times, owner))
    owner, item, times = owner[order], item[order], times[order]
    del order
    is_first = np.ones(len(owner) + 1, bool)
    is_first[1:-1] = (owner[1:] != owner[:-1]) | (np.diff(times) > gap)
    sessions = Sessions(Ragged(item.astype(np.int64), is_first.nonzero()[0]), times)
    by_end = np.argsort(sessions.ends, kind="stable")
    return sessions.select(by_end), owner[sessions.offsets[by_end]]
