"""Reading a catalogue: a table with a row for each item, and a column for each attribute."""

import re
from collections import defaultdict
from collections.abc import Container, Mapping
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from recbole_stchgat.data.logs import is_frame, limits, nested
from recbole_stchgat.data.logs.cells import (
    SAMPLE_ROWS,
    TEXT,
    Column,
    as_numbers,
    as_text,
    decoded,
    is_list,
)
from recbole_stchgat.data.logs.columns import TITLES, is_one_of, plain, usual_columns
from recbole_stchgat.data.logs.formats import open_tables
from recbole_stchgat.data.logs.ids import NO_ID, Ids, id_text
from recbole_stchgat.data.logs.options import LogOptions
from recbole_stchgat.data.logs.tables import Table
from recbole_stchgat.data.summary import Summary, counted, listed
from recbole_stchgat.errors import UserError

ITEM = "@item"
_MAX_ATTRIBUTES = 200
_SHORTEST_SPREAD_VECTOR = 8  # columns such as emb_0, emb_1 and so on


def read_catalogue(
    source: Any, options: LogOptions, known: Container[str], summary: Summary
) -> pa.Table:
    """`ITEM` holds distinct ids. Every other column holds text, or else lists of numbers.

    `options` are the log's, of which the encoding and the item column may suit the catalogue too.
    """
    if isinstance(source, Mapping):
        source = [source]
    if isinstance(source, list) and source and isinstance(source[0], Mapping):
        source = pd.DataFrame(source, dtype=object)
    reading = LogOptions(
        item_column=options.item_column or "id",  # by which the header is found
        encoding=options.encoding,
        skip_bad_rows=options.skip_bad_rows,
        literal_quotes=options.literal_quotes,
    )
    parts = [
        _read_part(table, options.item_column, known)
        for table, _ in open_tables(source, reading, [])
    ]
    name = "The catalogue" if is_frame(source) else f"The catalogue {source}"
    if not sum(map(len, parts)):
        raise UserError(f"{name} holds no items.")
    try:
        table = pa.concat_tables(parts, promote_options="default")
    except pa.ArrowException as error:
        raise UserError(f"{name}: its files disagree on what a column holds. {error}") from error
    limits.check_rows(name, len(table))
    if table.num_columns > _MAX_ATTRIBUTES:
        raise UserError(
            f"{name} has over {_MAX_ATTRIBUTES} columns. Keep those that describe items."
        )
    if repeats := len(table) - len(table[ITEM].unique()):
        summary.note(
            f"Catalogue: {counted(repeats, 'row')} added to an earlier one of the same item."
        )
        table = _one_row_per_item(table)
    attributes = listed(table.column_names[1:]) or "ids alone"
    summary.note(f"Catalogue: {counted(len(table), 'item')}, with {attributes}.")
    return table


def attribute_name(header: str) -> str:
    return re.sub(r":(token|float)(_seq)?$", "", header.strip())


def attribute_cells(header: str, column: Column) -> Column:
    """A list of tags becomes one text, with bars between them."""
    column = decoded(column)
    is_sequence = header.endswith("_seq") and not is_one_of(header, TITLES)
    if not (is_list(column) or is_sequence or nested.holds_written_lists(column)):
        return id_text(column)
    lists = nested.split_lists(column)
    values, lengths = decoded(pc.list_flatten(lists)), nested.list_lengths(lists)
    filled = lengths[lengths > 0]
    if len(filled) and np.median(filled) > 1 and np.mean(filled == np.median(filled)) > 0.85:
        numbers = as_numbers(values)
        if np.isnan(numbers).mean() < 0.1 and (numbers % 1 > 0).any():
            return nested.as_lists(pa.chunked_array([numbers.astype(np.float32)]), lengths)
    return pc.binary_join(nested.as_lists(id_text(values), lengths), pa.scalar("|", TEXT))


def _one_row_per_item(table: pa.Table) -> pa.Table:
    """In each column, an item's last cell that is not empty."""
    codes, items = pd.factorize(table[ITEM].to_numpy())

    def latest(cells: Column) -> Column:
        sizes = (
            nested.list_lengths(cells)
            if is_list(cells)
            else np.asarray(pc.binary_length(as_text(cells)))
        )
        rows = np.full(len(items), -1)
        rows[codes[sizes > 0]] = np.flatnonzero(sizes > 0)
        return cells.take(pa.array(rows, mask=rows < 0))

    return pa.table(list(map(latest, table.columns)), names=table.column_names)


def _item_column(table: Table, asked: str | None, known: Container[str]) -> str:
    """Of several that might be it, the one that holds the most `known` ids."""
    names, sample = table.sample.column_names, table.sample[:SAMPLE_ROWS]
    usual = [*usual_columns(names, "item"), *(name for name in names if plain(name) == "id")]
    found = [name for name in names if asked and plain(name) == plain(asked)] or usual
    if not found:
        raise UserError(
            f"{table.name} needs a column called item_id, or as the log's item column is. "
            f"It has: {listed(names)}."
        )
    counts = [sum(i in known for i in id_text(decoded(sample[n])).to_pylist()) for n in found]
    if len(found) > 1 and not max(counts):
        raise UserError(f"{table.name}: the item column could be {' or '.join(found)}. Rename one.")
    return found[counts.index(max(counts))]


def _read_part(table: Table, asked: str | None, known: Container[str]) -> pa.Table:
    names = [name for name in table.sample.column_names if name.strip()]
    if len(set(map(plain, names))) < len(names):
        raise UserError(f"{table.name}: two columns have the same name. Rename one.")
    item = _item_column(table, asked, known)
    rows = nested.flattened(table.read(names), [])[0]
    ids = Ids.of(decoded(rows[item]))
    if (row := ids.first_rounded()) is not None:
        raise UserError(
            f"{table.locate(row)}: the id {ids[row]} has been rounded. Save the ids as text."
        )
    columns = {ITEM: ids.names.take(pa.array(ids.codes, mask=ids.codes == NO_ID))}
    others = _with_vectors_joined({n: rows[n] for n in rows.column_names if n != item})
    columns |= {attribute_name(n): attribute_cells(n, cells) for n, cells in others.items()}
    is_header = pc.equal(as_text(decoded(rows[item])), item.strip())
    return pa.table(columns).filter(pc.and_not(pa.array(ids.codes != NO_ID), is_header))


def _with_vectors_joined(columns: dict[str, Column]) -> dict[str, Column]:
    families = defaultdict(list)
    for name in columns:
        if numbered := re.fullmatch(r"(\D*?)[_ .]?\d+", name.strip()):
            families[numbered[1] or "vector"].append(name)
    for stem, names in families.items():
        if len(names) >= _SHORTEST_SPREAD_VECTOR:
            numbers = np.stack([as_numbers(decoded(columns[name])) for name in names], 1)
            if (is_whole := ~np.isnan(numbers).any(1)).any():
                columns = {name: cells for name, cells in columns.items() if name not in names}
                values = pa.chunked_array([numbers[is_whole].ravel()])
                columns[stem] = nested.as_lists(values, np.where(is_whole, len(names), 0))
    return columns
