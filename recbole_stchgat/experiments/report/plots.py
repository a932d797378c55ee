"""The report's plots. A colour is an entry; a star or a dashed line is its re-ranked result."""

from collections.abc import Iterator
from statistics import median
from typing import Any

from matplotlib import colormaps
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import LogLocator, NullFormatter, StrMethodFormatter

from recbole_stchgat.evaluation.titles import metric_title
from recbole_stchgat.experiments.report.groups import Grouping
from recbole_stchgat.experiments.report.page import Plot
from recbole_stchgat.experiments.report.results import Results
from recbole_stchgat.experiments.report.rows import Row
from recbole_stchgat.settings.text import setting_text

_PAIRS: Any = colormaps["tab20"]
_COLOURS = [*_PAIRS.colors[::2], *_PAIRS.colors[1::2]]
_MARKERS = "osD^v<>PX"
_LEVEL = {"linestyle": ":", "marker": ""}


def all_plots(results: Results) -> Iterator[Plot]:
    rows = [row for row in results.rows if row.entry.sweep is None]
    kind = "Frozen accuracy" if results.live else "Accuracy"
    yield Plot("accuracy", f"{kind}, with 95% intervals", _accuracy(results))
    if results.live:
        yield Plot("live", "Live accuracy, with 95% intervals", _accuracy(results.live))
    yield Plot("time", f"{kind} against training time", _against_time(results, rows))
    if trained := [row for row in rows if row.is_trained and not row.reranked]:
        title = "Learning curves of the first seed's fit for validation"
        if any(row.settings.ranking.rerank for row in trained):
            title += " (a network that will be re-ranked has fewer sessions here)"
        yield Plot("learning", title, _learning(results, trained))
    for name, grouping in zip(("length", "popularity", "repeats"), results.groupings, strict=True):
        yield Plot(name, grouping.title, _breakdown(results, rows, grouping))
    for key in dict.fromkeys(row.entry.sweep for row in results.rows):
        if key is not None:
            yield Plot(f"sweep-{key}", f"Sweep of {key}, with 95% intervals", _sweep(results, key))


def _accuracy(results: Results) -> Figure:
    labels = [row.label for row in results.rows]
    labels += [f"{paper.model} (published)" for paper in results.published]
    figure = Figure((9, 0.9 + 0.26 * len(labels)), layout="constrained")
    panels = figure.subplots(1, len(results.main_metrics), sharey=True, squeeze=False)[0]
    for axes, metric in zip(panels, results.main_metrics, strict=True):
        for place, row in enumerate(results.rows):
            low, high = results.interval(row, metric)
            axes.hlines(place, 100 * low, 100 * high, color=_style(row)["color"])
            axes.plot(100 * row.mean(metric), place, **_style(row))
        for place, paper in enumerate(results.published, len(results.rows)):
            if metric in paper.figures:
                axes.plot(100 * paper.figures[metric], place, "o", color="0.3", fillstyle="none")
        axes.set_xlabel(f"{metric_title(metric)}, %")
        axes.set_xlim(*_span_of_contenders(results, metric))
    panels[0].set_yticks(range(len(labels)), labels)
    panels[0].set_ylim(len(labels) - 0.5, -0.5)
    lowest, metric = panels[0].get_xlim()[0], results.main_metrics[0]
    _name_outsiders(figure, [row for row in results.rows if 100 * row.mean(metric) < lowest])
    return figure


def _against_time(results: Results, rows: list[Row]) -> Figure:
    """An untrained model is a level to beat. As a point, it would squeeze the others together."""
    shown = _contenders(results, rows)
    points = [row for row in shown if row.is_trained or row.reranked] or results.models

    def style(row: Row) -> dict[str, Any]:
        return _style(row) | ({"linestyle": ""} if row in points else _LEVEL)

    figure, panels = _panels(results, "training time, s (log scale)", rows, style=style)
    for metric, axes in panels.items():
        for row in shown:
            if row in points:
                axes.plot(max(row.training_seconds, 0.1), 100 * row.mean(metric), **style(row))
            else:
                axes.axhline(100 * row.mean(metric), **style(row))
        _log_across(axes, base=10)
        low, high = axes.get_xlim()
        axes.set_xlim(low / 1.5, high * 1.5)  # so that some of these ticks are in view
        axes.xaxis.set_major_locator(LogLocator(subs=(1, 3) if high > 20 * low else (1, 2, 5)))
    return figure


def _learning(results: Results, rows: list[Row]) -> Figure:
    figure, panels = _panels(results, "epoch (log scale)", rows, "validation ")
    longest = max(len(row.runs[0].result["curve"]) for row in rows)
    for metric, axes in panels.items():
        for row in _contenders(results, rows):
            curve = enumerate(row.runs[0].result["curve"], 1)
            points = [(n, 100 * epoch["valid"][metric]) for n, epoch in curve if "valid" in epoch]
            axes.plot(*zip(*points, strict=True), **_style(row))
        _log_across(axes, base=2)  # or one long run would squeeze the short ones
        axes.set_xticks([2**power for power in range(longest.bit_length())])
    return figure


def _breakdown(results: Results, rows: list[Row], grouping: Grouping) -> Figure:
    figure, panels = _panels(results, grouping.title.lower(), rows)
    for metric, axes in panels.items():
        for row in _contenders(results, rows):
            means = grouping.means(row.per_prefix(metric).mean(0))
            axes.plot(grouping.names, 100 * means, **_style(row))
    return figure


def _sweep(results: Results, key: str) -> Figure:
    rows = [results.rows[0], *(row for row in results.rows if row.entry.sweep == key)]
    if all(isinstance(row.settings.values[key], int | float) for row in rows):
        rows.sort(key=lambda row: row.settings.values[key])
    values = [setting_text(row.settings.values[key]) for row in rows]
    figure, panels = _panels(results, key, [])
    for metric, axes in panels.items():
        lows, highs = zip(*(results.interval(row, metric) for row in rows), strict=True)
        axes.plot(values, [100 * row.mean(metric) for row in rows], "o-")
        axes.vlines(values, [100 * low for low in lows], [100 * high for high in highs])
    return figure


def _panels(
    results: Results, across: str, rows: list[Row], part: str = "", style: Any = None
) -> tuple[Figure, dict[str, Any]]:
    """One panel per main metric, with a legend of `rows`."""
    shown = _contenders(results, rows)
    figure = Figure((9, max(3.4, 0.5 + 0.2 * len(shown))), layout="constrained")
    all_axes = figure.subplots(1, len(results.main_metrics), squeeze=False)[0]
    panels = dict(zip(results.main_metrics, all_axes, strict=True))
    for metric, axes in panels.items():
        axes.set(xlabel=across, ylabel=f"{part}{metric_title(metric)}, %")
    if shown:
        handles = [Line2D([], [], **(style or _style)(row)) for row in shown]
        figure.legend(handles, [row.label for row in shown], loc="outside right upper")
        _name_outsiders(figure, [row for row in rows if row not in shown])
    return figure, panels


def _log_across(axes: Any, base: int) -> None:
    axes.set_xscale("log", base=base)
    axes.xaxis.set_major_formatter(StrMethodFormatter("{x:g}"))
    axes.xaxis.set_minor_formatter(NullFormatter())


def _style(row: Row) -> dict[str, Any]:
    colour = _COLOURS[row.family % len(_COLOURS)]
    if row.reranked:
        return {"color": colour, "marker": "*", "markersize": 11, "linestyle": "--"}
    return {"color": colour, "marker": _MARKERS[row.family % len(_MARKERS)], "markersize": 5}


def _contenders(results: Results, rows: list[Row]) -> list[Row]:
    """A row far below the rest, such as Pop, would squeeze them into one point."""
    metric = results.main_metrics[0]
    means = [row.mean(metric) for row in results.rows]
    floor = min(means[0], median(means)) / 2  # so the first model is always drawn
    close = [row for row, mean in zip(results.rows, means, strict=True) if mean >= floor]
    return [row for row in rows if row in close] if len({r.family for r in close}) > 2 else rows


def _span_of_contenders(results: Results, metric: str) -> tuple[float, float]:
    ends = [end for r in _contenders(results, results.rows) for end in results.interval(r, metric)]
    ends += [paper.figures[metric] for paper in results.published if metric in paper.figures]
    margin = 0.05 * (max(ends) - min(ends)) + 1e-4
    return 100 * (min(ends) - margin), 100 * (max(ends) + margin)


def _name_outsiders(figure: Figure, outsiders: list[Row]) -> None:
    if labels := "; ".join(row.label for row in outsiders):
        figure.supxlabel(f"Off the scale: {labels}", fontsize=8, color="0.35")
