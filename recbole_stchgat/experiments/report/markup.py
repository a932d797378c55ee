"""Tables for a terminal, a spreadsheet, Markdown, LaTeX and HTML. In each, a name stays text."""

import csv
import io
import re
import textwrap
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from html import escape
from itertools import groupby, zip_longest
from typing import Any

from tabulate import tabulate

from recbole_stchgat.storage.spreadsheets import spreadsheet_text

_MARKDOWN = re.compile(r"[\\`*\[\]<>|&~$#]|(?<![^\W_])_|_(?![^\W_])")
_LATEX = str.maketrans(
    {sign: "\\" + sign for sign in "&%$#_{}"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "[": "{[}", "*": "{*}"}
    | {"±": r"$\pm$", "–": "--"}
)


_EMPHASIS = {  # in Markdown, LaTeX and HTML
    "bold": ("**{}**", r"\textbf{{{}}}", "<strong>{}</strong>"),
    "underlined": ("<u>{}</u>", r"\underline{{{}}}", "<u>{}</u>"),
}


class Emphasised(str):
    """A cell that is bold or underlined, in the formats that can show it."""

    markdown = latex = html = "{}"

    @classmethod
    def of(cls, text: str, style: str | None = None) -> "Emphasised":
        cell = text if isinstance(text, cls) else cls(text)
        if style is not None:
            cell.markdown, cell.latex, cell.html = _EMPHASIS[style]
        return cell


@dataclass(frozen=True)
class Table:
    title: str
    header: list[str]
    lines: list[list[str]]
    note: str = ""
    text_columns: int = 1  # these come first and align left; the others hold numbers
    groups: Sequence[str] = ()  # for each column, a title that it shares with its neighbours
    summary_lines: int = 0  # the last so many stand below a rule

    @property
    def spans(self) -> list[tuple[str, int]]:
        return [(title, len(list(columns))) for title, columns in groupby(self.groups)]

    @property
    def full_header(self) -> list[str]:
        return [f"{g} {h}".strip() for g, h in zip_longest(self.groups, self.header, fillvalue="")]

    def is_text(self, column: int) -> bool:
        return column < self.text_columns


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
    note = textwrap.wrap(_one_line(table.note), 100)
    lines = [_one_line(table.title), _grid(table, _one_line, "plain"), *note]
    return "".join(f"{line}\n" for line in lines if line)


def as_markdown(table: Table) -> str:
    def text(cell: str) -> str:
        return Emphasised.of(cell).markdown.format(_MARKDOWN.sub(r"\\\g<0>", _one_line(cell)))

    note = table.note and f"\n{text(table.note)}\n"
    return f"## {text(table.title)}\n\n{_grid(table, text, 'pipe')}\n{note}"


def _grid(table: Table, escaped: Callable[[str], str], style: str) -> str:
    header, *lines = (
        [escaped(cell) for cell in line] for line in [table.full_header, *table.lines]
    )
    sides = ["left" if table.is_text(n) else "right" for n in range(len(header))]
    return tabulate(lines, header, style, colalign=sides, disable_numparse=True)


def as_latex(table: Table) -> str:
    def text(cell: str) -> str:
        return Emphasised.of(cell).latex.format(_one_line(cell).translate(_LATEX))

    header, *lines = (" & ".join(map(text, line)) + r" \\" for line in [table.header, *table.lines])
    columns = "".join("l" if table.is_text(n) else "r" for n in range(len(table.header)))
    if table.summary_lines:
        lines.insert(-table.summary_lines, r"\midrule")
    titles, rules, first = [], "", 1
    for title, width in table.spans:
        titles.append(rf"\multicolumn{{{width}}}{{c}}{{{text(title)}}}")
        rules += rf"\cmidrule(lr){{{first}-{first + width - 1}}}" * bool(title)
        first += width
    parts = [
        r"\begin{table*}\centering\footnotesize\setlength{\tabcolsep}{4pt}",
        rf"\caption{{{text(f'{table.title}. {table.note}')}}}",
        r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%",
        rf"\begin{{tabular}}{{{columns}}}",
        r"\toprule" + bool(titles) * f"\n{' & '.join(titles)} \\\\ {rules}",
        *(header, r"\midrule", *lines, r"\bottomrule"),
        r"\end{tabular}}",
        r"\end{table*}",
    ]
    return "\n".join(parts) + "\n"


def as_html(table: Table) -> str:
    def line(cells: list[str], tag: str) -> str:
        kinds = (' class="text"' if table.is_text(n) else "" for n in range(len(cells)))
        pairs = zip(kinds, (Emphasised.of(c).html.format(escape(c)) for c in cells), strict=True)
        return f"<tr>{''.join(f'<{tag}{kind}>{text}</{tag}>' for kind, text in pairs)}</tr>\n"

    titles = "".join(f'<td colspan="{n}">{escape(title)}</td>' for title, n in table.spans)
    head = f"<tr>{titles}</tr>" * bool(titles) + line(table.header, "th")
    body = "".join(line(cells, "td") for cells in table.lines)
    return (
        f'<h2>{escape(table.title)}</h2>\n<div class="scroll"><table>\n'
        f"<thead>{head}</thead>\n<tbody>{body}</tbody></table></div>\n"
        f"<p>{escape(table.note)}</p>\n"
    )


def _one_line(cell: str) -> str:
    return "".join(sign if sign.isprintable() else " " for sign in cell)
