"""The report's tables, as text that is not yet escaped for any format."""

from collections.abc import Iterator
from typing import Any

from recbole_stchgat.evaluation.titles import metric_title
from recbole_stchgat.experiments.report.bootstrap import RESAMPLES
from recbole_stchgat.experiments.report.groups import Grouping
from recbole_stchgat.experiments.report.markup import Table
from recbole_stchgat.experiments.report.results import Results
from recbole_stchgat.experiments.report.rows import Row
from recbole_stchgat.settings.text import settings_text


def main_tables(results: Results) -> list[Table]:
    modes = filter(None, [results, results.live])
    return [t for mode in modes for t in (_accuracy(mode), _significance(mode), *diversity(mode))]


def further_tables(results: Results) -> list[Table]:
    modes = filter(None, [results, results.live])
    breakdowns = (_breakdown(mode, grouping) for mode in modes for grouping in mode.groupings)
    return [*failures(results), *breakdowns, _cost(results), *_changed_settings(results)]


def _mode(results: Results) -> str:
    """Where there are both kinds of figure, every title says which it is over."""
    return ", live" if results.is_live else ", frozen" if results.live else ""


def _accuracy(results: Results) -> Table:
    metrics = results.metrics
    lines = [
        [row.label, row.recipe, row.reranker, str(len(row.runs)), row.epochs]
        + [_with_spread(row, metric) for metric in metrics]
        for row in results.rows
    ]
    lines += [
        [f"{paper.model} (published: {paper.source})", "", "", "", ""]
        + [_percent(paper.figures[m]) if m in paper.figures else "" for m in metrics]
        for paper in results.published
    ]
    note = f"In %, on {results.prefix_count:,} prefixes of {results.session_count:,} sessions."
    if any(row.runs[1:] for row in results.rows):
        note += " ± is the standard deviation over seeds."
    note += " Epochs are those of the final fit, of the most allowed."
    if inputs := results.rows[0].runs[0].result["inputs"]:
        note += f" Besides ids, a ranker reads: {', '.join(inputs)}."
        note += " The rule and STC-HGAT's category nodes may read attributes."
    if results.is_live:
        note += " Each request also sees the clicks before it. No weight changes."
    if any("ours" in row.recipe for row in results.rows):
        note += (
            " Our recipe is cosine scores, a sampled softmax, learned trends over time and a "
            "short schedule."
        )
    if results.published:
        note += " Published figures were not run here, and often chose their epoch on test."
    part = "Validation" if results.stage == "valid" else "Test"
    header = ["model", "recipe", "re-ranker", "seeds", "epochs", *map(metric_title, metrics)]
    return Table(
        f"{part} accuracy on {results.dataset}{_mode(results)}", header, lines, note, text_columns=3
    )


def failures(results: Results) -> Iterator[Table]:
    if results.failures:
        lines = [list(failure) for failure in results.failures]
        yield Table(
            f"Runs without a result on {results.dataset}", ["run", "reason"], lines, text_columns=2
        )


def _significance(results: Results) -> Table:
    header, lines = ["model", "tested against"], []
    for metric in results.main_metrics:
        header += [f"{metric_title(metric)} interval", "gain", "p"]
    for row in results.rows:
        reference = results.reference(row)
        line = [row.label, reference.label if reference else ""]
        for metric in results.main_metrics:
            line.append("–".join(map(_percent, results.interval(row, metric))))
            contrast = results.contrast(row, metric)
            line += [f"{100 * contrast[0]:+.2f}", f"{contrast[1]:.3f}"] if contrast else ["", ""]
        lines.append(line)
    note = (
        f"95% intervals and paired two-sided p-values, from {RESAMPLES:,} resamples of whole "
        "sessions and of seeds, so p is never below 0.001. With one seed, the noise of training "
        "is not counted. There is no correction for the number of tests."
    )
    return Table(
        f"Confidence and significance{_mode(results)}", header, lines, note, text_columns=2
    )


def diversity(results: Results) -> Iterator[Table]:
    if metrics := list(results.rows[0].diversity):
        lines = [[row.label, *(f"{row.diversity[m]:.4f}" for m in metrics)] for row in results.rows]
        yield Table(
            f"The lists as a whole on {results.dataset}{_mode(results)}",
            ["model", *map(metric_title, metrics)],
            lines,
        )


def _breakdown(results: Results, grouping: Grouping) -> Table:
    lines = [["prefixes", *(f"{size:,}" for size in grouping.sizes)]]
    for row in results.rows:
        means = (grouping.means(row.per_prefix(metric).mean(0)) for metric in results.main_metrics)
        lines.append([row.label, *(" / ".join(map(_percent, m)) for m in zip(*means, strict=True))])
    shown = " / ".join(map(metric_title, results.main_metrics))
    return Table(
        grouping.title + _mode(results),
        ["model", *grouping.names],
        lines,
        f"{shown} in %. {grouping.note}",
    )


def _cost(results: Results) -> Table:
    lines = [
        [
            row.label,
            _percent(row.coverage),
            f"{row.parameters:,}",
            f"{row.training_seconds:,.0f}",
            f"{row.memory_mb:,.0f}",
        ]
        for row in results.models
    ]
    note = (
        f"Coverage is the share of items that are in some prefix's top {results.k}. Parameters "
        "are the network's. Training is all of a run but the scoring of validation and test: data, "
        "topics, the fit for validation, the refit and any re-ranker. Memory is the run's peak."
    )
    header = ["model", "coverage, %", "parameters", "training, s", "memory, MB"]
    return Table("Coverage and cost", header, lines, note)


def _changed_settings(results: Results) -> Iterator[Table]:
    rows = {row.family: row for row in reversed(results.models)}.values()
    lines = [[row.label, changes] for row in reversed(rows) if (changes := _changes(row))]
    if lines:
        yield Table("Settings that are not the defaults", ["model", "settings"], lines, "", 2)


def _changes(row: Row) -> str:
    changes = row.entry.spec.settings.changes().items()
    return settings_text({key: value for key, value in changes if key not in ("recipe", "rerank")})


def records(results: Results) -> list[dict[str, Any]]:
    """The figures in full, as fractions, with one value to a cell."""
    modes = filter(None, [results, results.live])
    found = [_record(mode, row) for mode in modes for row in mode.rows]
    return found + [
        {"model": paper.model, "source": f"published: {paper.source}", **paper.figures}
        for paper in results.published
    ]


def _record(results: Results, row: Row) -> dict[str, Any]:
    reference = results.reference(row)
    record = {
        "model": row.label,
        "source": f"{results.stage}, live" if results.is_live else results.stage,
        "recipe": row.recipe,
        "reranked": row.reranker,
        "seeds": len(row.runs),
        "epochs": row.epochs,
    }
    record |= {metric: row.mean(metric) for metric in results.all_metrics}
    record |= {f"{metric} sd": row.spread(metric) for metric in results.all_metrics}
    record |= row.diversity
    record["tested against"] = reference and reference.label
    for metric in results.metrics:
        values = *results.interval(row, metric), *(results.contrast(row, metric) or (None, None))
        record |= zip((f"{metric} {x}" for x in ("low", "high", "gain", "p")), values, strict=True)
    for grouping in results.groupings:
        for metric in results.main_metrics:
            names = (f"{metric} by {grouping.title.lower()}: {name}" for name in grouping.names)
            record |= zip(
                names, grouping.means(row.per_prefix(metric).mean(0)).tolist(), strict=True
            )
    return record | {
        "coverage": row.coverage,
        "parameters": row.parameters,
        "training seconds": None if row.is_rule else row.training_seconds,
        "memory MB": None if row.is_rule else row.memory_mb,
        "settings": "" if row.is_rule else _changes(row),
        "runs": " ".join(run.folder.name for run in row.runs),
    }


def _with_spread(row: Row, metric: str) -> str:
    spread = row.spread(metric)
    return _percent(row.mean(metric)) + ("" if spread is None else f" ± {_percent(spread)}")


def _percent(share: float) -> str:
    return f"{100 * share:.2f}"
