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
        if not is_scored[row]:
            continue
        merits[:] = -np.inf
        bar = merits[-1]
        for item in range(1, scores.shape[1]):
            if scores[row, item] > bar:
                insert(best[row], merits, item, scores[row, item])
                bar = merits[-1]
    return best
