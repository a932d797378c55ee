"""Generated sessions with a realistic skew. They show how cost grows, not accuracy."""

import numpy as np

from recbole_stchgat.data.sessions import Sessions
from recbole_stchgat.data.split import Split


def generated_sessions(prefixes: int, items: int, seed: int = 0) -> Sessions:
    """Lengths and repeats are about Diginetica's. Popularity follows a power law, and every item
    occurs."""
    rng = np.random.default_rng(seed)
    lengths = 1 + rng.geometric(1 / 3.85, int(prefixes / 3.85))
    count = lengths.sum()
    popularity = (np.arange(items) + 50.0) ** -0.8
    clicks = rng.permutation(items)[rng.choice(items, count, p=popularity / popularity.sum())]
    repeats = np.flatnonzero(rng.random(count) < 0.2)
    clicks[repeats] = clicks[repeats - 1]
    clicks[rng.choice(count, min(items, count), replace=False)] = np.arange(min(items, count))
    return Sessions.untimed(clicks, lengths)


def as_split(train: Sessions) -> Split:
    names = [str(item) for item in range(train.items.max() + 1)]
    return Split.numbered(train, train.between(0, 300), names)
