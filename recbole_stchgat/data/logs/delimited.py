"""Delimited text, such as CSV. Every cell is read as text."""

import csv
import io
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import islice
from typing import IO, Any

import numpy as np
import pyarrow as pa
import pyarrow.csv

from recbole_stchgat.data.logs import limits
from recbole_stchgat.data.logs.cells import SAMPLE_ROWS, TEXT, matches
from recbole_stchgat.data.logs.columns import expected_names, plain, usual_columns
from recbole_stchgat.data.logs.files import LogFile, reading
from recbole_stchgat.data.logs.header import HEADER_WITHIN, column_names, header_merit
from recbole_stchgat.data.logs.options import LogOptions
from recbole_stchgat.data.logs.tables import Table
from recbole_stchgat.errors import UserError

# MovieLens separates by `::`. The readers take one character, so this one stands in for it.
_DOUBLE_COLON = "\x1f"
_SEPARATORS = f",\t;|{_DOUBLE_COLON} "
_YOOCHOOSE_ROW = re.compile(r"\s*\d+,\d{4}-\d\d-\d\dT[\d:.]+Z,\d+,\w+\s")
_YOOCHOOSE_HEADER = ("session", "time", "item", "category")
_LONGEST_ROW = 1 << 23  # bytes
_LINE_BREAK = re.compile(r"[\r\n]+")


class DelimitedTable(Table):
    def __init__(self, file: LogFile, start: str, options: LogOptions) -> None:
        """`start` is the file's first text."""
        self.file, self.options = file, options
        self.is_yoochoose = bool(_YOOCHOOSE_ROW.match(start + "\n"))
        given = options.header or (_YOOCHOOSE_HEADER if self.is_yoochoose else None)
        with reading(file.name):
            self.separator, line, cells = self._find_header(start)
            if (
                usual_columns(cells, "item")
                and len(expected_names(options) & set(map(plain, cells))) > 1
            ):
                given = None  # a model remembers `header`, but this file has its own
            self.header = column_names(file.name, cells, given, expected_names(options))
            self.header_lines = 0 if given else line
            lines = islice(self._lines(start, self.separator), self.header_lines, None)
            records = islice(self._reader(lines, self.separator), SAMPLE_ROWS)
            rows = [cells for cells in records if len(cells) == len(self.header)]
        columns = [pa.array([row[n] for row in rows], TEXT) for n in range(len(self.header))]
        super().__init__(file.name, pa.table(columns, names=self.header))

    def _find_header(self, start: str) -> tuple[str, int, list[str]]:
        expected, choices = expected_names(self.options), []
        for separator in _SEPARATORS:
            if separator != "," and separator not in start.replace("::", _DOUBLE_COLON):
                continue
            reader = self._reader(self._lines(start, separator), separator)
            for cells in islice(reader, HEADER_WITHIN):
                is_row, known, width = header_merit(cells, expected)
                if separator == " ":  # a title or a sentence also has spaces
                    is_row = is_row and not any(set(cell) & set(",\t;") for cell in cells)
                    is_row = is_row and plain("".join(cells)) not in expected  # such as "Item ID"
                merit = (is_row, known, separator != " ", width, -reader.line_num)
                choices.append((merit, separator, reader.line_num, cells))
        return max(choices, key=lambda choice: choice[0])[1:]

    @staticmethod
    def _lines(text: str, separator: str) -> IO[str]:
        text = text.replace("::", separator) if separator == _DOUBLE_COLON else text
        return io.StringIO(text, newline="")

    def _reader(self, lines: Any, separator: str) -> Any:
        if self.options.literal_quotes:
            return csv.reader(lines, delimiter=separator, quoting=csv.QUOTE_NONE)
        return csv.reader(lines, delimiter=separator)

    @contextmanager
    def _bytes(self) -> Iterator[IO[bytes]]:
        with self.file.open() as stream:
            if self.separator != _DOUBLE_COLON:
                yield stream
            else:
                text = stream.read().decode(self.options.encoding).replace("::", _DOUBLE_COLON)
                yield io.BytesIO(text.encode(self.options.encoding))

    def read(self, names: Sequence[str]) -> pa.Table:
        places = [str(place) for place in range(len(self.header))]
        self._wanted = [self.header.index(name) for name in names]
        wanted = dict.fromkeys((places[place] for place in self._wanted), TEXT)
        batches, rows = [], 0
        self._has_joined_rows = False
        try:
            with self._bytes() as stream:
                for batch in self._batches(stream, dict.fromkeys(places, pa.binary()) | wanted):
                    limits.check_rows(self.name, rows := rows + len(batch))
                    self._has_joined_rows |= any(map(self._joins_rows, _multiline_rows(batch)))
                    batches.append(batch.select(list(wanted)))
        except UserError as error:
            if "straddl" in str(error):  # Arrow's word for a row that outgrows its buffer
                self._refuse_faulty_row()
            raise
        if self._has_joined_rows or (self.skipped and not self.options.skip_bad_rows):
            self._refuse_faulty_row()
        return pa.Table.from_batches(batches, pa.schema(wanted)).rename_columns(list(names))

    def _batches(self, stream: IO[bytes], types: dict[str, pa.DataType]) -> Any:
        if not len(self.sample) and not any(self._records()):
            return []  # Arrow refuses a header with nothing under it
        return pyarrow.csv.open_csv(
            stream,
            pyarrow.csv.ReadOptions(
                use_threads=False,
                block_size=_LONGEST_ROW,
                skip_rows=self.header_lines,
                column_names=list(types),
                encoding=self.options.encoding,
            ),
            pyarrow.csv.ParseOptions(
                delimiter=self.separator,
                quote_char=False if self.options.literal_quotes else '"',
                newlines_in_values=True,
                invalid_row_handler=self._skip,
            ),
            pyarrow.csv.ConvertOptions(column_types=types),
        )

    def _skip(self, row: Any) -> str:
        self.skipped += bool(row.text.replace(self.separator, "").strip(' \t\r\n"\x1a'))
        self._has_joined_rows |= self._joins_rows([row.text])
        return "skip"

    def _joins_rows(self, cells: Sequence[str]) -> bool:
        """Whether a stray quotation mark has made one row of several.

        A quoted text may well have several lines, but they do not look like rows.
        """
        lines = _LINE_BREAK.split(self.separator.join(cells).strip("\r\n"), 4)[:4]
        first, *later = (line.split(self.separator) for line in lines)
        return len(first) >= len(self.header) and any(
            _are_alike([first[n] for n in self._wanted], [row[n] for n in self._wanted])
            for row in later
            if len(row) >= len(self.header)
        )

    def _records(self) -> Iterator[tuple[int, list[str]]]:
        """The line and cells of each row. Slow, and only used to name a bad one."""
        with self._bytes() as stream:
            text = io.TextIOWrapper(stream, self.options.encoding, errors="replace", newline="")
            reader = self._reader(islice(text, self.header_lines, None), self.separator)
            line = self.header_lines + 1
            try:
                for cells in reader:
                    if cells:
                        yield line, cells
                    line = self.header_lines + reader.line_num + 1
            except csv.Error as error:  # a cell of over 128 kB
                raise UserError(f"{self._stray_quote(line)} Or one cell is very long.") from error

    def locate(self, row: int) -> str:
        lines = (line for line, cells in self._records() if len(cells) == len(self.header))
        return f"{self.name}, line {next(islice(lines, row, None))}"

    def _refuse_faulty_row(self) -> None:
        for line, cells in self._records():
            if self._joins_rows(cells):
                raise self._stray_quote(line)
            is_ragged = len(cells) != len(self.header) and "".join(cells).strip()
            if is_ragged and not self.options.skip_bad_rows:
                raise UserError(
                    f"{self.name}, line {line}: {len(cells)} fields, where the header has "
                    f"{len(self.header)}. Mend the row, or add `skip_bad_rows=True`."
                )

    def _stray_quote(self, line: int) -> UserError:
        return UserError(
            f"{self.name}, line {line}: a quotation mark is not closed, so the next rows would be "
            "lost. Remove it, or add `literal_quotes=True` if this file never quotes its cells."
        )


def _are_alike(first: list[str], second: list[str]) -> bool:
    """Whether two lines' cells could be ids and times of the same kinds."""
    pairs = [(a, b) for a, b in zip(first, second, strict=True) if re.search(r"\d", a)]
    if not pairs:
        return not any(" " in cell for cell in second)
    has_digits = sum(bool(re.search(r"\d", b)) for _, b in pairs)
    is_same_shape = (len(a) == len(b) or _shape(a) == _shape(b) for a, b in pairs)
    return 2 * has_digits >= len(pairs) and any(is_same_shape)


def _shape(cell: str) -> str:
    return re.sub(r"\d+", "0", cell)


def _multiline_rows(batch: pa.RecordBatch) -> Iterator[list[str]]:
    is_multiline = np.zeros(len(batch), bool)
    for column in batch.columns:
        content = bytes(column.buffers()[2] or b"")  # far faster than asking each cell
        if b"\n" in content or b"\r" in content:
            is_multiline |= matches(column, "[\r\n]")
    if is_multiline.any():
        cells = (c.filter(is_multiline).cast(pa.binary()).to_pylist() for c in batch.columns)
        for row in zip(*cells, strict=True):
            yield [cell.decode(errors="replace") for cell in row]
