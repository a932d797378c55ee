"""Finding the header among the first rows of a text file or a sheet."""

import re
from collections.abc import Sequence

from recbole_stchgat.data.logs.columns import plain
from recbole_stchgat.errors import UserError

HEADER_WITHIN = 50  # rows


def header_merit(cells: Sequence[str], expected: set[str]) -> tuple[bool, int, int]:
    """The header is the row that names the most expected columns or, failing that, the widest."""
    width = sum(bool(cell.strip()) for cell in cells)
    return width > 1, len(expected.intersection(map(plain, cells))), width


def column_names(
    name: str, cells: Sequence[str], given: Sequence[str] | None, expected: set[str]
) -> list[str]:
    """The names that the user gave, or else `cells`, the row that is most like a header."""
    if given:
        if len(given) != len(cells):
            raise UserError(f"`header` must name all {len(cells)} columns of {name}, in order.")
        return list(given)
    if any(re.match(r"\d{4}", cell) for cell in cells) and not expected & set(map(plain, cells)):
        example = ["session", "item", *["other"] * (len(cells) - 3), "time"][: len(cells)]
        raise UserError(
            f"{name} has no header. Name its {len(cells)} columns in order, as in "
            f"`header='{','.join(example[:12])}'`. Its first row is: {', '.join(cells)[:200]}"
        )
    return list(cells)
