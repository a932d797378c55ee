"""Delimited text and Parquet files, read as tables."""

import csv
import io
import lzma
import re
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from typing import IO, Any
from zipfile import BadZipFile

import fsspec
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet

from recbole_stchgat.data.logs.columns import expected_names, plain
from recbole_stchgat.data.logs.options import LogOptions
from recbole_stchgat.errors import UserError

MAX_ROWS = 200_000_000
MAX_BYTES = 50 * 10**9
_SEPARATORS = ",\t;| "
_HEADER_WITHIN = 50  # rows
_YOOCHOOSE_ROW = re.compile(r"\s*\d+,\d{4}-\d\d-\d\dT[\d:.]+Z,\d+,\w+\s")
_BROKEN = (OSError, EOFError, zlib.error, lzma.LZMAError, BadZipFile, csv.Error, pa.ArrowException)


def open_table(path: Path, options: LogOptions) -> "TextTable | ParquetTable":
    if not path.is_file():
        raise UserError(
            f"{path} is a folder, not a log." if path.is_dir() else f"There is no file {path}."
        )
    if path.stat().st_size > MAX_BYTES:
        raise UserError(
            f"{path} is over the limit of {MAX_BYTES // 10**9} GB. Export a shorter period."
        )
    suffix = path.suffix.lower()
    if suffix in (".xlsx", ".xls", ".ods", ".json", ".jsonl", ".tar", ".7z", ".rar"):
        raise UserError(f"{path} is not delimited text or Parquet. Save the log as CSV.")
    return ParquetTable(path) if suffix in (".parquet", ".pq") else TextTable(path, options)


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    try:
        yield
    except PermissionError:  # which says nothing of the file's content
        raise
    except _BROKEN as error:
        if "UTF8" in str(error):
            raise UserError(
                f"{path} is not UTF-8 ({error}). Name its encoding with --encoding."
            ) from error
        raise UserError(
            f"Cannot read {path}: {str(error).rstrip('.')}. "
            "If it is damaged or cut off, copy or export it again."
        ) from error
    except (UnicodeError, LookupError) as error:
        raise UserError(f"Cannot decode {path}: {error}. Check --encoding.") from error


def _check_size(path: Path, rows: int) -> None:
    if rows > MAX_ROWS:
        raise UserError(f"{path} is over the limit of {MAX_ROWS:,} rows. Export a shorter period.")


class ParquetTable:
    is_yoochoose = False
    skipped = 0

    def __init__(self, path: Path) -> None:
        self.path = path
        with _reading(path):
            self.file = pyarrow.parquet.ParquetFile(path)
        _check_size(path, self.file.metadata.num_rows)
        self.header: list[str] = self.file.schema_arrow.names

    def read(self, names: list[str]) -> pa.Table:
        with _reading(self.path):
            return self.file.read(names)

    def locate(self, row: int) -> str:
        return f"{self.path}, row {row + 1}"


class TextTable:
    """Every cell is read as text. Compression follows from the file's ending."""

    def __init__(self, path: Path, options: LogOptions) -> None:
        self.path, self.options = path, options
        self.skipped = 0
        with self._text() as text:
            sample = text.read(1 << 20).lstrip("\ufeff")
        if not sample.strip():
            raise UserError(f"{path} is empty.")
        if "\0" in sample:
            raise UserError(
                f"{path} is not {options.encoding} text. If it is UTF-16, add --encoding utf-16."
            )
        self.is_yoochoose = bool(_YOOCHOOSE_ROW.match(sample + "\n"))
        self.separator, self.header_lines, self.header = self._find_header(sample)
        given = options.header or ("session,time,item,category" if self.is_yoochoose else None)
        if given:
            width, self.header_lines = len(self.header), 0
            self.header = given.split(",")
            if len(self.header) != width:
                raise UserError(f"--header must name all {width} columns of {path}, in order.")
        elif any(re.match(r"\d{4}", name) for name in self.header) and not (
            expected_names(options) & set(map(plain, self.header))
        ):
            raise UserError(
                f"{path} has no header. Name all its columns in order, as in "
                "--header session,item,time"
            )

    def _find_header(self, sample: str) -> tuple[str, int, list[str]]:
        """The row that names the most expected columns or, failing that, the first widest."""
        expected, choices = expected_names(self.options), []
        for separator in _SEPARATORS:
            reader = csv.reader(io.StringIO(sample[:100_000], newline=""), delimiter=separator)
            for cells in islice(reader, _HEADER_WITHIN):
                known = len(expected.intersection(map(plain, cells)))
                width = sum(bool(cell.strip()) for cell in cells)
                merit = (width > 1, known, separator != " ", width, -reader.line_num)
                choices.append((merit, separator, reader.line_num, cells))
        return max(choices, key=lambda choice: choice[0])[1:]

    @contextmanager
    def _bytes(self) -> Iterator[IO[bytes]]:
        codec = fsspec.utils.infer_compression(self.path.name)
        decompress = fsspec.compression.compr[codec]
        with _reading(self.path), self.path.open("rb") as raw, decompress(raw, mode="rb") as stream:
            yield stream

    @contextmanager
    def _text(self) -> Iterator[IO[str]]:
        with self._bytes() as stream:
            yield io.TextIOWrapper(stream, self.options.encoding, errors="replace", newline="")

    def _records(self) -> Iterator[tuple[int, list[str]]]:
        """The line and cells of each row. Slow, and only used to name a bad one."""
        with self._text() as text:
            reader = csv.reader(islice(text, self.header_lines, None), delimiter=self.separator)
            line = self.header_lines + 1
            for cells in reader:
                yield line, cells
                line = self.header_lines + reader.line_num + 1

    def locate(self, row: int) -> str:
        lines = (line for line, cells in self._records() if len(cells) == len(self.header))
        return f"{self.path}, line {next(islice(lines, row, None))}"

    def read(self, names: list[str]) -> pa.Table:
        places = [str(place) for place in range(len(self.header))]
        wanted = [str(self.header.index(name)) for name in names]
        types = {places[-1]: pa.binary()} | dict.fromkeys(wanted, pa.string())
        batches, rows, last_cell = [], 0, b""
        with self._bytes() as stream:
            reader = pyarrow.csv.open_csv(
                stream,
                pyarrow.csv.ReadOptions(
                    use_threads=False,
                    skip_rows=self.header_lines,
                    column_names=places,
                    encoding=self.options.encoding,
                ),
                pyarrow.csv.ParseOptions(
                    delimiter=self.separator,
                    newlines_in_values=True,
                    invalid_row_handler=self._skip,
                ),
                pyarrow.csv.ConvertOptions(column_types=types, include_columns=list(types)),
            )
            for batch in reader:
                _check_size(self.path, rows := rows + len(batch))
                batches.append(batch.select(wanted))
                last_cell = (
                    batch[places[-1]][-1].cast(pa.binary()).as_py() if len(batch) else last_cell
                )
        if self.skipped and not self.options.skip_bad_rows:
            self._refuse_ragged_row()
        if last_cell.partition(b"\n")[2].count(self.separator.encode()) >= len(places) - 1:
            raise UserError(
                f"{self.locate(rows - 1)}: a quotation mark is never closed. Remove it."
            )
        schema = pa.schema(dict.fromkeys(wanted, pa.string()))
        return pa.Table.from_batches(batches, schema).rename_columns(names)

    def _skip(self, row: Any) -> str:
        self.skipped += bool(row.text.replace(self.separator, "").strip())
        return "skip"

    def _refuse_ragged_row(self) -> None:
        for line, cells in self._records():
            if len(cells) != len(self.header) and "".join(cells).strip():
                raise UserError(
                    f"{self.path}, line {line}: {len(cells)} fields, where the header has "
                    f"{len(self.header)}. Mend the row, or add --skip-bad-rows."
                )
