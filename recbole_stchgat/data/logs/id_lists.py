"""Lists of item ids, as for `allow` and `deny`."""

import csv
import io
import re

import pandas as pd
import pyarrow as pa

from recbole_stchgat.data.logs import LogSource, is_frame
from recbole_stchgat.data.logs.cells import TEXT, Column, decoded
from recbole_stchgat.data.logs.columns import usual_columns
from recbole_stchgat.data.logs.files import FileFinder, LogFile, reading
from recbole_stchgat.data.logs.formats import PARQUET, WORKBOOKS, first_text, paths_of
from recbole_stchgat.data.logs.ids import NO_ID, Ids
from recbole_stchgat.data.logs.options import LogOptions
from recbole_stchgat.data.logs.tables import ParquetTable, Table, frame_table
from recbole_stchgat.data.logs.workbooks import first_sheet
from recbole_stchgat.errors import UserError

_QUOTED = re.compile(r'"((?:[^"]|"")*)"[ \t]*(?:\r\n?|\n|$)|([^\r\n]+)')


def read_ids(source: LogSource, encoding: str = "utf-8") -> list[str]:
    """The distinct ids in a file, a frame or a Series, in the order in which they first stand.

    A file has one id on each line, quoted or not, and may have a header such as `item_id`.
    A file or a frame of several columns needs one that is named like an item's.
    """
    encoding = LogOptions(encoding=encoding).encoding
    if isinstance(source, pd.Index):
        source = source.to_series()
    if isinstance(source, pa.Array | pa.ChunkedArray):
        source = pa.table({"item": source})
    elif hasattr(source, "to_frame"):
        source = source.to_frame("item")
    if is_frame(source):
        columns = [("The DataFrame", _item_column(frame_table(source)))]
    else:
        columns = [(f.name, _file_column(f, encoding)) for f in FileFinder(paths_of(source))]
    return list(dict.fromkeys(item for name, column in columns for item in _ids(name, column)))


def _ids(name: str, column: Column) -> list[str]:
    ids = Ids.of(decoded(column))
    if (row := ids.first_rounded()) is not None:
        raise UserError(f"{name}: the id {ids[row]} has been rounded. Save the ids as text.")
    return ids.names.take(ids.codes[ids.codes != NO_ID]).to_pylist()


def _item_column(table: Table) -> Column:
    names = table.sample.column_names
    found = names if len(names) == 1 else usual_columns(names, "item")
    if len(found) != 1:
        raise UserError(
            f"{table.name} must have one column, or one called item_id. It has: {', '.join(names)}."
        )
    return table.read(found)[found[0]]


def _file_column(file: LogFile, encoding: str) -> Column:
    if file.suffix in PARQUET:
        return _item_column(ParquetTable(file))
    rows = first_sheet(file) if file.suffix in WORKBOOKS else _text_rows(file, encoding)
    rows = [row for row in rows if "".join(row).strip()]
    header = usual_columns(rows[0], "item") or [c for c in rows[0] if c == "id"] if rows else []
    if len(header) == 1:
        place, rows = rows[0].index(header[0]), rows[1:]
    elif any("".join(row[1:]).strip() for row in rows):
        raise UserError(f"{file.name} must have one column, or one called item_id.")
    else:
        place = 0
    return pa.chunked_array([pa.array([row[place] for row in rows if len(row) > place], TEXT)])


def _text_rows(file: LogFile, encoding: str) -> list[list[str]]:
    first_line = next(iter(first_text(file, encoding).strip().splitlines()), "")
    with reading(file.name):
        text = file.read().decode(encoding).lstrip("\ufeff")
        for separator in ",\t;|":
            names = next(csv.reader([first_line], delimiter=separator), [])
            if len(names) > 1 and usual_columns(names, "item"):
                return list(csv.reader(io.StringIO(text, newline=""), delimiter=separator))
    # A line is one id, commas and all. It is unquoted only if it is quoted as CSV quotes it.
    return [[bare or quoted.replace('""', '"')] for quoted, bare in _QUOTED.findall(text)]
