"""Tables for a terminal, a spreadsheet, Markdown, LaTeX and HTML. In each, a name stays text."""

import csv
import io
import re
import textwrap
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from html import escape
from typing import Any

_FORMULA = re.compile(r"[=+\-@\t\r](?!\d+(\.\d+)?\Z)|[=@]")
_MARKDOWN = re.compile(r"[\\`*\[\]<>|&~$#]|(?<![^\W_])_|_(?![^\W_])")
_LATEX = str.maketrans(
    {sign: "\\" + sign for sign in "&%$#_{}"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "[": "{[}", "*": "{*}"}
    | {"±": r"$\pm$", "–": "--"}
)


@dataclass(frozen=True)
class Table:
    title: str
    header: list[str]
    lines: list[list[str]]
    note: str = ""
    text_columns: int = 1  # these come first and align left; the others hold numbers

    def is_text(self, column: int) -> bool:
        return column < self.text_columns


def metric_title(metric: str) -> str:
    """
    >>> metric_title("hit@20"), metric_title("ndcg@10")
    ('Hit@20', 'NDCG@10')
    """
    return metric.upper() if metric.startswith(("mrr", "ndcg", "map")) else metric.capitalize()


def setting_text(value: Any) -> str:
    """A setting's value as it is typed."""
    return "~" if value is None else str(value).lower() if isinstance(value, bool) else str(value)


def settings_text(settings: Mapping[str, Any]) -> str:
    return ", ".join(f"{key}={setting_text(value)}" for key, value in settings.items())


def spreadsheet_text(cell: str) -> str:
    """A leading apostrophe keeps a spreadsheet from running a name as a formula."""
    return f"'{cell}" if _FORMULA.match(cell) else cell


def as_csv(records: Sequence[Mapping[str, Any]]) -> str:
    def cell(value: Any) -> Any:
        if isinstance(value, float):
            return f"{value:.6g}"
        return spreadsheet_text(value) if isinstance(value, str) else value

    columns = list(dict.fromkeys(name for record in records for name in record))
    writer = csv.writer(text := io.StringIO(), lineterminator="\n")
    writer.writerow(map(cell, columns))
    writer.writerows([cell(record.get(name)) for name in columns] for record in records)
    return text.getvalue()


def as_text(table: Table) -> str:
    lines = [[_one_line(cell) for cell in line] for line in [table.header, *table.lines]]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    grid = (
        "  ".join(
            cell.ljust(widths[n]) if table.is_text(n) else cell.rjust(widths[n])
            for n, cell in enumerate(line)
        ).rstrip()
        for line in lines
    )
    return "\n".join(
        [_one_line(table.title), *grid, *textwrap.wrap(_one_line(table.note), 100), ""]
    )


def as_markdown(table: Table) -> str:
    def text(cell: str) -> str:
        return _MARKDOWN.sub(r"\\\g<0>", _one_line(cell))

    rule = ["---" if table.is_text(n) else "--:" for n in range(len(table.header))]
    lines = [map(text, table.header), rule, *(map(text, line) for line in table.lines)]
    grid = "".join(f"| {' | '.join(line)} |\n" for line in lines)
    return f"## {text(table.title)}\n\n{grid}" + (table.note and f"\n{text(table.note)}\n")


def as_latex(table: Table) -> str:
    def text(cell: str) -> str:
        return _one_line(cell).translate(_LATEX)

    header, *lines = (" & ".join(map(text, line)) + r" \\" for line in [table.header, *table.lines])
    columns = "".join("l" if table.is_text(n) else "r" for n in range(len(table.header)))
    parts = [
        r"\begin{table*}\centering\footnotesize\setlength{\tabcolsep}{4pt}",
        rf"\caption{{{text(f'{table.title}. {table.note}')}}}",
        rf"\begin{{tabular}}{{{columns}}}",
        *(r"\toprule", header, r"\midrule", *lines, r"\bottomrule"),
        r"\end{tabular}",
        r"\end{table*}",
    ]
    return "\n".join(parts) + "\n"


def as_html(table: Table) -> str:
    def line(cells: list[str], tag: str) -> str:
        kinds = (' class="text"' if table.is_text(n) else "" for n in range(len(cells)))
        pairs = zip(kinds, cells, strict=True)
        return f"<tr>{''.join(f'<{tag}{kind}>{escape(c)}</{tag}>' for kind, c in pairs)}</tr>\n"

    body = "".join(line(cells, "td") for cells in table.lines)
    return (
        f'<h2>{escape(table.title)}</h2>\n<div class="scroll"><table>\n'
        f"<thead>{line(table.header, 'th')}</thead>\n<tbody>{body}</tbody></table></div>\n"
        f"<p>{escape(table.note)}</p>\n"
    )


def _one_line(cell: str) -> str:
    return "".join(sign if sign.isprintable() else " " for sign in cell)
