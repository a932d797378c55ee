"""Sessions that can be read as they stood at any moment, finished or not."""

from functools import cached_property

import numpy as np

from recbole_stchgat.data.ragged import Floats, Ints, Ragged


class Timeline:
    """`arrivals` numbers the clicks of `sessions` in the order in which they came.

    A reader with a *limit* sees the clicks whose number is lower. `days` is the age of each click,
    if that is known.
    """

    def __init__(
        self, sessions: Ragged, arrivals: Ints, item_count: int, days: Floats | None = None
    ) -> None:
        self.sessions, self.arrivals = sessions, arrivals
        self.item_count, self.days = item_count, days
        self.owners = sessions.owners

    @cached_property
    def postings(self) -> Ragged:
        """Each item's clicks, in the order of their arrival."""
        order = np.argsort(self.arrivals, kind="stable")
        in_order = Ragged(self.sessions.values[order], self.sessions.offsets)
        return in_order.places(self.item_count).lookup(order)

    @cached_property
    def _repeats(self) -> tuple[Ints, Ints]:
        """The clicks whose item comes again in their session, and the clicks with which it does."""
        items, clicks = self.sessions.values, self.sessions.places(self.item_count).values
        first, then = clicks[:-1], clicks[1:]
        is_repeat = (items[first] == items[then]) & (self.owners[first] == self.owners[then])
        return first[is_repeat], then[is_repeat]

    @cached_property
    def replaced_at(self) -> Ints:
        """For each click, the arrival of its session's next click on the same item, if any."""
        replaced_at = np.full(len(self.arrivals), np.iinfo(np.int64).max)
        first, then = self._repeats
        replaced_at[first] = self.arrivals[then]
        return replaced_at

    @property
    def distinct_so_far(self) -> Ints:
        """For each click, the number of items in its session up to it."""
        is_new = np.ones(len(self.arrivals), np.int64)
        is_new[self._repeats[1]] = 0
        totals = is_new.cumsum()
        return totals - totals[self.sessions.offsets[self.owners]] + 1
