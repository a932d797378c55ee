"""Keeping the best few of many items, inside compiled loops."""

import numpy as np

from recbole_stchgat.data.compiled import compiled
from recbole_stchgat.data.ragged import Floats, Ints, Mask


@compiled
def insert(best: Ints, merits: Floats, item: int, merit: float) -> None:
    """Put `item` into lists that are kept best first, in place of their last. Ties go behind."""
    place = len(best) - 1
    while place and merits[place - 1] < merit:
        best[place], merits[place] = best[place - 1], merits[place - 1]
        place -= 1
    best[place], merits[place] = item, merit


@compiled
def take_best(totals: Floats, met: Ints, best: Ints, merits: Floats) -> None:
    """Insert the items of `met`, which may repeat, by their `totals`, and reset those to zero."""
    for item in met:
        if totals[item] > merits[-1]:
            insert(best, merits, item, totals[item])
        totals[item] = 0


@compiled
def best_columns(scores: Floats, is_scored: Mask, count: int) -> Ints:
    """[rows, count]: the best columns but the first, padded with 0."""
    best = np.zeros((len(scores), count), np.int64)
    merits = np.zeros(count, np.float32)
    for row in range(len(scores)):
        if is_scored[row]:
            merits[:] = -np.inf
            for item in _contenders(scores[row, 1:], count) + 1:
                if scores[row, item] > merits[-1]:
                    insert(best[row], merits, item, scores[row, item])
    return best


@compiled
def _contenders(scores: Floats, count: int) -> Ints:
    """A few more places than `count`, rising, among which the best are.

    They reach the lowest of the best maxima of many groups, and maxima are cheap to find.
    """
    groups = min(6 * count, len(scores))
    maxima = np.full(groups, -np.inf, np.float32)
    for start in range(0, len(scores), groups):
        part = scores[start : start + groups]
        for group in range(len(part)):
            maxima[group] = part[group] if part[group] > maxima[group] else maxima[group]
    bar = np.partition(maxima, max(groups - count, 0))[max(groups - count, 0)]
    places, found = np.empty(len(scores), np.int64), 0
    for first in np.flatnonzero((maxima >= bar) & (maxima > -np.inf)):
        for place in range(first, len(scores), groups):
            if scores[place] >= bar:
                places[found] = place
                found += 1
    return np.sort(places[:found])
