"""What a ranking is made from: the sessions so far, and their view of the index."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from recbole_stchgat.data.attributes import Attributes
from recbole_stchgat.data.ragged import Floats, Ints, Mask
from recbole_stchgat.data.sessions import Sessions
from recbole_stchgat.data.tags import VISITOR
from recbole_stchgat.ranking.clicks import ITEM, Clicks
from recbole_stchgat.ranking.index import Snapshot

MAX_CLICKS = 50


@dataclass(frozen=True)
class Requests:
    """One row for each prefix, with its latest clicks, newest first."""

    items: Ints  # [rows, MAX_CLICKS], padded with 0
    times: Floats  # [rows, MAX_CLICKS], NaN where there is none
    clicks: Clicks
    horizons: Ints
    newest: Floats  # `Snapshot.newest` at each horizon
    is_live: Mask  # whether the horizon holds any event from after the training sessions
    tags: dict[str, Ints]  # those that the index has, each shaped as `items`
    attributes: Attributes

    @classmethod
    def after(cls, sessions: Sessions, snapshot: Snapshot) -> Self:
        """One row for each session, to predict the click that is yet to come."""
        return cls.between(sessions, sessions.offsets[:-1], sessions.offsets[1:], snapshot)

    @classmethod
    def between(cls, sessions: Sessions, starts: Ints, stops: Ints, snapshot: Snapshot) -> Self:
        """Row `i` holds the clicks from flat index `starts[i]` to just before `stops[i]`."""
        places = stops[:, None] - 1 - np.arange(MAX_CLICKS)
        filled = places >= starts[:, None]
        items, times = np.zeros(places.shape, np.int64), np.full(places.shape, np.nan)
        places = places[filled]
        items[filled], times[filled] = sessions.items[places], sessions.times[places]
        tags = {name: np.zeros_like(items) for name in snapshot.clicks.tags.columns}
        for name in tags.keys() & sessions.columns.keys():
            tags[name][filled] = sessions.columns[name][places]
        view = snapshot.clicks.count, snapshot.newest, snapshot.observed > 0
        horizons, newest, is_live = (np.full(len(stops), fact) for fact in view)
        return cls(
            items, times, snapshot.clicks, horizons, newest, is_live, tags, snapshot.attributes
        )

    def __len__(self) -> int:
        return len(self.items)

    @property
    def ages(self) -> Floats:
        """The seconds for which the counts had stood still at the last click; NaN if not known."""
        return np.maximum(self.times[:, 0] - self.newest, 0)

    @cached_property
    def visitor_clicks(self) -> Ints:
        """[rows, MAX_CLICKS]: the visitor's latest clicks in the index, padded with -1."""
        return self.clicks.tags.clicks_of(
            self.tags[VISITOR][:, 0].copy(), self.horizons, MAX_CLICKS
        )

    @cached_property
    def visitor_items(self) -> Ints:
        """Their items, with 0 for those of the session itself, which the index may have seen."""
        clicks = self.visitor_clicks
        items = np.where(clicks >= 0, self.clicks.links[clicks, ITEM], 0)
        return items * ~(items[:, :, None] == self.items[:, None]).any(2)

    def without_tags(self, rows: Mask) -> Self:
        return replace(self, tags={name: tags * ~rows[:, None] for name, tags in self.tags.items()})

    def oldest_first(self, limit: int) -> Ints:
        """[rows, at most `limit`]: the latest clicks, padded at the end with 0."""
        items = self.items[:, :limit]
        places = np.count_nonzero(items, axis=1, keepdims=True) - 1 - np.arange(items.shape[1])
        return np.take_along_axis(items, places, 1) * (places >= 0)

    def without_times(self, rows: Mask) -> Self:
        return replace(self, times=np.where(rows[:, None], np.nan, self.times))
