"""Logs in which a row is a prefix and its target, as in RecBole's `item_id_list` files."""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from recbole_stchgat.data.logs.cells import TEXT
from recbole_stchgat.data.logs.ids import Ids, id_text
from recbole_stchgat.data.logs.nested import list_lengths
from recbole_stchgat.data.ragged import Ints, Ragged


def clicks_of_prefixes(table: pa.Table) -> tuple[pa.Table, Ints]:
    """A row for each click, though many prefixes repeat it, and the row that it came from.

    The clicks of a `history` have no times of their own, and take that of the row's `item`.
    """
    histories, targets = pc.list_flatten(table["history"]), table["item"]
    ids = Ids.of(pa.chunked_array([*id_text(histories).chunks, *id_text(targets).chunks], TEXT))
    lengths = list_lengths(table["history"])
    stops = lengths.cumsum()
    codes = np.insert(ids.codes[: len(histories)], stops, ids.codes[len(histories) :])
    rows = Ragged.from_lengths(codes, lengths + 1)

    owner = "session" if "session" in table.column_names else "user"
    owners = pd.factorize(Ids.of(table[owner]).codes)[0]  # numbered in the order of the rows
    if owner == "session" and len(np.unique(owners)) == len(owners):
        order, owners = _chained(rows)
    else:
        order = np.lexsort((lengths, owners) if owner == "session" else (owners,))
    given = np.fromiter(_already_given(rows, order, owners), np.int64)
    places = Ragged.ranges(rows.offsets[order] + given, rows.offsets[order + 1])
    origins = order.repeat(places.lengths)

    _, first_row, chain = np.unique(owners, return_index=True, return_inverse=True)
    items = codes[places.values]
    clicks = table.drop_columns(["history", "item", owner]).take(origins)
    columns = dict(zip(clicks.column_names, clicks.columns, strict=True))
    columns[owner] = table[owner].take(first_row[chain[origins]])
    columns["item"] = ids.names.take(pa.array(items, mask=items < 0))
    return pa.table(columns), origins


def _clicks(rows: Ragged, row: int) -> list[int]:
    return rows.values[rows.offsets[row] : rows.offsets[row + 1]].tolist()


def _chained(rows: Ragged) -> tuple[Ints, Ints]:
    """The order and the sessions of rows that each have an id of their own.

    They are whole sessions, unless many are their neighbour with one click more.
    """
    neighbours = pairwise(_clicks(rows, row) for row in range(len(rows)))
    links = np.array([(b[:-1] == a, a[:-1] == b) for a, b in neighbours], bool).reshape(-1, 2)
    is_linked = links[:, links.sum(axis=0).argmax()]  # shortest first, or longest first
    if is_linked.sum() < 0.2 * len(rows):
        return np.arange(len(rows)), np.arange(len(rows))
    sessions = np.append(0, (~is_linked).cumsum())
    return np.lexsort((rows.lengths, sessions)), sessions


def _already_given(rows: Ragged, order: Ints, owners: Ints) -> Iterator[int]:
    """For each row in order, how many of its first clicks are in its owner's row before it."""
    before: list[int] = []
    owner = None
    for row in order:
        clicks = _clicks(rows, row)
        if owners[row] != owner:
            yield 0
        elif clicks[: len(before)] == before:
            yield len(before)
        elif clicks[:-1] == before[1:]:  # the history has reached its greatest length
            yield len(clicks) - 1
        else:
            yield 0
        before, owner = clicks, owners[row]
