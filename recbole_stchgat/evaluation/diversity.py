"""RecBole's metrics of the lists as a whole, from how often each item is listed.

They equal its own, whose loops over every cell take minutes on a benchmark.
"""

import numpy as np

from recbole_stchgat.data.ragged import Ints
from recbole_stchgat.settings.run import EvaluationSettings


def diversity(lists: Ints, target_counts: Ints, settings: EvaluationSettings) -> dict[str, float]:
    """`lists` is [prefixes, depth], padded with 0. `target_counts` has each item's in training."""
    counts = np.pad(target_counts, (0, max(lists.max() + 1 - len(target_counts), 0)))
    size, tail = len(counts), _tail(counts, settings.tail_ratio)
    figures = dict[str, float]()
    for k in settings.topk:
        listed = np.bincount(lists[:, :k].ravel(), minlength=size)
        listed[0] = 0
        shares = listed / max(listed.sum(), 1)
        values = {
            "itemcoverage": np.count_nonzero(listed) / size,  # RecBole counts its padding too
            "giniindex": np.sort(shares) @ (2 * np.arange(1, size + 1) - size - 1) / size,
            "tailpercentage": shares[tail].sum(),
            "averagepopularity": shares @ counts,
        }
        figures |= {f"{name}@{k}": float(values[name]) for name in settings.list_metrics}
    return figures


def _tail(counts: Ints, ratio: float) -> Ints:
    """That share of the items that were ever a target or, above 1, those with so few targets."""
    rising = np.argsort(counts, kind="stable")[np.count_nonzero(counts == 0) :]
    return (
        rising[counts[rising] <= ratio] if ratio > 1 else rising[: max(int(ratio * len(rising)), 1)]
    )
