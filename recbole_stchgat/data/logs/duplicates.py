"""Rows that are in a log twice, as when two exports overlap."""

import numpy as np
import pandas as pd

from recbole_stchgat.data.logs.rows import Clicks
from recbole_stchgat.data.ragged import Ints, Mask
from recbole_stchgat.data.sessions import DAY

COARSE_SHARE = 0.2  # of the clicks that have the time of the one before
_COPY_ROWS, _COPY_OWNERS = 10, 3


def find_duplicates(clicks: Clicks) -> Mask:
    """`clicks` are sorted by owner and time.

    A duplicate has the owner, user, item, time, event and kept values of an earlier row. Where
    times are too coarse to tell clicks apart, as dates are, a visitor may really have repeated an
    item. There, only a whole stretch of repeated rows is a copy.
    """
    is_duplicate = np.zeros(len(clicks), bool)
    same_owner = clicks.owner[1:] == clicks.owner[:-1]
    is_tied = same_owner & ~(clicks.time[1:] > clicks.time[:-1])
    if not is_tied.any():
        return is_duplicate
    tied = np.flatnonzero(np.append(is_tied, False) | np.append(False, is_tied))
    keys = [np.append(0, ~is_tied).cumsum(), clicks.item, clicks.user, clicks.event]
    keys += clicks.kept.values()
    frame = pd.DataFrame({n: key[tied] for n, key in enumerate(keys) if key is not None})
    repeats = tied[frame.duplicated().to_numpy()]

    changes_item = same_owner & (clicks.item[1:] != clicks.item[:-1])
    is_coarse = (changes_item & is_tied).sum() > COARSE_SHARE * changes_item.sum()
    if is_coarse or not np.nan_to_num(clicks.time % DAY).any():
        repeats = _in_copied_stretches(repeats, clicks)
    is_duplicate[repeats] = True
    return is_duplicate


def _in_copied_stretches(repeats: Ints, clicks: Clicks) -> Ints:
    """Those repeats that stand in an unbroken run of them, over several sessions."""
    is_read = np.zeros(clicks.row.max() + 1, bool)
    is_read[clicks.row] = True
    repeats = repeats[np.argsort(clicks.row[repeats])]
    places = is_read.cumsum()[clicks.row[repeats]]  # rows that were left out break no run
    runs = (np.diff(places, prepend=-1) > 1).cumsum()
    owners = pd.Series(clicks.owner[repeats]).groupby(runs)
    is_copy = (owners.transform("size") >= _COPY_ROWS) & (
        owners.transform("nunique") >= _COPY_OWNERS
    )
    return repeats[is_copy.to_numpy(bool)]
