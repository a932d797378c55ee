"""The sheets of an Excel or OpenDocument workbook."""

import zipfile
from typing import Any

import pyarrow as pa
from python_calamine import CalamineError, load_workbook

from recbole_stchgat.data.logs import limits
from recbole_stchgat.data.logs.cells import TEXT
from recbole_stchgat.data.logs.columns import expected_names, plain
from recbole_stchgat.data.logs.files import LogFile, reading
from recbole_stchgat.data.logs.header import HEADER_WITHIN, column_names, header_merit
from recbole_stchgat.data.logs.options import LogOptions
from recbole_stchgat.data.logs.tables import Table
from recbole_stchgat.errors import UserError

_EXACT_BELOW = 1e15  # a spreadsheet keeps 15 digits of a number
_OF_A_LOG = [["item"], ["session", "user"]]


def sheets(file: LogFile, options: LogOptions, passed_over: list[str]) -> list[Table]:
    """Every sheet that looks like a log, since a long one goes on over several.

    Or else those with items, as in a catalogue, or else the first. The names of the others are
    added to `passed_over`.
    """
    filled = {name: rows for name, rows in _load(file).items() if rows}
    logs = [name for name, rows in filled.items() if _has(rows, options, _OF_A_LOG)]
    logs = logs or [name for name, rows in filled.items() if _has(rows, options, _OF_A_LOG[:1])]
    logs = logs or list(filled)[:1]
    passed_over += (f"sheet '{name}'" for name in filled if name not in logs)
    return [_table(f"{file.name}, sheet '{name}'", filled[name], options) for name in logs]


def first_sheet(file: LogFile) -> list[list[str]]:
    rows = next(filter(None, _load(file).values()), [])
    return [list(map(_text, row)) for row in rows]


def _load(file: LogFile) -> dict[str, list[list[Any]]]:
    with reading(file.name):
        if file.suffix != ".xls":
            with zipfile.ZipFile(file.seekable()) as archive:
                size = sum(member.file_size for member in archive.infolist())
            limits.check_unpacked(file.name, size, file.stored_size)
        try:
            with load_workbook(file.seekable()) as book:
                return {
                    name: book.get_sheet_by_name(name, load_merged_cells=False).to_python(
                        skip_empty_area=False
                    )
                    for name in book.sheet_names
                }
        except CalamineError as error:
            raise UserError(f"Cannot read {file.name}: {error}. Save it as CSV.") from error


def _header_row(rows: list[list[Any]], options: LogOptions) -> int:
    expected = expected_names(options)
    merits = [header_merit(list(map(_text, row)), expected) for row in rows[:HEADER_WITHIN]]
    return merits.index(max(merits))


def _has(rows: list[list[Any]], options: LogOptions, roles: list[list[str]]) -> bool:
    names = {plain(_text(cell)) for cell in rows[_header_row(rows, options)]}
    has_roles = (names & expected_names(options, r) for r in roles)
    return len(rows[0]) == len(options.header) if options.header else all(has_roles)


def _table(name: str, rows: list[list[Any]], options: LogOptions) -> Table:
    place = _header_row(rows, options)
    cells = list(map(_text, rows[place]))
    header = column_names(name, cells, options.header, expected_names(options))
    first = 0 if options.header else place + 1
    columns = [pa.array([_text(row[n]) for row in rows[first:]], TEXT) for n in range(len(header))]
    return Table(name, pa.table(columns, names=header), first=first + 1)


def _text(cell: Any) -> str:
    if isinstance(cell, float) and cell.is_integer():
        return str(int(cell)) if abs(cell) < _EXACT_BELOW else f"{cell:.14E}"
    return str(cell)
