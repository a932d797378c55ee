"""Options that several commands have in common."""

import math
import re
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from collections.abc import Callable
from pathlib import Path
from typing import Any

from recbole_stchgat.errors import UserError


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


def declare_exact(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--exact", action="store_true", help="score every item, even if there are over 200,000"
    )


def assignment(text: str) -> tuple[str, str]:
    name, equals, value = text.partition("=")
    if not (name and equals) or name[-1] in "!<>~" or value.startswith("="):
        raise ArgumentTypeError(f"must be NAME=VALUE, with no other operator, not '{text}'")
    return name, value


def declare_filters(parser: ArgumentParser, of_a_session: bool = True) -> None:
    add = parser.add_argument_group("filters").add_argument
    if of_a_session:
        add("--exclude-clicked", action="store_true", help="leave out the session's own items")
    declare_id_filters(add)
    add(
        "--where",
        type=assignment,
        nargs="+",
        action="extend",
        default=[],
        metavar="NAME=VALUE",
        help="list only items with these attributes, such as 'brand=a|b' price=10..50",
    )


def declare_id_filters(add: Callable[..., Any]) -> None:
    add("--allow", type=Path, metavar="FILE", help="list only these ids, one per line")
    add("--deny", type=Path, metavar="FILE", help="never list these ids, one per line")


def filters(options: Namespace) -> dict[str, Any]:
    if len(dict(options.where)) < len(options.where):
        raise UserError("--where names an attribute twice. For either of two values, write 'a|b'.")
    given = {n: vars(options)[n] for n in ("exclude_clicked", "allow", "deny") if n in options}
    return given | {"where": {name: _condition(value) for name, value in options.where}}


def _condition(text: str) -> Any:
    if ends := re.fullmatch(r"(-?\d+(?:\.\d+)?)?\.\.(-?\d+(?:\.\d+)?)?", text):
        return slice(*ends.groups())
    return set(text.split("|")) if "|" in text else text
