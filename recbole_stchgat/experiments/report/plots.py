"""The report's plots. A colour is an entry; a star or a dashed line is its re-ranked result."""

import textwrap
from collections.abc import Callable, Iterator
from statistics import median
from typing import Any

from matplotlib import colormaps
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, NullFormatter, StrMethodFormatter

from recbole_stchgat.evaluation.titles import metric_title
from recbole_stchgat.experiments.report.groups import Grouping
from recbole_stchgat.experiments.report.page import Plot
from recbole_stchgat.experiments.report.results import Results
from recbole_stchgat.experiments.report.rows import Row
from recbole_stchgat.settings.text import setting_text

_PALETTE: Any = colormaps["tab10"]
_COLOURS = _PALETTE.colors  # names are written in them, so none is pale
_MARKERS = "osD^v<>PX"
_LEVEL = {"linestyle": ":", "marker": ""}
_TRAINING = {"ours": "our recipe", "partly ours": "part of our recipe", "stock": "stock"}
Line = tuple[Any, Any]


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
    labels = [_name(row) for row in results.rows]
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
    height = len(results.main_metrics) * max(2.6, 0.7 + 0.19 * len(shown))
    figure = Figure((9, height), layout="constrained")
    panels = figure.subplots(len(results.main_metrics), sharex=True, squeeze=False)[:, 0]
    seconds = {row: max(row.training_seconds, 0.1) for row in points}
    low, high = min(seconds.values()) / 1.5, max(seconds.values()) * 1.5
    for axes, metric in zip(panels, results.main_metrics, strict=True):
        places = {row: (seconds.get(row, high), 100 * row.mean(metric)) for row in shown}
        for row, (across, up) in places.items():
            if row in points:
                axes.plot(across, up, **_style(row))
            else:
                axes.axhline(up, **_style(row) | _LEVEL)
        _log_across(axes, base=10)
        axes.set(xlim=(low, high), ylabel=f"{metric_title(metric)}, %")
        axes.xaxis.set_major_locator(LogLocator(subs=(1, 3) if high > 20 * low else (1, 2, 5)))
        _name_points(axes, places)
    panels[-1].set_xlabel("training time, s (log scale)")
    _name_outsiders(figure, [row for row in rows if row not in shown])
    return figure


def _name_points(axes: Any, places: dict[Row, tuple[float, float]]) -> None:
    """The names stand in a column, in the order of the points' heights, so that none overlap."""
    for number, row in enumerate(sorted(places, key=lambda row: places[row][1])):
        line = {"arrowstyle": "-", "color": "0.8", "linewidth": 0.6, "relpos": (0, 0.5)}
        at, colour = (1.06, (number + 0.5) / len(places)), _style(row)["color"]
        axes.annotate("", places[row], at, textcoords="axes fraction", arrowprops=line, zorder=1)
        axes.text(*at, f" {_name(row)}", transform=axes.transAxes, color=colour, va="center")


def _learning(results: Results, rows: list[Row]) -> Figure:
    def curve(row: Row, metric: str) -> Line:
        epochs = dict(enumerate(row.runs[0].result["curve"], 1))
        validated = [number for number, epoch in epochs.items() if "valid" in epoch]
        return validated, [100 * epochs[number]["valid"][metric] for number in validated]

    figure = _small_multiples(results, rows, curve, "epoch (log scale)")
    longest = max(len(row.runs[0].result["curve"]) for row in rows)
    for axes in figure.axes:
        _log_across(axes, base=2)  # or one long run would squeeze the short ones
        axes.set_xticks([2**power for power in range(longest.bit_length())])
    return figure


def _breakdown(results: Results, rows: list[Row], grouping: Grouping) -> Figure:
    def means(row: Row, metric: str) -> Line:
        return grouping.names, 100 * grouping.means(row.per_prefix(metric).mean(0))

    return _small_multiples(results, rows, means, grouping.title.lower())


def _small_multiples(
    results: Results, rows: list[Row], line: Callable[[Row, str], Line], across: str
) -> Figure:
    """A panel for each entry, over all the others in grey. The tables have the other metrics."""
    metric, shown = results.main_metrics[0], _contenders(results, rows) or rows
    lines = {row: line(row, metric) for row in shown}
    families = list(dict.fromkeys(row.family for row in shown))
    width = min(len(families), 4 - (len(families) in (5, 6, 9)))
    height = -(-len(families) // width)
    figure = Figure((9, 0.9 + 1.9 * height), layout="constrained")
    for number, family in enumerate(families):
        axes, own = (
            figure.add_subplot(height, width, number + 1),
            [r for r in shown if r.family == family],
        )
        axes.plot(*(part for points in lines.values() for part in points), color="0.85")
        for row in own:
            axes.plot(*lines[row], **_style(row))
        title = _name(own[0]) + "; stars: re-ranked" * (len(own) > 1)
        axes.set_title(textwrap.fill(title, 120 // width), fontsize=8)
        axes.tick_params(labelsize=7)
    figure.supylabel(f"{metric_title(metric)}, %", fontsize=9)
    _name_outsiders(figure, [row for row in rows if row not in shown], f"{across}. ")
    return figure


def _sweep(results: Results, key: str) -> Figure:
    rows = [results.rows[0], *(row for row in results.rows if row.entry.sweep == key)]
    if all(isinstance(row.settings.values[key], int | float) for row in rows):
        rows.sort(key=lambda row: row.settings.values[key])
    values = [setting_text(row.settings.values[key]) for row in rows]
    figure = Figure((9, 3.4), layout="constrained")
    panels = figure.subplots(1, len(results.main_metrics), squeeze=False)[0]
    for axes, metric in zip(panels, results.main_metrics, strict=True):
        lows, highs = zip(*(results.interval(row, metric) for row in rows), strict=True)
        axes.plot(values, [100 * row.mean(metric) for row in rows], "o-")
        axes.vlines(values, [100 * low for low in lows], [100 * high for high in highs])
        axes.set(xlabel=key, ylabel=f"{metric_title(metric)}, %")
    return figure


def _name(row: Row) -> str:
    """It says how the row was trained, unless its label does."""
    is_said = not row.is_trained or "+recipe" in row.label
    return row.label if is_said else f"{row.label} [{_TRAINING[row.recipe]}]"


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


def _name_outsiders(figure: Figure, outsiders: list[Row], before: str = "") -> None:
    labels = "; ".join(row.label for row in outsiders)
    if text := (before + f"Off the scale: {labels}" * bool(labels)).removesuffix(". "):
        figure.supxlabel(text, fontsize=9)
