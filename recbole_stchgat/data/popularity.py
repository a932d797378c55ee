"""Click counts that fade with age."""

import numpy as np

from recbole_stchgat.data.history import History
from recbole_stchgat.data.ragged import Floats


def session_ages(history: History) -> Floats:
    """Each session's age, as a share of the history: near 0 for the newest, 1 for the oldest."""
    return np.arange(len(history), 0, -1) / len(history)


def faded_counts(history: History, lifetime: float) -> Floats:
    """Each item's clicks, weighted by exp(-age / lifetime)."""
    weights = np.exp(-session_ages(history) / lifetime)[history.session_of_click]
    return np.bincount(history.sessions.items, weights, history.item_count).astype(float)
