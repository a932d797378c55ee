"""Confidence intervals and paired tests, from resampling whole sessions and seeds.

A session's prefixes succeed and fail together, so resampling single prefixes would make the
intervals too narrow. Leaving out the seeds would call a lucky seed significant.
"""

from collections.abc import Sequence

import numpy as np

from recbole_stchgat.data.ragged import Floats, Ints

RESAMPLES = 2000
_WEIGHTS_AT_ONCE = 4_000_000


def session_sums(values: Floats, sessions: Ints) -> Floats:
    """[..., prefixes] to [..., sessions]. A session's prefixes are consecutive."""
    return np.add.reduceat(values, np.flatnonzero(np.diff(sessions, prepend=-1)), axis=-1)


def resample(sums: Sequence[Floats], sizes: Floats, families: Sequence[int]) -> list[Floats]:
    """For each of `sums` [seeds, metrics, sessions], its means [metrics, RESAMPLES].

    All get the same draws of sessions, whose numbers of prefixes are `sizes`. Those of one family
    come from the same runs, and get the same draws of seeds too.
    """
    rng, count = np.random.default_rng(0), len(sizes)
    stacked, blocks = np.concatenate(sums), []
    for block in np.array_split(np.arange(RESAMPLES), 1 + RESAMPLES * count // _WEIGHTS_AT_ONCE):
        weights = np.empty((len(block), count))
        for row in weights:
            row[:] = np.bincount(rng.integers(count, size=count), minlength=count)
        blocks.append(np.tensordot(stacked, weights, (2, 1)) / (weights @ sizes))
    per_seed = np.split(np.concatenate(blocks, 2), np.cumsum([len(part) for part in sums])[:-1])

    means = []
    for part, family in zip(per_seed, families, strict=True):
        picks = np.random.default_rng([1, family]).integers(
            len(part), size=(len(part), 1, RESAMPLES)
        )
        means.append(np.take_along_axis(part, picks, 0).mean(0))
    return means


def interval(draws: Floats) -> tuple[float, float]:
    """The central 95%."""
    low, high = np.percentile(draws, [2.5, 97.5])
    return float(low), float(high)


def p_value(differences: Floats) -> float:
    """Two-sided: twice the share of resamples on the rarer side of zero."""
    rarer = min((differences <= 1e-12).sum(), (differences >= -1e-12).sum())
    return min(1.0, float(2 * (rarer + 1) / (len(differences) + 1)))
