"""A log's rows as ids and times. Bad rows are refused or skipped here, and empty ones dropped."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from recbole_stchgat.data.logs import LogSource, tagging
from recbole_stchgat.data.logs.cells import (
    NUMBER,
    TEXT,
    Column,
    as_numbers,
    as_text,
    is_number,
    matches,
    sample_of,
)
from recbole_stchgat.data.logs.columns import Columns, plain
from recbole_stchgat.data.logs.gathering import Sources, gather
from recbole_stchgat.data.logs.ids import MISSING_WORD, NO_ID, Ids
from recbole_stchgat.data.logs.options import NO_TIME, LogOptions
from recbole_stchgat.data.logs.times import (
    far_from_the_rest,
    format_time,
    in_the_future,
    parse_times,
)
from recbole_stchgat.data.ragged import Floats, Ints, Mask
from recbole_stchgat.data.summary import Summary, counted, listed
from recbole_stchgat.data.tags import DESCRIPTION, EVENT, VISITOR, text_hash
from recbole_stchgat.errors import UserError


@dataclass(frozen=True)
class Clicks:
    """One entry for each click. Owners, users, items and events are codes of `Ids`."""

    owner: Ints  # the session, or the user if the log has no sessions
    item: Ints
    time: Floats  # NaN if the log has no times
    row: Ints  # its place in the log
    user: Ints | None  # if the log has both sessions and users
    event: Ints | None
    kept: dict[str, NDArray[Any]]
    tags: dict[str, Ints]  # unlike those, they do not tell duplicates apart

    def __len__(self) -> int:
        return len(self.row)

    def take(self, places: Ints | Mask) -> "Clicks":
        arrays: dict[str, Any] = {
            name: values[places]
            for name, values in vars(self).items()
            if isinstance(values, np.ndarray)
        }
        kept, tags = ({n: v[places] for n, v in part.items()} for part in (self.kept, self.tags))
        return replace(self, **arrays, kept=kept, tags=tags)


@dataclass
class Rows:
    """The clicks of a log in the order of its rows, and what their codes stand for."""

    clicks: Clicks
    owners: pa.Array
    items: pa.Array
    users: pa.Array | None
    itemless: Ints  # the owners of which no row has an item
    sources: Sources
    summary: Summary
    descriptions: pa.Table | None

    @property
    def layout(self) -> str | None:
        """The benchmark whose original file is laid out as this log is."""
        if self.sources.tables[0].is_yoochoose:
            return "yoochoose"
        return "diginetica" if self.sources.columns.timeframe else None


def read_rows(source: LogSource, options: LogOptions) -> Rows:
    table, sources = gather(source, options)
    summary, columns, roles = Summary(), sources.columns, table.column_names
    owner_role = "session" if "session" in roles else "user"
    owner, item = Ids.of(table[owner_role]), Ids.of(table["item"])
    user = Ids.of(table["user"]) if {"session", "user"} <= set(roles) else None
    needed = {owner_role: owner, "item": item}
    for role, ids in needed.items():
        _refuse_rounded(ids, role, sources)

    is_row = ~(_is_blank(table, owner, item) | _is_header(needed, columns))
    placeholders = {
        role: ids.placeholders(options.missing_ids, are_items=role == "item")
        for role, ids in needed.items()
    }
    known = {role: ids.without(placeholders[role]).codes for role, ids in needed.items()}
    is_click = is_row & (known[owner_role] != NO_ID) & (known["item"] != NO_ID)
    times = _times(table, columns, owner.codes, is_click, options)

    faults = _lone_empty_cells(needed, is_row, sources) | _bad_times(times, is_click, columns)
    is_bad = np.zeros(len(table), bool)
    for rows in faults.values():
        is_bad[rows] = True
    if is_bad.any() and not options.skip_bad_rows:
        raise _bad_row(table, times, faults, sources)
    if skipped := int(is_bad.sum()) + sum(part.skipped for part in sources.tables):
        summary.note(f"Skipped {counted(skipped, 'bad row')}.")
    is_left = is_row & ~is_bad
    for role, ids in needed.items():
        lacking = is_left & (known[role] == NO_ID)
        _note_missing(role, ids, lacking, summary)
        is_left &= ~lacking
    if not is_left.any():
        raise UserError(" ".join([f"{sources.name} holds no readable clicks.", *summary.lines]))

    user = user and user.without(user.placeholders(options.missing_ids, False))
    event = Ids.of(table["event"]) if "event" in roles else None
    visitor = owner if columns.by_user else user
    tags = tagging.context_tags(table)
    tags |= {
        tag: tagging.tag_values(tag, ids)
        for tag, ids in [(EVENT, event), (VISITOR, visitor)]
        if ids
    }
    descriptions = None
    if described := tagging.descriptions(table):
        tags[DESCRIPTION], descriptions = described
    is_left = tagging.of_wanted_types(event, tags.get(EVENT), is_left, options, summary)
    clicks = Clicks(
        known[owner_role],
        known["item"],
        times,
        np.arange(len(table), dtype=np.int32),
        None if user is None else user.codes,
        None if event is None else event.codes,
        {name: _kept_values(table[f"kept.{name}"]) for name in columns.kept},
        tags,
    )
    del table
    pa.default_memory_pool().release_unused()
    itemless = np.zeros(0, np.int64)
    if not is_left.all():
        has_owner = is_row & (clicks.owner != NO_ID)
        itemless = np.unique(clicks.owner[has_owner & ~is_left])
        clicks = clicks.take(is_left)
        itemless = itemless[np.bincount(clicks.owner, minlength=len(owner.names))[itemless] == 0]
    return Rows(
        clicks,
        owner.names,
        item.names,
        user and user.names,
        itemless,
        sources,
        summary,
        descriptions,
    )


def _refuse_rounded(ids: Ids, role: str, sources: Sources) -> None:
    if (row := ids.first_rounded()) is not None:
        raise UserError(
            f"{sources.locate(row)}: the {role} id {ids[row]} has been rounded, by a spreadsheet "
            "or by storing it as a float, so different ids have become one. Export the log again "
            f"with '{sources.columns.by_role[role]}' as text, or choose another `{role}_column`."
        )


def _is_blank(table: pa.Table, owner: Ids, item: Ids) -> Mask:
    is_blank = (owner.codes == NO_ID) & (item.codes == NO_ID)
    if is_blank.any() and "time" in table.column_names:
        is_blank[is_blank] = matches(as_text(table["time"].filter(is_blank)), "^$")
    return is_blank


def _is_header(needed: dict[str, Ids], columns: Columns) -> Mask:
    """Files that were joined end to end repeat their header."""
    is_header = np.ones(len(needed["item"].codes), bool)
    for role, ids in reversed(needed.items()):
        if is_header.any() and (name := columns.by_role.get(role)):
            codes = np.flatnonzero(np.asarray(pc.match_substring(ids.names, name.strip()), bool))
            same = [code for code in codes[:100] if plain(ids.names[code].as_py()) == plain(name)]
            is_header &= np.isin(ids.codes, same)
    return is_header


def _times(
    table: pa.Table, columns: Columns, owner: Ints, is_click: Mask, options: LogOptions
) -> Floats:
    if not columns.time:
        return np.full(len(table), np.nan)
    column = _time_cells(table)
    times = parse_times(column, options.time_format)
    if is_click.any() and np.isnan(times).all():
        example = next(iter(sample_of(column)), "")
        raise UserError(
            f"No value of '{columns.time}', such as '{example}', reads as a date and time. Give "
            "its pattern with `time_format`, or choose another `time_column`: DATE+TIME joins "
            f"two, and `time_column='{NO_TIME}'` goes by the rows' order."
        )
    if columns.timeframe:
        # The timeframe runs on past midnight, so all of a session's clicks get its last date.
        is_usable = ~in_the_future(times)
        last_date = np.full(owner.max() + 2, -np.inf)
        np.fmax.at(last_date, owner[is_usable], times[is_usable])
        times = np.where(np.isnan(times) | ~is_usable, times, last_date[owner])
        times += as_numbers(table["timeframe"]) / 1000
    return times


def _time_cells(table: pa.Table) -> Column:
    if "time_of_day" not in table.column_names:
        return table["time"]
    # A date from a DataFrame or a spreadsheet may come with its midnight.
    dates = pc.replace_substring_regex(as_text(table["time"]), r" 00:00:00[.0]*Z?$", "")
    return pc.binary_join_element_wise(dates, as_text(table["time_of_day"]), pa.scalar(" ", TEXT))


def _lone_empty_cells(needed: dict[str, Ids], is_row: Mask, sources: Sources) -> dict[str, Ints]:
    """Exports often have events without an item or a session, but one alone suggests damage."""
    empty = {role: np.flatnonzero(is_row & (ids.codes == NO_ID)) for role, ids in needed.items()}
    return {
        f"'{sources.columns.by_role[role]}' is empty": rows
        for role, rows in empty.items()
        if len(rows) == 1 and sources.origins is None
    }


def _bad_times(times: Floats, is_click: Mask, columns: Columns) -> dict[str, Ints]:
    """The rows with each kind of fault. `{cell}` and `{time}` stand for the row's own."""
    if not columns.time:
        return {}
    faults = {
        "cannot read '{cell}' as a time like the log's others": ~np.isfinite(times),
        "the time '{cell}' reads as {time}, which is in the future": in_the_future(times),
        "the time '{cell}' reads as {time}, far from the log's others": far_from_the_rest(times),
    }
    return {fault: np.flatnonzero(rows & is_click) for fault, rows in faults.items()}


def _bad_row(
    table: pa.Table, times: Floats, faults: dict[str, Ints], sources: Sources
) -> UserError:
    fault = min((f for f in faults if len(faults[f])), key=lambda fault: faults[fault][0])
    row, cure = int(faults[fault][0]), "Mend the row"
    if "{cell}" in fault:
        if cell := as_text(_time_cells(table[row : row + 1]))[0].as_py():
            fault = fault.format(cell=cell[:80], time=format_time(np.nan_to_num(times[row])))
            cure += ", give `time_format`"
        else:
            fault = f"'{sources.columns.time}' is empty"
    return UserError(f"{sources.locate(row)}: {fault}. {cure}, or add `skip_bad_rows=True`.")


def _note_missing(role: str, ids: Ids, lacking: Mask, summary: Summary) -> None:
    if not lacking.any():
        return
    codes = np.unique(ids.codes[lacking])
    spellings = ["empty" if code == NO_ID else f"'{ids.names[code]}'" for code in codes]
    cure = " If that is a real id, give `missing_ids`." if codes.max() != NO_ID else ""
    summary.note(
        f"Left out {counted(int(lacking.sum()), 'row')} with no {role} ({listed(spellings)}).{cure}"
    )


def _kept_values(column: Column) -> NDArray[Any]:
    """As `Sessions.columns` holds them. Text in which every value is a number counts as numbers."""
    if is_number(column) or pa.types.is_boolean(column.type):
        return as_numbers(column if is_number(column) else column.cast(pa.int8()))
    ids = Ids.of(as_text(column))
    names = ids.names
    for word, digit in (("true", "1"), ("false", "0")):
        names = pc.if_else(pc.equal(pc.utf8_lower(names), word), digit, names)
    is_missing = matches(names, MISSING_WORD, ignore_case=True)
    if (is_missing | (matches(names, NUMBER) & ~matches(names, r"^0\d"))).all():
        return np.append(as_numbers(names), np.nan)[ids.codes]
    return np.array([*map(text_hash, ids.names.to_pylist()), 0], np.int64)[ids.codes]
