"""Columns of any type as Arrow arrays, as text and as numbers."""

from collections.abc import Sequence
from itertools import chain
from typing import Any, TypeAlias
from uuid import UUID

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from recbole_stchgat.data.logs import limits
from recbole_stchgat.data.ragged import Floats, Mask
from recbole_stchgat.errors import UserError

Column: TypeAlias = pa.ChunkedArray
TEXT = pa.large_string()  # `string` cannot hold over 2 GiB
NUMBER = r"^[-+]?\d+([.,]\d*)?([eE][-+]?\d+)?$"
SAMPLE_ROWS = 200


def is_list(column: Column) -> bool:
    kinds = pa.ListType | pa.LargeListType | pa.FixedSizeListType
    return isinstance(column.type, kinds) and not pa.types.is_map(column.type)


def is_number(column: Column) -> bool:
    return pa.types.is_integer(column.type) or pa.types.is_floating(column.type)


def decoded(column: Column) -> Column:
    """The values of a categorical column. Any other stays as it is."""
    if not pa.types.is_dictionary(column.type):
        return column
    if column.type.value_type in (pa.string(), pa.string_view()):
        column = column.cast(pa.dictionary(column.type.index_type, TEXT))
    return column.cast(column.type.value_type)


def as_text(column: Column) -> Column:
    """Without the spaces around each value, and empty where there is none."""
    if pa.types.is_floating(column.type):
        column = pc.if_else(pc.is_nan(column), None, column)
    elif column.type in (pa.binary(16), pa.uuid()):
        column = pa.chunked_array([_uuids(column)])
    try:
        return pc.utf8_trim_whitespace(column.cast(TEXT)).fill_null("")
    except pa.ArrowException as error:
        raise UserError(
            f"A column of type {column.type} holds neither ids nor times. Choose another column."
        ) from error


def as_numbers(column: Column) -> Floats:
    """NaN where a value is no number. The decimal mark may be a comma."""
    if not is_number(column):
        text = as_text(column)
        if not pc.all(pc.ascii_is_decimal(text)).as_py():
            text = pc.if_else(pc.match_substring_regex(text, NUMBER), text, None)
            text = pc.replace_substring(text, ",", ".")
        column = text
    return np.array(column.cast(pa.float64(), safe=False))


def matches(text: Column, pattern: str, ignore_case: bool = False) -> Mask:
    return np.asarray(pc.match_substring_regex(text, pattern, ignore_case=ignore_case), bool)


def sample_of(column: Column) -> list[str]:
    """Some values that are not empty, from the start, the middle and the end."""
    third = SAMPLE_ROWS // 3
    starts = (0, len(column) // 2, len(column) - third)
    parts = [column] if len(column) <= SAMPLE_ROWS else [column[s : s + third] for s in starts]
    try:
        return [value for part in parts for value in as_text(part).to_pylist() if value]
    except UserError:  # no text at all, which matters only if the column is then used
        return []


def from_python(values: Sequence[Any], depth: int = 1) -> pa.Array:
    """Values of mixed types become text, also within lists and records."""
    limits.check_nesting("A value", depth)
    kinds = {type(value) for value in values if not _is_missing(value)}
    if kinds and all(issubclass(kind, dict) for kind in kinds):
        records = [value if isinstance(value, dict) else {} for value in values]
        keys = list(dict.fromkeys(chain.from_iterable(records)))
        fields = [from_python([record.get(key) for record in records], depth + 1) for key in keys]
        names = list(map(str, keys))
        return pa.StructArray.from_arrays(fields, names) if keys else pa.nulls(len(values))
    if any(issubclass(kind, list | tuple | np.ndarray) for kind in kinds):
        lists = [_as_list(value) for value in values]
        offsets = np.cumsum([0, *map(len, lists)])
        inner = from_python(list(chain.from_iterable(lists)), depth + 1)
        return pa.LargeListArray.from_arrays(offsets, inner)
    if kinds in ({float}, {bytes}):
        return pa.array([None if _is_missing(value) else value for value in values])
    # Half an emoji, which is left when a program cuts a title short, is not valid UTF-8.
    texts = [None if _is_missing(v) else str(v).encode(errors="replace") for v in values]
    return pa.array(texts, TEXT)


def _is_missing(value: Any) -> bool:
    if isinstance(value, float | np.floating):
        return bool(value != value)
    return value is None or value is pd.NA or value is pd.NaT


def _as_list(value: Any) -> Any:
    if isinstance(value, list | tuple | np.ndarray):
        return value
    return [] if _is_missing(value) else [value]


def _uuids(column: Column) -> pa.Array:
    values = column.cast(pa.binary(16)).to_pylist()
    return pa.array([value and str(UUID(bytes=value)) for value in values], TEXT)
