"""The report of a search: all its trials, and the winner."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate
from pathlib import Path
from typing import Any

from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from recbole_stchgat.evaluation.titles import metric_title
from recbole_stchgat.experiments.outcomes import Report
from recbole_stchgat.experiments.report.markup import (
    Table,
    as_csv,
    as_text,
)
from recbole_stchgat.experiments.report.page import Plot, plot_style, write_page
from recbole_stchgat.experiments.runs import Failed, Finished
from recbole_stchgat.settings.text import setting_text, settings_text
from recbole_stchgat.storage.files import write_bytes
from recbole_stchgat.training.spec import RunSpec

PRODUCTS = ("tuning.html", "tuning-figures", "trials.csv")


@dataclass(frozen=True, eq=False)
class Trial:
    point: dict[str, Any]
    outcome: Finished | Failed

    @property
    def valid(self) -> dict[str, float]:
        return self.outcome.result["valid"] if isinstance(self.outcome, Finished) else {}

    @property
    def failure(self) -> str:
        return self.outcome.reason if isinstance(self.outcome, Failed) else ""


def write_trials(
    spec: RunSpec, trials: Sequence[Trial], best: Trial, final: Finished | Failed, folder: Path
) -> Report:
    metric = spec.settings.evaluation.valid_metric
    name = spec.model.label()
    records = [
        {"trial": n, **trial.point}
        | {f"valid {key}": trial.valid.get(key) for key in best.valid}
        | {"seconds": trial.outcome.seconds, "winner": trial is best, "failure": trial.failure}
        | {"model": name}
        for n, trial in enumerate(trials, 1)
    ]
    write_bytes(folder / "trials.csv", as_csv(records).encode())

    tables = [_all_trials(spec, trials, best, metric), _winner(best, final)]
    if failed := [[str(n), t.failure] for n, t in enumerate(trials, 1) if t.failure]:
        tables.insert(1, Table("Failed trials", ["trial", "reason"], failed, text_columns=2))
    with plot_style():
        course, by_setting = _course(trials, metric), _by_setting(trials, metric)
        for figure in (course, by_setting):
            figure.suptitle(name, fontsize="medium")  # a figure's file travels without the page
        plots = [
            Plot("search", "The course of the search", course),
            Plot("settings", "Each setting", by_setting),
        ]
        title = f"Tuning {name} on {spec.dataset}"
        write_page(page := folder / "tuning.html", title, [tables[-1], *plots, *tables[:-1]])
    text = "\n".join([f"{title}\n", *map(as_text, tables), f"The whole report is {page}."])
    return Report(text, page, records, [(f"trial {n}", reason) for n, reason in failed])


def _all_trials(spec: RunSpec, trials: Sequence[Trial], best: Trial, metric: str) -> Table:
    lines = [
        [
            f"{n} (winner)" if trial is best else str(n),
            f"{100 * trial.valid[metric]:.2f}" if trial.valid else "failed",
            *map(setting_text, trial.point.values()),
        ]
        for n, trial in enumerate(trials, 1)
    ]
    fixed = {key: value for key, value in spec.settings.changes().items() if key not in best.point}
    note = "On validation, in %" + (", after re-ranking." if spec.settings.ranking.rerank else ".")
    note += f" Fixed: {settings_text(fixed)}." if fixed else ""
    return Table("Trials", ["trial", metric_title(metric), *best.point], lines, note)


def _winner(best: Trial, final: Finished | Failed) -> Table:
    is_reranked = isinstance(best.outcome, Finished) and best.outcome.result["reranked"]
    figures, note = {"validation" + ", re-ranked" * is_reranked: best.valid}, ""
    if isinstance(final, Finished) and (result := final.result)["test"]:
        figures["test, network alone"] = result["test_network"]
        if result["reranked"]:
            figures["test, re-ranked"] = result["test"]
        if result.get("test_live"):
            figures["test, live"] = result["test_live"]
        note = f" Test was scored once, by the model in {final.folder}."
    lines = [[part, *(f"{100 * v:.2f}" for v in found.values())] for part, found in figures.items()]
    settings = settings_text(best.point)
    return Table("The winner", ["%", *map(metric_title, best.valid)], lines, f"{settings}.{note}")


def _course(trials: Sequence[Trial], metric: str) -> Figure:
    scored = {n: 100 * trial.valid[metric] for n, trial in enumerate(trials, 1) if trial.valid}
    figure = Figure((9, 3), layout="constrained")
    axes = figure.subplots()
    axes.plot(list(scored), list(scored.values()), "o", label="trial")
    axes.step(
        list(scored), list(accumulate(scored.values(), max)), where="post", label="best so far"
    )
    axes.set(xlabel="trial", ylabel=f"validation {metric_title(metric)}, %")
    axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    figure.legend(loc="outside right upper")
    return figure


def _by_setting(trials: Sequence[Trial], metric: str) -> Figure:
    scored, keys = [trial for trial in trials if trial.valid], list(trials[0].point)
    columns = min(len(keys), 4)
    rows = -(-len(keys) // columns)
    figure = Figure((9, 2.4 * rows), layout="constrained")
    panels = figure.subplots(rows, columns, sharey=True, squeeze=False).ravel()
    for axes, key in zip(panels, keys, strict=False):
        values = [trial.point[key] for trial in scored]
        is_numeric = all(type(value) in (int, float) for value in values)
        places = values if is_numeric else list(map(setting_text, values))
        axes.plot(places, [100 * trial.valid[metric] for trial in scored], "o", alpha=0.7)
        axes.set_xlabel(key)
        if is_numeric:
            axes.xaxis.set_major_locator(MaxNLocator(3))
    for axes in panels[len(keys) :]:
        axes.remove()
    figure.supylabel(f"validation {metric_title(metric)}, %", fontsize="medium")
    return figure
