"""The figures of `train` and `evaluate`, as a table with its notes."""

from collections.abc import Iterator, Mapping
from typing import Any

from recbole_stchgat.evaluation.titles import metric_title, shown

Result = Mapping[str, Any]


def figures_table(result: Result, parts: Mapping[str, str]) -> str:
    """`parts` gives the label of each part, such as "test", that is to be shown."""
    from tabulate import tabulate

    rows = [row for part, label in parts.items() for row in _rows(result, part, label)]
    names = list(rows[0][1])
    lines = [
        [label, *(shown(name, figures[name]) if name in figures else None for name in names)]
        for label, figures in rows
    ]
    table = tabulate(lines, ["%", *map(metric_title, names)], "plain", floatfmt=".2f")
    return "\n".join([table, *_notes(result, has_live=any(result[f"{p}_live"] for p in parts))])


def unknown_targets(unknown: int, total: int) -> str:
    return f"{unknown:,} of {total:,} targets are items that the network has not learned."


def _rows(result: Result, part: str, label: str) -> Iterator[tuple[str, Mapping[str, float]]]:
    is_live = result[f"{part}_live"] is not None
    frozen = f"{label}, frozen" if is_live else label
    final = "re-ranked" if result["reranked"] else "network alone"
    final = "as served" if result["uses_rule"] else final
    keys = {
        f"{frozen}, network alone": f"{part}_network",
        f"{frozen}, {final}": part,
        f"{frozen}, best rule": f"{part}_rule",
        f"{frozen}, other system": f"{part}_other",
        f"{label}, live, {final}": f"{part}_live",
        f"{label}, live, best rule": f"{part}_rule_live",
    }
    yield from ((title, result[key]) for title, key in keys.items() if result.get(key))
    by_event, mode = result[f"{part}_by_event"] or {}, "live" if is_live else "frozen"
    for kind, figures in by_event.items() if len(by_event) > 1 else ():
        yield f"  of which {kind} ({figures['prefixes']:,})" + ", live" * is_live, figures[mode]


def _notes(result: Result, has_live: bool) -> Iterator[str]:
    if has_live:
        yield "Frozen sees no click after training. Live sees the clicks before each request."
    if result.get("inputs") and result["reranked"]:
        yield f"Besides ids, ranking reads: {', '.join(result['inputs'])}."
    if result["rule"]:
        yield f"The best rule on validation was '{result['rule']}'."
    if result["uses_rule"]:
        yield "The model did not beat it there, so the saved model recommends by that rule."
