"""Options and output that several commands have in common."""

import math
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from collections.abc import Mapping
from dataclasses import fields
from pathlib import Path

from recbole_stchgat.data.logs.options import LogOptions
from recbole_stchgat.markup import metric_title


def count(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise ArgumentTypeError(f"must be a whole number, 1 or more, not '{text}'")
    return int(text)


def positive(text: str) -> float:
    if not 0 < float(text) < math.inf:
        raise ArgumentTypeError(f"must be a number above 0, not '{text}'")
    return float(text)


def declare_model(parser: ArgumentParser) -> None:
    parser.add_argument(
        "folder", type=Path, metavar="DIR", help="the output folder of `stchgat train`"
    )
    parser.add_argument("--model", metavar="PATH", help="its class, if that is one of your own")


def declare_log_options(parser: ArgumentParser) -> None:
    add = parser.add_argument_group("reading a log").add_argument
    add("--session-column", metavar="C", help="needed only if its name is unusual or ambiguous")
    add("--user-column", metavar="C", help="cut this column's clicks into sessions by idle time")
    add("--item-column", metavar="C")
    add("--time-column", metavar="C", help="one column, or DATE+TIME for two")
    add(
        "--time-format",
        metavar="F",
        help="s, ms, us, ns, days, or a pattern such as '%%d/%%m/%%Y %%H:%%M'",
    )
    add("--header", metavar="A,B,C", help="the column names of a file that has none")
    add("--encoding", default=LogOptions.encoding, help="of a text file (default: %(default)s)")
    add(
        "--session-gap-minutes",
        type=positive,
        default=LogOptions.session_gap_minutes,
        metavar="N",
        help="the idle time that ends a user's session (default: %(default)s)",
    )
    add("--skip-bad-rows", action="store_true", help="count unreadable rows instead of stopping")


def log_options(options: Namespace) -> LogOptions:
    return LogOptions(**{field.name: getattr(options, field.name) for field in fields(LogOptions)})


def metrics_table(rows: Mapping[str, Mapping[str, float]]) -> str:
    """One line of percentages per row."""
    names, width = list(next(iter(rows.values()))), max(map(len, rows))
    titles = map(metric_title, names)
    lines = [f"{'%':{width}}" + "".join(f"  {title:>8}" for title in titles)]
    for label, metrics in rows.items():
        cells = (f"  {100 * metrics[name]:>{max(8, len(name))}.2f}" for name in names)
        lines.append(f"{label:{width}}{''.join(cells)}")
    return "\n".join(lines)


def unknown_targets(unknown: int, total: int) -> str:
    return f"{unknown:,} of {total:,} targets are unknown to the model and count as misses."


def both_results(
    label: str, final: Mapping[str, float], network: Mapping[str, float], reranked: bool
) -> dict[str, Mapping[str, float]]:
    rows = {f"{label}, network alone": network}
    return rows | {f"{label}, re-ranked": final} if reranked else rows
