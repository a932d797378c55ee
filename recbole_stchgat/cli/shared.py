"""Options and output that several commands have in common."""

import math
from argparse import ArgumentParser, ArgumentTypeError
from collections.abc import Mapping
from pathlib import Path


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
        "folder",
        type=Path,
        metavar="DIR",
        help="the output folder of `stchgat train`, or a saved model",
    )
    parser.add_argument("--model", metavar="PATH", help="its class, if that is one of your own")


def unknown_targets(unknown: int, total: int) -> str:
    return f"{unknown:,} of {total:,} targets are unknown to the model and count as misses."


def both_results(
    label: str, final: Mapping[str, float], network: Mapping[str, float], reranked: bool
) -> dict[str, Mapping[str, float]]:
    rows = {f"{label}, network alone": network}
    return rows | {f"{label}, re-ranked": final} if reranked else rows
