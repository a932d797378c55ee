"""The tables that a paper prints, over one data set or several."""

from collections.abc import Sequence

from recbole_stchgat.data.tags import row_count
from recbole_stchgat.evaluation.titles import metric_title
from recbole_stchgat.experiments.report.markup import Emphasised, Table
from recbole_stchgat.experiments.report.results import Results
from recbole_stchgat.experiments.report.rows import Row

_LEVEL = 0.05


def paper_tables(studies: Sequence[Results]) -> list[Table]:
    live = [results.live for results in studies if results.live]
    main = [_main_table(part) for part in (studies, live) if part]
    return [table for table in (*main, _statistics(studies), _costs(studies)) if table.lines]


def _main_table(studies: Sequence[Results]) -> Table:
    first = studies[0]
    labels = [*dict.fromkeys(row.general_label for results in studies for row in results.rows)]
    columns = [
        _column(results, metric, labels) for results in studies for metric in _metrics(results)
    ]
    part = "Validation" if first.stage == "valid" else "Test"
    return Table(
        f"{part} accuracy, {'live' if first.is_live else 'frozen'}",
        ["model", *(metric_title(metric) for results in studies for metric in _metrics(results))],
        [list(line) for line in zip([*labels, "Improvement"], *columns, strict=True)],
        "In %, as the mean over seeds. The best is bold, and the second underlined. Improvement is "
        f"the relative gain of {first.deployed.general_label} over the best row of another model. "
        f"A * marks a difference from it with p < {_LEVEL}, by a paired bootstrap over sessions "
        "and seeds, with no correction for the number of tests.",
        groups=["", *(results.dataset for results in studies for _ in _metrics(results))],
        summary_lines=1,
    )


def _metrics(results: Results) -> list[str]:
    return sorted(results.all_metrics, key=lambda name: int(name.partition("@")[2]))


def _column(results: Results, metric: str, labels: list[str]) -> list[str]:
    def marked(text: str, row: Row) -> str:
        contrast = results.contrast(row, metric)
        return text + "*" * bool(contrast and contrast[1] < _LEVEL)

    figures = {row: f"{100 * row.mean(metric):.2f}" for row in results.rows}
    falling = sorted(set(figures.values()), key=float, reverse=True)  # a tie shares its place
    styles = dict(zip(falling, ("bold", "underlined"), strict=False))
    cells = {
        row.general_label: Emphasised.of(marked(text, row), styles.get(text))
        for row, text in figures.items()
    }
    ours, gain = results.deployed, ""
    rivals = [r for r in results.rows if r.is_rule or r.entry.label != ours.entry.label]
    if (rival := max(rivals, key=lambda row: row.mean(metric), default=None)) and rival.mean(
        metric
    ):
        gain = marked(f"{ours.mean(metric) / rival.mean(metric) - 1:+.2%}", rival)
    return [*(cells.get(label, "") for label in labels), gain]


def _statistics(studies: Sequence[Results]) -> Table:
    lines = []
    for results in studies:
        train, test = results.split.train, results.split.test
        clicks = len(train.items) + len(test.items)
        counts = clicks, train.items.max(), len(train), len(test), row_count(train), row_count(test)
        length = clicks / (len(train) + len(test))
        lines.append([results.dataset, *(f"{count:,}" for count in counts), f"{length:.2f}"])
    header = "data set,clicks,items,training,test,training,test,mean length".split(",")
    groups = ["", "", "", "sessions", "sessions", "prefixes", "prefixes", ""]
    note = "Training includes validation, and items are those of training."
    return Table("Data sets", header, lines, note, groups=groups)


def _costs(studies: Sequence[Results]) -> Table:
    trained = [
        {row.network_label: row for row in results.models if row.is_trained} for results in studies
    ]
    lines = [[label] for label in dict.fromkeys(label for rows in trained for label in rows)]
    for line in lines:
        for row in (rows.get(line[0]) for rows in trained):
            line += [f"{row.epoch_seconds:,.1f}", f"{row.parameters:,}"] if row else ["", ""]
    return Table(
        "Time per epoch, and parameters",
        ["model", *["seconds", "parameters"] * len(studies)],
        lines,
        "The mean epoch of the final fit, without validation. Runs that shared cores take longer.",
        groups=["", *(results.dataset for results in studies for _ in range(2))],
    )
