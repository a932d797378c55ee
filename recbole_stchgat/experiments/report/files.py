"""Writing a report in each of its formats."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from recbole_stchgat.experiments.outcomes import Report
from recbole_stchgat.experiments.report import tables
from recbole_stchgat.experiments.report.markup import Table, as_csv, as_latex, as_markdown, as_text
from recbole_stchgat.experiments.report.page import Plot, plot_style, write_page
from recbole_stchgat.experiments.report.paper import paper_tables
from recbole_stchgat.experiments.report.plots import all_plots
from recbole_stchgat.experiments.report.results import Results
from recbole_stchgat.storage.files import write_bytes


def products(name: str) -> list[str]:
    return [name + ending for ending in (".html", ".csv", ".md", ".tex", "-figures")]


def write_report(name: str, results: Results, folder: Path) -> Report:
    main, further = tables.main_tables(results), tables.further_tables(results)
    further += [] if results.is_ablation else paper_tables([results])
    with plot_style():
        parts: list[Table | Plot] = [*main, *all_plots(results), *further]
        page = _write(folder / name, results.dataset, parts, records := tables.records(results))
    return Report(
        _text([*main, *tables.failures(results)], page), page, records, [*results.failures]
    )


def write_summary(name: str, studies: Sequence[Results], folder: Path) -> Report:
    """Over data sets that each have their own report."""
    failures = [(f"{r.dataset}: {run}", reason) for r in studies for run, reason in r.failures]
    further = (t for r in studies for t in (*tables.diversity(r), *tables.failures(r)))
    parts = [*paper_tables(studies), *further]
    records = [{"dataset": r.dataset} | record for r in studies for record in tables.records(r)]
    page = _write(folder / name, ", ".join(r.dataset for r in studies), parts, records)
    return Report(_text(parts, page), page, records, failures)


def _write(
    stem: Path, subject: str, parts: Sequence[Table | Plot], records: list[dict[str, Any]]
) -> Path:
    every = [part for part in parts if isinstance(part, Table)]
    texts = {
        ".csv": as_csv(records),
        ".md": "\n".join(map(as_markdown, every)),
        ".tex": "% Needs \\usepackage{booktabs,graphicx}.\n" + "\n".join(map(as_latex, every)),
    }
    for ending, text in texts.items():
        write_bytes(stem.with_suffix(ending), text.encode())
    write_page(page := stem.with_suffix(".html"), f"{stem.name.capitalize()} on {subject}", parts)
    return page


def _text(brief: Sequence[Table], page: Path) -> str:
    ending = f"The whole report is {page}; also .csv, .md and .tex."
    return "\n".join([*map(as_text, brief), ending])
