"""A model's index of clicks on its way through an update, in which items get new numbers."""

from dataclasses import replace

import numpy as np

from recbole_stchgat.data.ragged import Ints
from recbole_stchgat.data.sessions import Sessions
from recbole_stchgat.ranking.index import ClickIndex, Snapshot
from recbole_stchgat.updating.overlap import observed_apart_from


def new_numbers(order: Ints) -> Ints:
    """For each old number, its place in `order`."""
    places = np.zeros(order.max() + 1, np.int64)
    places[order] = np.arange(len(order))
    return places


class Counts:
    """Observed events are set aside, since the `new` sessions may hold them."""

    def __init__(self, snapshot: Snapshot, new: Sessions, order: Ints) -> None:
        self.old, self.order = snapshot, order
        self.observed = observed_apart_from(new, snapshot).renumbered(new_numbers(order))

    def before_observing(self) -> Snapshot:
        """A fresh copy, which may be extended."""
        old = self.old
        clicks = replace(old.clicks, count=max(old.clicks.count - old.observed, 0))
        return Snapshot(clicks.renumbered(self.order), attributes=old.attributes.select(self.order))

    def index_after(self, new: Sessions) -> ClickIndex:
        """Observed events that are newer than the log stay marked, as a later log may hold them."""
        index, snapshot, newest = ClickIndex(), self.before_observing(), self.old.newest
        if len(self.observed) and not newest <= new.times.max():
            snapshot = snapshot.after(new).after(self.observed)
            index.snapshot = replace(snapshot, newest=newest, observed=len(self.observed.items))
        else:
            index.snapshot = replace(snapshot.after(self.observed), newest=np.nan).after(new)
        return index
