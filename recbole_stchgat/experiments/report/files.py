"""Writing a report in each of its formats."""

from pathlib import Path

from recbole_stchgat.experiments.outcomes import Report
from recbole_stchgat.experiments.report import tables
from recbole_stchgat.experiments.report.markup import as_csv, as_latex, as_markdown, as_text
from recbole_stchgat.experiments.report.page import plot_style, write_page
from recbole_stchgat.experiments.report.plots import all_plots
from recbole_stchgat.experiments.report.results import Results
from recbole_stchgat.storage.files import write_bytes


def products(name: str) -> list[str]:
    return [name + ending for ending in (".html", ".csv", ".md", ".tex", "-figures")]


def write_report(name: str, results: Results, folder: Path) -> Report:
    main, further = tables.main_tables(results), tables.further_tables(results)
    every, records = [*main, *further], tables.records(results)
    texts = {
        "csv": as_csv(records),
        "md": "\n".join(map(as_markdown, every)),
        "tex": "% Needs \\usepackage{booktabs}.\n" + "\n".join(map(as_latex, every)),
    }
    for ending, text in texts.items():
        write_bytes(folder / f"{name}.{ending}", text.encode())
    page, title = folder / f"{name}.html", f"{name.capitalize()} on {results.dataset}"
    with plot_style():
        write_page(page, title, [*main, *all_plots(results), *further])
    brief = [*main, *tables.failures(results)]
    text = "\n".join(
        [*map(as_text, brief), f"The whole report is {page}; also .csv, .md and .tex."]
    )
    return Report(text, page, records, list(results.failures))
