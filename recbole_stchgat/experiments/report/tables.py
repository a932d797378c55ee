"""The report's tables, as text that is not yet escaped for any format."""

from collections.abc import Iterator
from typing import Any

from recbole_stchgat.experiments.report.bootstrap import RESAMPLES
from recbole_stchgat.experiments.report.findings import Results
from recbole_stchgat.experiments.report.groups import Grouping
from recbole_stchgat.experiments.report.markup import Table, metric_title, settings_text
from recbole_stchgat.experiments.report.rows import Row


def all_tables(findings: Results) -> list[Table]:
    tables = [accuracy(findings), significance(findings), *failures(findings)]
    tables += [_breakdown(findings, grouping) for grouping in findings.groupings]
    return [*tables, _cost(findings), *_changed_settings(findings)]


def accuracy(findings: Results) -> Table:
    metrics = findings.metrics
    lines = [
        [row.label, row.recipe, row.reranker, str(len(row.runs)), row.epochs]
        + [_with_spread(row, metric) for metric in metrics]
        for row in findings.rows
    ]
    lines += [
        [f"{paper.model} (published: {paper.source})", "", "", "", ""]
        + [_percent(paper.figures[m]) if m in paper.figures else "" for m in metrics]
        for paper in findings.published
    ]
    scored = findings.scored
    note = f"In %, on {scored.prefix_count:,} prefixes of {len(scored):,} sessions."
    if any(row.runs[1:] for row in findings.rows):
        note += " ± is the standard deviation over seeds."
    note += " Epochs are those that validation chose, of the most allowed."
    if any("ours" in row.recipe for row in findings.rows):
        note += (
            " Our recipe is cosine scores, a sampled softmax, learned trends over time and a "
            "short schedule."
        )
    if findings.published:
        note += " Published figures were not run here, and often chose their epoch on test."
    part = "Validation" if findings.stage == "valid" else "Test"
    header = ["model", "recipe", "re-ranker", "seeds", "epochs", *map(metric_title, metrics)]
    return Table(f"{part} accuracy on {findings.dataset}", header, lines, note, text_columns=3)


def failures(findings: Results) -> Iterator[Table]:
    if findings.failures:
        lines = [list(failure) for failure in findings.failures]
        yield Table("Runs without a result", ["run", "reason"], lines, text_columns=2)


def significance(findings: Results) -> Table:
    header, lines = ["model", "tested against"], []
    for metric in findings.main_metrics:
        header += [f"{metric_title(metric)} interval", "gain", "p"]
    for row in findings.rows:
        reference = findings.reference(row)
        line = [row.label, reference.label if reference else ""]
        for metric in findings.main_metrics:
            line.append("–".join(map(_percent, findings.interval(row, metric))))
            contrast = findings.contrast(row, metric)
            line += [f"{100 * contrast[0]:+.2f}", f"{contrast[1]:.3f}"] if contrast else ["", ""]
        lines.append(line)
    note = (
        f"95% intervals and paired two-sided p-values, from {RESAMPLES:,} resamples of whole "
        "sessions and of seeds, so p is never below 0.001. With one seed, the noise of training "
        "is not counted. There is no correction for the number of tests."
    )
    return Table("Confidence and significance", header, lines, note, text_columns=2)


def _breakdown(findings: Results, grouping: Grouping) -> Table:
    lines = [["prefixes", *(f"{size:,}" for size in grouping.sizes)]]
    for row in findings.rows:
        means = (grouping.means(row.earned(metric).mean(0)) for metric in findings.main_metrics)
        lines.append([row.label, *(" / ".join(map(_percent, m)) for m in zip(*means, strict=True))])
    shown = " / ".join(map(metric_title, findings.main_metrics))
    return Table(
        grouping.title, ["model", *grouping.names], lines, f"{shown} in %. {grouping.note}"
    )


def _cost(findings: Results) -> Table:
    lines = [
        [
            row.label,
            _percent(row.coverage),
            f"{row.parameters:,}",
            f"{row.training_seconds:,.0f}",
            f"{row.memory_mb:,.0f}",
        ]
        for row in findings.rows
    ]
    note = (
        f"Coverage is the share of items that are in some prefix's top {findings.k}. Parameters "
        "are the network's. Training is all of a run but the scoring of validation and test: data, "
        "topics, the fit for validation, the refit and any re-ranker. Memory is the run's peak."
    )
    header = ["model", "coverage, %", "parameters", "training, s", "memory, MB"]
    return Table("Coverage and cost", header, lines, note)


def _changed_settings(findings: Results) -> Iterator[Table]:
    rows = {row.family: row for row in reversed(findings.rows)}.values()
    lines = [[row.label, changes] for row in reversed(rows) if (changes := _changes(row))]
    if lines:
        yield Table("Settings that are not the defaults", ["model", "settings"], lines, "", 2)


def _changes(row: Row) -> str:
    changes = row.entry.request.changes().items()
    return settings_text({key: value for key, value in changes if key not in ("recipe", "rerank")})


def records(findings: Results) -> list[dict[str, Any]]:
    """The figures in full, as fractions, with one value to a cell."""
    found = [_record(findings, row) for row in findings.rows]
    return found + [
        {"model": paper.model, "source": f"published: {paper.source}", **paper.figures}
        for paper in findings.published
    ]


def _record(findings: Results, row: Row) -> dict[str, Any]:
    reference = findings.reference(row)
    record = {
        "model": row.label,
        "source": findings.stage,
        "recipe": row.recipe,
        "reranked": row.reranker,
        "seeds": len(row.runs),
        "epochs": row.epochs,
    }
    record |= {metric: row.mean(metric) for metric in findings.all_metrics}
    record |= {f"{metric} sd": row.spread(metric) for metric in findings.all_metrics}
    record["tested against"] = reference and reference.label
    for metric in findings.metrics:
        values = *findings.interval(row, metric), *(findings.contrast(row, metric) or (None, None))
        record |= zip((f"{metric} {x}" for x in ("low", "high", "gain", "p")), values, strict=True)
    for grouping in findings.groupings:
        for metric in findings.main_metrics:
            names = (f"{metric} by {grouping.title.lower()}: {name}" for name in grouping.names)
            record |= zip(names, grouping.means(row.earned(metric).mean(0)).tolist(), strict=True)
    return record | {
        "coverage": row.coverage,
        "parameters": row.parameters,
        "training seconds": row.training_seconds,
        "memory MB": row.memory_mb,
        "settings": _changes(row),
        "runs": " ".join(run.folder.name for run in row.runs),
    }


def _with_spread(row: Row, metric: str) -> str:
    spread = row.spread(metric)
    return _percent(row.mean(metric)) + ("" if spread is None else f" ± {_percent(spread)}")


def _percent(share: float) -> str:
    return f"{100 * share:.2f}"
