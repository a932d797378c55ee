"""JSON Lines, and JSON files that hold one list of records."""

import io
import json
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.json

from recbole_stchgat.data.logs import limits
from recbole_stchgat.data.logs.cells import from_python
from recbole_stchgat.data.logs.files import LogFile, reading
from recbole_stchgat.data.logs.options import LogOptions
from recbole_stchgat.data.logs.tables import Table
from recbole_stchgat.errors import UserError

_BLOCK = 1 << 24
_STRING = re.compile(rb'"[^"\\\n]*(?:\\.[^"\\\n]*)*"')
_NOT_BRACKETS = bytes(set(range(256)) - set(b"[]{}\n"))


class JsonTable(Table):
    def __init__(self, file: LogFile, start: str, options: LogOptions) -> None:
        """`start` is the file's first text."""
        self.name, self.file, self.options = file.name, file, options
        self.bad_lines: set[int] = set()
        content = self._content()
        self.is_by_line = bool(re.match(r"\s*\{[^\n]*(\}\s*(\n\s*\{|$)|$)", start)) or (
            file.suffix != ".json" and not start.lstrip().startswith("[")
        )
        limits.check_nesting(file.name, _nesting(content, self.is_by_line))
        table = self._read_lines(content) if self.is_by_line else self._read_document(content)
        super().__init__(file.name, table, "record")

    def _content(self) -> bytes:
        with reading(self.name):
            return self.file.read().decode(self.options.encoding).lstrip("\ufeff").encode()

    def _read_lines(self, content: bytes) -> pa.Table:
        # Python's reader is slower, but names a bad line and takes a field that changes its type.
        with suppress(pa.ArrowInvalid):
            blocks = pyarrow.json.ReadOptions(block_size=_BLOCK)
            return pyarrow.json.read_json(pa.BufferReader(content), blocks)
        return self._table(list(self._records(content)))

    def _records(self, content: bytes) -> Iterator[dict[str, Any]]:
        for number, line in _lines(content):
            record = None
            with suppress(ValueError):
                record = json.loads(line)
            if isinstance(record, dict):
                yield record
            elif self.options.skip_bad_rows:
                self.bad_lines.add(number)
                self.skipped += 1
            else:
                raise UserError(
                    f"{self.name}, line {number}: not a whole JSON record. Mend the line, or add "
                    "`skip_bad_rows=True`."
                )

    def _read_document(self, content: bytes) -> pa.Table:
        try:
            document = json.loads(content)
        except ValueError as error:
            raise UserError(f"{self.name} is not valid JSON: {error}. Export it again.") from error
        return self._table(document if isinstance(document, list) else [document])

    def _table(self, records: list[Any]) -> pa.Table:
        array = from_python(records)
        if not pa.types.is_struct(array.type):
            raise UserError(
                f'{self.name} holds no records such as {{"session": 1, "item": 2}}. '
                "Export it as JSON Lines or CSV."
            )
        return pa.Table.from_struct_array(array)

    def locate(self, row: int) -> str:
        if not self.is_by_line:
            return super().locate(row)
        lines = (number for number, _ in _lines(self._content()) if number not in self.bad_lines)
        return f"{self.name}, line {next(islice(lines, row, None), 1)}"


def _lines(content: bytes) -> Iterator[tuple[int, bytes]]:
    return ((n, line) for n, line in enumerate(io.BytesIO(content), 1) if line.strip())


def _nesting(content: bytes, is_by_line: bool) -> int:
    """How deep the brackets go. Both readers would overflow their stack on thousands."""
    deepest, stream = 0, io.BytesIO(content)
    while block := stream.read(_BLOCK if is_by_line else -1) + stream.readline():
        depth = _depth(block, is_by_line)
        if depth > limits.MAX_NESTING:  # count again, without the brackets in texts
            depth = _depth(_STRING.sub(b"", block), is_by_line)
        deepest = max(deepest, depth)
    return deepest


def _depth(block: bytes, is_by_line: bool) -> int:
    marks = np.frombuffer(block.translate(None, _NOT_BRACKETS), np.uint8)
    steps = np.isin(marks, list(b"[{")).astype(np.int8) - np.isin(marks, list(b"]}"))
    depths = steps.cumsum(dtype=np.int32)
    if is_by_line:  # a line that is cut off must not count against the next
        line_starts = np.maximum.accumulate(np.where(marks == ord("\n"), np.arange(len(marks)), 0))
        depths = depths - np.where(line_starts > 0, depths[line_starts], 0)
    return int(depths.max(initial=0))
