"""Text that is safe in a CSV file."""

import re

_FORMULA = re.compile(r"[=+\-@\t\r](?!\d+(\.\d+)?\Z)|[=@]")


def spreadsheet_text(cell: str) -> str:
    """A leading apostrophe keeps a spreadsheet from running a name as a formula."""
    return f"'{cell}" if _FORMULA.match(cell) else cell
