"""A search space, in the format of RecBole's params files."""

import ast
import math
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from recbole_stchgat.errors import UserError
from recbole_stchgat.settings.properties import PROPERTIES

_FORMS = {
    "choice": "[A, B, ...]",
    "uniform": "LOW,HIGH",
    "loguniform": "LOW,HIGH",
    "quniform": "LOW,HIGH,STEP",
}
_MAX_STEPS = 100_000
_WORDS = {"true": True, "false": False, "null": None}


@dataclass(frozen=True)
class Dimension:
    kind: str
    values: Sequence[Any]  # the choices, or else the numbers as hyperopt takes them

    def grid(self) -> list[Any] | None:
        """Every value that it can take, or None if it is continuous."""
        if self.kind == "choice":
            return list(self.values)
        if self.kind != "quniform":
            return None
        low, high, step = self.values
        return [tidy(n * step) for n in range(round(low / step), round(high / step) + 1)]

    def extremes(self) -> list[Any]:
        """The values whose validity shows that of all."""
        if (grid := self.grid()) is not None:
            return grid if self.kind == "choice" else [*grid[:2], grid[-1]]
        low, high = self.values
        inside = low + 1e-3 * (high - low), high - 1e-3 * (high - low)  # the ends are never drawn
        return [tidy(math.exp(end) if self.kind == "loguniform" else end) for end in inside]


def tidy(value: Any) -> Any:
    """A drawn value as a setting. hyperopt gives floats for whole numbers, and tuples for lists.

    >>> tidy(3.0), tidy(0.1 + 0.2), tidy((1, 2)), tidy(True)
    (3, 0.3, [1, 2], True)
    """
    if isinstance(value, float):
        return int(value) if value.is_integer() else float(f"{value:.6g}")
    return [tidy(part) for part in value] if isinstance(value, tuple | list) else value


def default_space(model: str, settings: Collection[str]) -> dict[str, Dimension]:
    own = PROPERTIES / f"{model}.hyper"
    space = read_space(
        own if own.parent == PROPERTIES and own.exists() else PROPERTIES / "any.hyper"
    )
    return {key: dimension for key, dimension in space.items() if key in settings}


def read_space(path: Path) -> dict[str, Dimension]:
    """RecBole's own reader passes choices to `eval`, and skips a line that it cannot read."""
    try:
        lines = path.read_text(encoding="utf-8-sig").splitlines()
    except (FileNotFoundError, IsADirectoryError, UnicodeError) as error:
        cause = getattr(error, "strerror", error)
        raise UserError(f"Cannot read the params file {path}: {cause}.") from error
    space: dict[str, Dimension] = {}
    for number, line in enumerate(lines, 1):
        if not (words := line.partition("#")[0].split()):
            continue
        try:
            if words[0] in space:
                raise ValueError(f"{words[0]} has a line already")
            space[words[0]] = _dimension(words[1:])
        except ValueError as error:
            raise UserError(f"Line {number} of {path}, '{line.strip()}': {error}.") from error
    if not space:
        raise UserError(f"{path} lists no setting. A line is, for example: eras choice [0, 6]")
    return space


def _dimension(words: Sequence[str]) -> Dimension:
    kind = words[0].lower() if words else ""
    if kind not in _FORMS:
        raise ValueError(f"write a setting, one of {', '.join(_FORMS)}, and its values")
    expected = ValueError(f"{kind} takes {_FORMS[kind]}")
    try:
        tree = ast.parse(" ".join(words[1:]).replace("~", "None"), mode="eval")
        values = ast.literal_eval(_BareWords().visit(tree))
    except (SyntaxError, ValueError, TypeError):
        raise expected from None
    if not isinstance(values, list | tuple) or not values:
        raise expected
    if kind == "choice":
        values = tidy(values)
        return Dimension(kind, [v for n, v in enumerate(values) if v not in values[:n]])
    is_numeric = all(isinstance(v, int | float) and math.isfinite(v) for v in values)
    if not is_numeric or len(values) != _FORMS[kind].count(",") + 1:
        raise expected
    low, high, *step = values
    if low >= high or (step and not 0 < (high - low) / _MAX_STEPS <= step[0]):
        raise ValueError(f"LOW must be below HIGH, with at most {_MAX_STEPS:,} STEPs between them")
    if kind == "loguniform" and (high > 20 or 0 < low < high < 1):
        raise ValueError("LOW and HIGH are natural logarithms: -7,-4 is about 0.001 to 0.02")
    return Dimension(kind, list(map(float, values)))


class _BareWords(ast.NodeTransformer):
    """Reads `true` and `adam` as YAML would, where Python would take them for variables."""

    def visit_Name(self, node: ast.Name) -> ast.Constant:
        return ast.Constant(_WORDS.get(node.id, node.id))
