"""Data sets that come as rows, each a prefix and its target, as the field's papers share them."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from recbole_stchgat.data.ragged import Ints, Ragged
from recbole_stchgat.data.sessions import Sessions
from recbole_stchgat.data.split import Split
from recbole_stchgat.data.tags import NO_ROW


def split_of_rows(train: Ragged, valid: Ragged | None, test: Ragged, names: Sequence[str]) -> Split:
    """Each row ends with its target, and item `i` is called `names[i]`."""
    parts = [sessions_of_rows(rows)[0] for rows in (train, valid, test) if rows is not None]
    columns = {name: kind for part in parts for name, kind in part.column_types.items()}
    first, *middle, last = (part.with_columns(columns) for part in parts)
    return Split.numbered(first, last, names, valid=next(iter(middle), None))


def sessions_of_rows(rows: Ragged) -> tuple[Sessions, Ints]:
    """Sessions whose targets are exactly these rows', and the session of each row.

    A row joins the session of one that has the same clicks and one more. A click that no row has
    as its target is marked in the column `NO_ROW`.

    >>> rows = Ragged.from_lengths(np.array([1, 2, 3, 4, 1, 2, 3, 5, 6]), np.array([4, 3, 2]))
    >>> sessions, owners = sessions_of_rows(rows)
    >>> sessions.clicks.tolist(), sessions.columns[NO_ROW].tolist(), owners.tolist()
    ([[1, 2, 3, 4], [5, 6]], [0, 1, 0, 0, 0, 0], [0, 0, 1])
    """
    longest = _next_rows(rows)
    while (longest[longest] != longest).any():
        longest = longest[longest]
    wholes, owners = np.unique(longest, return_inverse=True)
    clicks = rows.select(wholes)
    sessions = Sessions.untimed(clicks.values, clicks.lengths)
    no_row = sessions.is_target.astype(np.int64)
    no_row[clicks.offsets[owners] + rows.lengths - 1] = 0
    return Sessions(clicks, sessions.times, {NO_ROW: no_row} if no_row.any() else {}), owners


def _next_rows(rows: Ragged) -> Ints:
    """For each row, the one that adds a click to it, or else itself. No two have the same."""
    numbers = np.arange(len(rows))
    whole = rows.fingerprints()
    prefix = Ragged.ranges(rows.offsets[:-1], rows.offsets[1:] - 1).lookup(rows.values)
    without_target, following = prefix.fingerprints(), numbers.copy()

    # Files usually keep a session's rows together, with the longest either first or last.
    rising, falling = whole[:-1] == without_target[1:], whole[1:] == without_target[:-1]
    if rising.sum() > falling.sum():
        following[:-1] += rising
    else:
        following[1:] -= falling

    is_free = np.ones(len(rows), bool)
    is_free[following[following != numbers]] = False
    pairs = _in_line(whole, following == numbers).merge(
        _in_line(without_target, is_free), on=["key", "place"]
    )
    following[pairs["row_x"]] = pairs["row_y"]
    return following


def _in_line(keys: Ints, is_waiting: np.ndarray) -> pd.DataFrame:
    table = pd.DataFrame({"row": np.flatnonzero(is_waiting), "key": keys[is_waiting]})
    return table.assign(place=table.groupby("key").cumcount())
