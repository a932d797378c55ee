"""Options that several commands have in common."""

import math
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from pathlib import Path
from typing import Any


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


def declare_filters(parser: ArgumentParser) -> None:
    add = parser.add_argument_group("filters").add_argument
    add("--exclude-clicked", action="store_true", help="leave out the session's own items")
    add("--allow", type=Path, metavar="FILE", help="recommend only these ids, one per line")
    add("--deny", type=Path, metavar="FILE", help="never recommend these ids, one per line")


def filters(options: Namespace) -> dict[str, Any]:
    return {name: vars(options)[name] for name in ("exclude_clicked", "allow", "deny")}
