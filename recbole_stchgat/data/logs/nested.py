"""Records and lists within a log's cells: a row per session, nested events, GA4's parameters."""

import re
from collections.abc import Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from recbole_stchgat.data.logs import limits
from recbole_stchgat.data.logs.cells import TEXT, Column, as_text, decoded, is_list, sample_of
from recbole_stchgat.data.logs.ids import id_text
from recbole_stchgat.data.ragged import Ints
from recbole_stchgat.errors import UserError

_BRACKETED = re.compile(r"[\[({].*[\])}]", re.DOTALL)


def flattened(table: pa.Table, parameters: list[str]) -> tuple[pa.Table, list[str]]:
    """A column for each field of the records, such as `events.aid`, and the column it came from.

    Of GA4's `event_params`, which lists keys and values, only `parameters` become columns.
    """
    found = [
        (name, column, root)
        for root, nested in zip(table.column_names, table.columns, strict=True)
        for name, column in _fields(root, nested, parameters, depth=1)
    ]
    flat = pa.table([column for _, column, _ in found], names=[name for name, _, _ in found])
    return flat, [root for _, _, root in found]


def _fields(
    name: str, column: Column, parameters: list[str], depth: int
) -> Iterator[tuple[str, Column]]:
    limits.check_nesting(f"The column '{name[:40]}'", depth)
    if pa.types.is_struct(column.type):
        for field, values in zip(column.type, column.flatten(), strict=True):
            yield from _fields(f"{name}.{field.name}", values, parameters, depth + 1)
    elif is_list(column) and pa.types.is_struct(column.type.value_type):
        records, lengths = pc.list_flatten(column), list_lengths(column)
        fields = dict(_fields(name, records, parameters, depth + 1))
        if name == "event_params" and f"{name}.key" in fields:
            keys = fields.pop(f"{name}.key")
            for key in parameters:
                yield f"{name}.{key}", _parameter(key, keys, list(fields.values()), lengths)
        else:
            yield from ((path, as_lists(values, lengths)) for path, values in fields.items())
    else:
        yield name, column


def _parameter(key: str, keys: Column, values: list[Column], lengths: Ints) -> Column:
    """Each row's value for a key. It is in one of several fields, according to its type."""
    is_key = np.asarray(pc.equal(as_text(keys), key), bool)
    texts = [id_text(field.filter(is_key)) for field in values]
    found = pc.coalesce(*(pc.if_else(pc.equal(text, ""), None, text) for text in texts))
    place = np.full(len(lengths), -1)
    place[np.arange(len(lengths)).repeat(lengths)[is_key]] = np.arange(len(found))
    return found.take(pa.array(place, mask=place < 0))


def list_lengths(column: Column) -> Ints:
    return np.asarray(pc.list_value_length(column).fill_null(0), np.int64)


def as_lists(values: Column, lengths: Ints) -> Column:
    values = decoded(values)
    if values.type in (pa.string(), pa.string_view()):
        values = values.cast(TEXT)
    offsets = np.append(0, lengths.cumsum())
    return pa.chunked_array([pa.LargeListArray.from_arrays(offsets, values.combine_chunks())])


def holds_written_lists(column: Column) -> bool:
    """Whether the cells are lists as Python, NumPy, JSON or PostgreSQL write them."""
    sample = sample_of(column)
    is_bracketed = all(map(_BRACKETED.fullmatch, sample))
    return is_bracketed and any(re.match(r""".\s*["']|.*\d[\s,]|.*,|\[\d+\]""", s) for s in sample)


def holds_separated_values(column: Column) -> bool:
    """Whether the cells are lists without brackets: `101 102`, `103 104 105` and so on."""
    lists = [re.split(r"[\s,|;>]+", value) for value in sample_of(column)]
    has_digits = all(re.search(r"\d", value) for values in lists for value in values)
    is_mostly_several = 2 * sum(len(values) > 1 for values in lists) > len(lists)
    return has_digits and is_mostly_several and len(set(map(len, lists))) > 1


def split_lists(column: Column) -> Column:
    """Lists from text such as `['a' 'b']`, `[1, 2]`, `a|b` or RecBole's `a b`."""
    if is_list(column):
        return column
    text = id_text(decoded(column))
    if any(re.match(r"\[\s*\{", value) for value in sample_of(text)):
        raise UserError("A column holds JSON records as text. Export the log as JSON Lines.")
    if holds_written_lists(text):
        text = as_text(pc.replace_substring_regex(text, r"^[\[({]|,?\s*[\])}]$", ""))
    if pc.any(pc.match_substring_regex(text, "^['\"]")).as_py():
        text = pc.replace_substring_regex(text, "^['\"]|['\"]$", "")
        separator = r"""['"]\s*,?\s*['"]"""
    else:
        marks = (mark for mark in ",|;>" if pc.any(pc.match_substring(text, mark)).as_py())
        separator = re.escape(next(marks, "")) or r"\s+"
    return pc.split_pattern_regex(pc.if_else(pc.equal(text, ""), None, text), separator)


def exploded(table: pa.Table) -> tuple[pa.Table, Ints]:
    """A row for each element of the `item` lists, and the row that it came from.

    A row with an empty list stays, without an item. Other lists must be as long as the items'.
    Where one is not, its values are missing.
    """
    lengths = list_lengths(table["item"])
    limits.check_rows("The log", int(lengths.sum()))
    counts = np.maximum(lengths, 1)
    origins = np.arange(len(table)).repeat(counts)
    within = np.arange(len(origins)) - (counts.cumsum() - counts)[origins]

    def spread(column: Column) -> Column:
        if not is_list(column):
            return column.take(origins)
        own = list_lengths(column)
        is_missing = ((own != lengths) | (own == 0))[origins]
        places = (own.cumsum() - own)[origins] + within
        return decoded(pc.list_flatten(column)).take(pa.array(places, mask=is_missing))

    return pa.table(list(map(spread, table.columns)), names=table.column_names), origins
