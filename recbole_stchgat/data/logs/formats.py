"""Opening a log's source as tables, each with the reader of its format."""

import io
import re
from collections.abc import Iterator
from os import PathLike
from pathlib import Path

from recbole_stchgat.data.logs import LogSource, is_frame
from recbole_stchgat.data.logs.delimited import DelimitedTable
from recbole_stchgat.data.logs.files import FileFinder, LogFile
from recbole_stchgat.data.logs.json_lines import JsonTable
from recbole_stchgat.data.logs.options import LogOptions
from recbole_stchgat.data.logs.tables import ParquetTable, Table, frame_table
from recbole_stchgat.data.logs.workbooks import sheets
from recbole_stchgat.errors import UserError

PARQUET = (".parquet", ".pq")
WORKBOOKS = (".xlsx", ".xlsm", ".xls", ".ods")
_UNREADABLE = ".7z .rar .pkl .pickle .avro .orc .feather .arrow .db .sqlite .xml .pdf".split()
_START = 100_000  # characters: under the limit of one cell in Python's CSV reader


def paths_of(source: LogSource) -> list[Path]:
    """The paths that a source names. A frame has none."""
    if is_frame(source):
        return []
    paths = source if isinstance(source, list | tuple) else [source]
    if not paths or not all(isinstance(path, str | PathLike) and str(path) for path in paths):
        raise UserError(
            "A log is a path, a list of paths, a pandas or Polars DataFrame, or an Arrow table, "
            f"not {repr(source)[:80]}."
        )
    return [Path(path).expanduser() for path in paths]


def open_tables(
    source: LogSource, options: LogOptions, passed_over: list[str]
) -> Iterator[tuple[Table, dict[str, str]]]:
    """Each table, with its partition. What is plainly no log is added to `passed_over`."""
    if is_frame(source):
        yield frame_table(source), {}
        return
    finder = FileFinder(paths_of(source))
    for file in finder:
        for table in _tables(file, options, passed_over):
            yield table, file.partition
    passed_over += finder.passed_over


def _tables(file: LogFile, options: LogOptions, passed_over: list[str]) -> list[Table]:
    if file.suffix in _UNREADABLE:
        raise UserError(f"Cannot read {file.name}. Save the log as CSV, JSON Lines or Parquet.")
    if file.suffix in WORKBOOKS:
        return sheets(file, options, passed_over)
    if file.suffix in PARQUET or file.read(4) == b"PAR1":  # Hive and Athena give no ending
        return [ParquetTable(file)]
    start = first_text(file, options.encoding)
    if not start.strip():
        return []
    if re.match(r'\s*(\[\s*)?\{\s*"', start) or file.suffix in (".json", ".jsonl", ".ndjson"):
        return [JsonTable(file, start, options)]
    return [DelimitedTable(file, start, options)]


def first_text(file: LogFile, encoding: str) -> str:
    with file.open() as stream:
        text = io.TextIOWrapper(stream, encoding, errors="replace", newline="").read(_START)
    if "\0" in text:
        raise UserError(
            f"{file.name} is not {encoding} text. If it is UTF-16, add `encoding='utf-16'`. "
            "If it is compressed, give it the ending of its kind, such as .gz."
        )
    return text.lstrip("\ufeff")
