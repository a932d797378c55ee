"""The requests that held-out sessions would have made, frozen or live.

Row `i` is the prefix before the `i`-th of all the clicks that do not open a session.
"""

from dataclasses import replace

import numpy as np

from recbole_stchgat.data.ragged import Ints
from recbole_stchgat.data.sessions import Sessions
from recbole_stchgat.ranking.clicks import Clicks
from recbole_stchgat.ranking.index import (
    Snapshot,
    arrivals,
    extended_in_steps,
    latest_so_far,
    newest_after,
    tags_at,
)
from recbole_stchgat.ranking.requests import Requests


class FrozenReplay:
    """Every request sees `snapshot`, and nothing newer."""

    def __init__(self, sessions: Sessions, snapshot: Snapshot) -> None:
        self.sessions, self.snapshot = sessions, snapshot
        self.stops = np.flatnonzero(sessions.is_target)
        self.starts = sessions.offsets[sessions.clicks.owners[self.stops]]
        self.targets = sessions.items[self.stops]

    def __len__(self) -> int:
        return len(self.targets)

    def requests(self, rows: Ints | slice) -> Requests:
        return Requests.between(self.sessions, self.starts[rows], self.stops[rows], self.snapshot)


class LiveReplay(FrozenReplay):
    """A request is made at its last click's time, and sees all events from strictly before it.

    Without times, it sees the sessions before its own. It starts from `snapshot`, which is left as
    it is. Given the `past` sessions that `snapshot` was made from, any of their clicks that came
    after a request are hidden from it too.
    """

    def __init__(
        self, sessions: Sessions, snapshot: Snapshot, past: Sessions | None = None
    ) -> None:
        clicks = snapshot.clicks
        if past is None:
            base, log = replace(snapshot, clicks=Clicks.from_arrays(clicks.to_arrays())), sessions
        else:
            blank = Clicks.empty(clicks.window, clicks.tags.columns)
            base, log = Snapshot(blank, attributes=snapshot.attributes), past.followed_by(sessions)
        super().__init__(sessions, base)
        order, gaps = arrivals(log, base.clicks.window)
        items, times = log.items[order], log.times[order]
        past_clicks = len(items) - len(sessions.items)
        arrival = np.argsort(order)[past_clicks:]

        # These count the events of `log`.
        self.frozen_at = past_clicks - base.observed
        self.through_last_click = arrival[self.stops - 1] + 1
        self.visible = (
            np.searchsorted(latest_so_far(times), sessions.times[self.stops - 1])
            if sessions.has_times
            else arrival[self.starts]
        )
        self._newest = newest_after(base.newest, times)

        # Old clicks may be dropped only up to the first request. The rest go in as one step.
        early = self.visible.min(initial=past_clicks)
        clicks = extended_in_steps(
            base.clicks, items[:early], gaps[:early], tags_at(log.columns, order[:early])
        )
        self.snapshot = replace(
            base,
            clicks=clicks.extended(
                items[early:], gaps[early:], tags_at(log.columns, order[early:])
            ),
        )
        self._first_event = self.snapshot.clicks.count - len(items)

    def requests(self, rows: Ints | slice, visible: Ints | None = None) -> Requests:
        """`visible` replaces the number of events that each row sees."""
        visible = self.visible[rows] if visible is None else visible
        return replace(
            super().requests(rows),
            horizons=self._first_event + visible,
            newest=self._newest[visible],
            is_live=visible > self.frozen_at,
        )
