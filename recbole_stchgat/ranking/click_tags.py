"""The event types, context and visitors of the clicks in the index."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Self

import numpy as np

from recbole_stchgat.data.compiled import compiled
from recbole_stchgat.data.ragged import Floats, Ints
from recbole_stchgat.data.tags import VISITOR

_BUCKETS = 1 << 18


@dataclass(frozen=True)
class ClickTags:
    """Like `Clicks`, it has room for more, and is written only beyond what its readers see.

    The clicks whose visitors fall into one bucket are chained, the latest first.
    """

    columns: Mapping[str, Ints]
    earlier: Ints
    latest: Ints

    @classmethod
    def with_room(cls, names: Iterable[str], room: int) -> Self:
        columns = {name: np.zeros(room, np.int64) for name in sorted(names)}
        has_visitors = VISITOR in columns
        return cls(
            columns, np.empty(room * has_visitors, np.int64), np.full(_BUCKETS * has_visitors, -1)
        )

    def write(self, start: int, count: int, tags: Mapping[str, Ints]) -> None:
        for name, column in self.columns.items():
            column[start : start + count] = tags.get(name, 0)
        if VISITOR in self.columns:
            _chain(self.columns[VISITOR], self.earlier, self.latest, start, start + count)

    def forget(self, visitor: int) -> int:
        """Make a visitor's clicks anonymous, and return their number."""
        column = self.columns.get(VISITOR, np.zeros(0, np.int64))
        clicks = np.flatnonzero(column == visitor)
        column[clicks] = 0
        return len(clicks)

    def clicks_of(self, visitors: Ints, horizons: Ints, count: int) -> Ints:
        """[rows, count]: each visitor's latest clicks within the horizon, padded with -1."""
        return _clicks_of(
            self.columns[VISITOR], self.earlier, self.latest, visitors, horizons, count
        )

    def tallies(
        self, name: str, values: Ints, items: Ints, view: tuple[Ints, int], candidates: Ints
    ) -> tuple[Floats, Floats, Floats]:
        """Among so many clicks before each horizon: the candidates' clicks with the row's value,
        their clicks with any value, and the share of all the clicks that have the row's."""
        return _tallies(self.columns[name], values, items, *view, candidates)


@compiled
def _chain(visitors: Ints, earlier: Ints, latest: Ints, start: int, stop: int) -> None:
    for click in range(start, stop):
        if visitors[click]:
            bucket = visitors[click] % len(latest)
            earlier[click] = latest[bucket]
            latest[bucket] = click


@compiled
def _clicks_of(
    column: Ints, earlier: Ints, latest: Ints, visitors: Ints, horizons: Ints, count: int
) -> Ints:
    clicks = np.full((len(visitors), count), -1)
    for row, visitor in enumerate(visitors):
        click, found = latest[visitor % len(latest)] if visitor else -1, 0
        while click >= 0 and found < count:
            if click < horizons[row] and column[click] == visitor:
                clicks[row, found] = click
                found += 1
            click = earlier[click]
    return clicks


@compiled
def _tallies(
    column: Ints, values: Ints, items: Ints, horizons: Ints, reach: int, candidates: Ints
) -> tuple[Floats, Floats, Floats]:
    rows, width = candidates.shape
    # The first column collects the clicks on all other items.
    alike, total = np.zeros((rows, width + 1), np.float32), np.zeros((rows, width + 1), np.float32)
    column_of = np.zeros(candidates.max() + 2, np.int16)
    for row in range(rows):
        if values[row]:
            for place in range(width):
                column_of[candidates[row, place]] = place + 1
            for click in range(max(horizons[row] - reach, 0), horizons[row]):
                place = column_of[min(items[click], len(column_of) - 1)]
                alike[row, place] += column[click] == values[row]
                total[row, place] += column[click] != 0
            for place in range(width):
                column_of[candidates[row, place]] = 0
    return alike[:, 1:], total[:, 1:], alike.sum(1) / np.maximum(total.sum(1), 1)
