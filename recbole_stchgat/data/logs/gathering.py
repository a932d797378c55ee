"""One table of a log's chosen columns, with a row for each click, from all its files."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from recbole_stchgat.data.logs import LogSource, is_frame, limits, nested
from recbole_stchgat.data.logs.cells import SAMPLE_ROWS, TEXT, Column, as_text, decoded, is_list
from recbole_stchgat.data.logs.columns import (
    HISTORIES,
    ITEM_LISTS,
    Columns,
    choose_columns,
    is_one_of,
    no_session_column,
    usual_columns,
)
from recbole_stchgat.data.logs.formats import open_tables, paths_of
from recbole_stchgat.data.logs.ids import id_text
from recbole_stchgat.data.logs.options import LogOptions
from recbole_stchgat.data.logs.prefix_rows import clicks_of_prefixes
from recbole_stchgat.data.logs.tables import Table
from recbole_stchgat.data.ragged import Ints
from recbole_stchgat.errors import UserError

# The roles that only some of a log's files need have.
_OPTIONAL = ("user", "event", "context.", "attribute.")


@dataclass
class Sources:
    """Where the rows came from, and what was left unread."""

    name: str
    columns: Columns = field(default_factory=lambda: Columns(""))  # as the first table spells them
    tables: list[Table] = field(default_factory=list)
    starts: list[int] = field(default_factory=lambda: [0])  # of each table's rows, and their end
    origins: Ints | None = None  # each click's row, if a row holds several
    unused: dict[str, None] = field(default_factory=dict)  # names of columns, in order
    passed_over: list[str] = field(default_factory=list)

    def table_numbers(self, clicks: Ints) -> Ints:
        rows = clicks if self.origins is None else self.origins[clicks]
        return np.searchsorted(self.starts, rows, side="right") - 1

    def locate(self, click: int) -> str:
        row = click if self.origins is None else int(self.origins[click])
        number = self.table_numbers(np.array([click]))[0]
        return self.tables[number].locate(row - self.starts[number])


def gather(source: LogSource, options: LogOptions) -> tuple[pa.Table, Sources]:
    """The table's columns are named by their roles, as in `Columns.by_role`."""
    paths = paths_of(source)
    sources = Sources("The DataFrame" if is_frame(source) else ", ".join(map(str, paths[:3])))
    parts: list[pa.Table] = []
    for table, partition in open_tables(source, options, sources.passed_over):
        parts.append(_read_part(table, partition, options, sources))
        sources.tables.append(table)
        sources.starts.append(sources.starts[-1] + len(parts[-1]))
        limits.check_rows(sources.name, sources.starts[-1])
    if not parts:
        raise UserError(f"{sources.name} is empty.")
    if not sources.starts[-1]:
        raise UserError(f"{sources.name} holds no readable clicks.")
    whole = _concatenated([part for part in parts if len(part)])
    if not {"session", "user"} & set(whole.column_names):  # each row is a session
        whole = whole.append_column("session", pa.array(np.arange(1, len(whole) + 1)))
    if "history" in whole.column_names:
        whole, sources.origins = clicks_of_prefixes(whole)
    elif is_list(whole["item"]):
        whole, sources.origins = nested.exploded(whole)
    return whole, sources


def _read_part(
    table: Table, partition: dict[str, str], options: LogOptions, sources: Sources
) -> pa.Table:
    parameters = ["ga_session_id", *_parameters_asked_for(options)]
    sample, roots = nested.flattened(table.sample[:SAMPLE_ROWS], parameters)
    root_of = dict(zip(sample.column_names, roots, strict=True))
    partition = _new_columns(partition, sample.column_names, options)
    sample = _with_constants(sample, partition)
    try:
        columns = _with_lists_considered(choose_columns(sample, options), sample, options)
    except UserError as error:
        raise UserError(f"{table.name}: {error}") from error
    if table.is_yoochoose and options.attribute_columns is None:
        columns = replace(columns, attribute={})  # its category is the page's, not the item's
    if not sources.tables:
        sources.columns = columns
    _refuse_other_layout(table, columns, sources)

    names = columns.by_role
    used = list(dict.fromkeys(root_of[name] for name in names.values() if name in root_of))
    # Of a record that is not used at all, one name says enough.
    unused = (n if r in used else r for n, r in root_of.items() if n not in names.values())
    sources.unused |= dict.fromkeys(name.strip() for name in unused if name.strip())
    rows = _with_constants(nested.flattened(table.read(used), parameters)[0], partition)
    table.sample = sample[:0].select([])  # it may be the whole file
    part = {role: _uniform(rows[name]) for role, name in names.items()}
    if columns.history:
        part["history"] = nested.split_lists(part["history"])
    elif _holds_item_lists(columns, sample):
        for role, column in part.items():
            is_times = role == "time" and nested.holds_separated_values(column)
            if role == "item" or is_times or _holds_lists(names[role], column):
                part[role] = nested.split_lists(column)
    return pa.table(part)


def _parameters_asked_for(options: LogOptions) -> list[str]:
    asked = (
        options.session_column,
        options.item_column,
        *options.keep_columns,
        *(options.context_columns or ()),
    )
    prefix = "event_params."
    keys = (name.removeprefix(prefix) for name in asked if name and name.startswith(prefix))
    return [key for key in dict.fromkeys(keys) if key != "ga_session_id"]


def _new_columns(
    partition: dict[str, str], header: Sequence[str], options: LogOptions
) -> dict[str, str]:
    """A folder such as `date=2024-03-05` adds a column, unless the file has a better time."""
    has_time = bool(usual_columns(header, "time")) and options.time_column is None
    is_needed = has_time and "time" in header  # which may be only the time of day
    return {
        key: value
        for key, value in partition.items()
        if key not in header and (is_needed or not (has_time and usual_columns([key], "time")))
    }


def _with_constants(table: pa.Table, constants: dict[str, str]) -> pa.Table:
    for name, value in constants.items():
        table = table.append_column(name, pa.repeat(pa.scalar(value, TEXT), len(table)))
    return table


def _with_lists_considered(columns: Columns, sample: pa.Table, options: LogOptions) -> Columns:
    """A log whose rows are whole sessions needs no session column."""
    has_lists = bool(columns.history) or _holds_item_lists(columns, sample)
    if not has_lists and not (columns.session or columns.user):
        raise no_session_column(sample.column_names)
    if has_lists and options.attribute_columns is None:  # a row's value is no single item's
        own = {
            a: name
            for a, name in columns.attribute.items()
            if is_list(sample[name]) and not columns.history
        }
        columns = replace(columns, attribute=own)
    if not has_lists and columns.event and is_list(sample[columns.event]):
        return replace(columns, event=None)
    if has_lists and columns.by_user and not (columns.time or options.user_column):
        return replace(columns, user=None)
    return columns


def _holds_lists(name: str, column: Column) -> bool:
    return is_list(column) or name.endswith("_seq") or nested.holds_written_lists(column)


def _holds_item_lists(columns: Columns, sample: pa.Table) -> bool:
    if _holds_lists(columns.item, sample[columns.item]):
        return True
    # A column called `items` may also hold one id in each row, but then sessions have several rows.
    owner = columns.session or columns.user
    is_row_per_session = owner is None or len(as_text(sample[owner]).unique()) == len(sample)
    return is_row_per_session and (
        is_one_of(columns.item, f"{ITEM_LISTS} {HISTORIES}")
        or nested.holds_separated_values(sample[columns.item])
    )


def _uniform(column: Column) -> Column:
    column = decoded(column)
    return column.cast(TEXT) if column.type in (pa.string(), pa.string_view()) else column


def _refuse_other_layout(table: Table, columns: Columns, sources: Sources) -> None:
    def needed(columns: Columns) -> set[str]:
        return {role for role in columns.by_role if not role.startswith(_OPTIONAL)}

    if differing := needed(columns) ^ needed(sources.columns):
        raise UserError(
            f"Only one of {sources.tables[0].name} and {table.name} has a {min(differing)} column. "
            "Give only files of one log."
        )


def _concatenated(parts: list[pa.Table]) -> pa.Table:
    """A column whose type differs between files becomes text."""
    columns = {}
    for role in dict.fromkeys(role for part in parts for role in part.column_names):
        pieces = [
            part[role] if role in part.column_names else pa.chunked_array([pa.nulls(len(part))])
            for part in parts
        ]
        if len({piece.type for piece in pieces}) > 1:
            as_same = _text_lists if any(map(is_list, pieces)) else _text
            pieces = [as_same(piece, role) for piece in pieces]
        chunks = [chunk for piece in pieces for chunk in piece.chunks]
        columns[role] = pa.chunked_array(chunks, pieces[0].type)
    return pa.table(columns)


def _text(column: Column, role: str) -> Column:
    return as_text(column) if role.startswith(("time", "kept.")) else id_text(column)


def _text_lists(column: Column, role: str) -> Column:
    column = nested.split_lists(column)
    return nested.as_lists(_text(pc.list_flatten(column), role), nested.list_lengths(column))
