"""The past sessions that a prediction may consult, indexed by item."""

from functools import cached_property

import numpy as np

from recbole_stchgat.data.compiled import compiled
from recbole_stchgat.data.ragged import Floats, Ints, Ragged
from recbole_stchgat.data.sessions import HOUR, Sessions


class History:
    """Past sessions, cut down to the items below `item_count`.

    A prefix's *horizon* is the number of leading sessions that it may see: those that had ended
    when its own session began. That one number keeps out the own session and all later ones.
    """

    def __init__(self, sessions: Sessions, item_count: int) -> None:
        self.source = sessions = sessions.with_columns({})
        self.sessions = sessions.where(sessions.items < item_count)
        self.item_count = item_count
        # A user's own validation sessions follow all of training, even if some ended earlier.
        self.ends = np.maximum.accumulate(sessions.ends) if sessions.has_times else None

    def __len__(self) -> int:
        return len(self.sessions)

    def with_rough_times(self) -> "History":
        """As it is saved: each click has only the hour by which its session had ended.

        Rounding up can hide a session for a while, but never shows one too early.
        """
        if self.ends is None:
            return self
        ends = np.minimum(np.ceil(self.ends / HOUR) * HOUR, self.ends[-1])
        clicks = self.source.clicks
        return History(Sessions(clicks, ends.repeat(clicks.lengths)), self.item_count)

    def horizons(self, starts: Floats) -> Ints:
        """The horizons of sessions that began at `starts`. Without times, all is in the past."""
        if self.ends is None:
            return np.full(len(starts), len(self))
        return np.searchsorted(self.ends, starts)  # NaN sorts last

    @cached_property
    def session_of_click(self) -> Ints:
        return self.sessions.clicks.owners

    @cached_property
    def postings(self) -> Ragged:
        """For each item, its last click in each session that holds it, oldest first."""
        places = self.sessions.clicks.places(self.item_count)
        session = self.session_of_click[places.values]
        item = self.sessions.items[places.values]
        is_last = np.ones(len(item), bool)
        is_last[:-1] = (session[1:] != session[:-1]) | (item[1:] != item[:-1])
        return places.where(is_last)

    def latest_clicks(self, items: Ints, horizons: Ints, count: int) -> Ints:
        """[items, count]: each item's click in the latest sessions within its horizon.

        The newest comes first, and -1 fills the row where there are fewer.
        """
        limits = self.sessions.offsets[horizons]
        return _latest(self.postings.values, self.postings.offsets, items, limits, count)

    def latest_items(self, sessions: Ints, limit: int) -> Ragged:
        """The distinct items among the last `limit` clicks of each of `sessions`."""
        stops = self.sessions.offsets[sessions + 1]
        starts = np.maximum(self.sessions.offsets[sessions], stops - limit)
        return Ragged.ranges(starts, stops).lookup(self.sessions.items).distinct()[0]


@compiled
def _latest(clicks: Ints, offsets: Ints, items: Ints, limits: Ints, count: int) -> Ints:
    found = np.full((len(items), count), -1, np.int64)
    for row, item in enumerate(items):
        low, high = offsets[item], offsets[item + 1]
        while low < high:
            middle = (low + high) // 2
            if clicks[middle] < limits[row]:
                low = middle + 1
            else:
                high = middle
        for rank in range(min(count, low - offsets[item])):
            found[row, rank] = clicks[low - 1 - rank]
    return found
