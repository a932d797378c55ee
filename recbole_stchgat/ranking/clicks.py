"""An append-only table of clicks, which can be read as it stood at any earlier moment.

Clicks are numbered in the order of their arrival, and a *horizon* is the number of them that a
request may see. Counts fade with the clicks that have arrived since, not with the time that has
passed. So the same lifetimes suit a busy site, a quiet one and a log without times, a pause of
years fades nothing, and no click's time has to be stored.
"""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from types import MappingProxyType
from typing import Any, Self

import numpy as np
import pandas as pd

from recbole_stchgat.data.compiled import compiled
from recbole_stchgat.data.ragged import Floats, Ints, Ragged
from recbole_stchgat.data.tags import MARK
from recbole_stchgat.data.timeline import Timeline
from recbole_stchgat.ranking.click_tags import ClickTags

Tags = Mapping[str, Ints]  # columns with a value for each click
NO_TAGS: Tags = MappingProxyType({})

# A click's weight falls by e over this many later clicks. Every click adds to the first kind of
# count. The second leaves out those that open a session, which no recommendation led to.
LIFETIMES = (300, 1500, 6000, 25_000, 100_000, 400_000, 3_000_000)
ONWARD_LIFETIMES = (1500, 25_000, 400_000)
_RATES = 1 / np.array(LIFETIMES + ONWARD_LIFETIMES)

# The columns of `links`. BEFORE and AFTER are the neighbours in the session, and EARLIER is the
# item's previous click. SKIP leads SPAN such steps back at once.
ITEM, BEFORE, AFTER, EARLIER, _SKIP, _SPAN = range(6)
# No click. Any other negative number is a click that has been dropped from the table.
NONE = -(1 << 62)


@dataclass(frozen=True)
class Clicks:
    """The first `count` rows of arrays that have room for more.

    `extended` writes only what lies beyond `count`, and links to it, which readers pass over. So
    an instance never changes for its readers, and they need no lock.
    """

    window: int  # co-visits are read from this many clicks before a horizon
    count: int
    links: Ints  # [room, 6]
    counts: Floats  # [room, lifetimes]: the faded counts of each click's item, just after it
    first: Ints  # [items]: the item's first click
    latest: Ints  # [items]
    dropped_counts: Floats  # [items, lifetimes]: `counts` of the item's last dropped click
    _pending: Ints  # the writer's own `latest`, which may lead to rows that are half written
    tags: ClickTags

    @classmethod
    def empty(cls, window: int, tags: Iterable[str] = ()) -> Self:
        no_items, no_counts = np.empty(0, np.int64), np.empty((0, len(_RATES)), np.float32)
        links = np.empty((0, 6), np.int64)
        return cls(
            window,
            0,
            links,
            no_counts,
            no_items,
            no_items,
            no_counts,
            no_items,
            ClickTags.with_room(tags, 0),
        )

    def extended(self, items: Ints, gaps: Ints, tags: Tags = NO_TAGS) -> Self:
        """With more clicks. Each came `gaps` clicks after its session's previous one, or 0.

        Only the newest instance may be extended. Clicks that have left the window are dropped
        when room runs out, so horizons are best counted back from `count`.
        """
        clicks, item_count = self, int(items.max(initial=0)) + 1
        if self.count + len(items) > len(self.links) or item_count > len(self.latest):
            clicks = self.from_arrays(self.to_arrays(), len(items), item_count)
        return clicks._written(items, gaps, tags)

    def _written(self, items: Ints, gaps: Ints, tags: Tags) -> Self:
        self.tags.write(self.count, len(items), tags)
        tables = self.links, self.counts, self.dropped_counts, self.first, self._pending
        _write(*tables, self.count, items.astype(np.int64), gaps.astype(np.int64))
        self.latest[items] = self._pending[items]
        return replace(self, count=self.count + len(items))

    def holds(self, item: int) -> bool:
        return item < len(self.first) and NONE != self.first[item] < self.count

    def item_count(self, horizon: int) -> int:
        """One more than the highest item that has been clicked within the horizon."""
        is_clicked = (self.first != NONE) & (self.first < horizon)
        return int(np.flatnonzero(is_clicked).max(initial=0)) + 1

    def of_items(self, items: Ints, horizons: Ints) -> tuple[Floats, Ints, Ints]:
        """What each row's horizon shows of its `items`, which are [rows, columns].

        These are their faded counts, [lifetimes, rows, columns], and the number of clicks since
        their first and their latest click, which is 0 for an item without any.
        """
        tables = self.links, self.counts, self.dropped_counts, self.first, self.latest
        counts, since_first, since_latest = _read(*tables, items, horizons)
        fading = since_latest.astype(np.float32) * -_RATES.astype(np.float32)[:, None, None]
        # The floor keeps clear of subnormal numbers, which are slow.
        return counts * np.exp(np.maximum(fading, -30)), since_first, since_latest

    @cached_property
    def timeline(self) -> Timeline:
        """The same clicks, grouped by session. Making it takes time in proportion to them."""
        owners = _session_numbers(self.links[: self.count, BEFORE])
        places = Ragged.uniform(owners[None]).places(owners.max(initial=-1) + 1)
        return Timeline(
            places.lookup(self.links[:, ITEM]), places.values, self.item_count(self.count)
        )

    def to_arrays(self) -> dict[str, Any]:
        """The clicks in the window, and each item's counts from before it."""
        start = max(self.count - self.window, 0)
        kept = self.links[start : self.count]
        items = np.arange(self.item_count(self.count))
        tables = self.links, self.counts, self.dropped_counts, self.first, self.latest
        counts, since_first, since_latest = _read(*tables, items[None], np.array([start]))
        gaps = np.where(kept[:, BEFORE] == NONE, 0, np.arange(start, self.count) - kept[:, BEFORE])
        return {
            "window": np.array([self.window]),
            "items": kept[:, ITEM].astype(np.int32),
            "gaps": gaps.astype(np.int32),
            "counts": np.ascontiguousarray(counts[:, 0].T),
            "since_first": since_first[0],
            "since_latest": since_latest[0],
        } | {name: column[start : self.count] for name, column in self.tags.columns.items()}

    def renumbered(self, old_numbers: Ints) -> Self:
        """Item `i` of the result is item `old_numbers[i]` here."""
        arrays = self.to_arrays()
        arrays["items"] = pd.Index(old_numbers).get_indexer(arrays["items"])
        for name in "counts", "since_first", "since_latest":  # row 0 is that of no clicks
            arrays[name] = arrays[name][old_numbers * (old_numbers < len(arrays[name]))]
        return self.from_arrays(arrays)

    @classmethod
    def from_arrays(
        cls, arrays: Mapping[str, Any], more_clicks: int = 0, item_count: int = 0
    ) -> Self:
        """With spare room, so that the cost of moving is spread over many later clicks."""
        items, stored = arrays["items"], len(arrays["counts"])
        room = len(items) + more_clicks + len(items) // 2 + 1024
        item_room = max(stored, item_count) * 3 // 2 + 1024
        dropped_counts = np.zeros((item_room, len(_RATES)), np.float32)
        dropped_counts[:stored] = arrays["counts"]
        first, latest = np.full((2, item_room), NONE)
        for clicks, since in (first, arrays["since_first"]), (latest, arrays["since_latest"]):
            clicks[:stored] = np.where(since > 0, -since, NONE)
        links, counts = np.empty((room, 6), np.int64), np.empty((room, len(_RATES)), np.float32)
        window = int(arrays["window"][0])
        tags = {name: array for name, array in arrays.items() if name.startswith(MARK)}
        tables = links, counts, first, latest, dropped_counts, latest.copy()
        blank = cls(window, 0, *tables, ClickTags.with_room(tags, room))
        return blank._written(items, arrays["gaps"], tags)


@compiled
def latest_click(links: Ints, latest: Ints, item: int, horizon: int) -> int:
    """The item's latest click within the horizon, in a logarithmic number of steps."""
    click = latest[item] if 0 < item < len(latest) else NONE
    while click >= horizon:
        skip = links[click, _SKIP]
        click = skip if skip >= horizon else links[click, EARLIER]
    return click


@compiled
def _session_numbers(before: Ints) -> Ints:
    numbers, count = np.empty(len(before), np.int64), 0
    for click in range(len(before)):
        numbers[click] = numbers[before[click]] if before[click] >= 0 else count
        count += before[click] < 0
    return numbers


@compiled
def _write(
    links: Ints,
    counts: Floats,
    dropped_counts: Floats,
    first: Ints,
    latest: Ints,
    start: int,
    items: Ints,
    gaps: Ints,
) -> None:
    for click in range(start, start + len(items)):
        item, gap = items[click - start], gaps[click - start]
        earlier = latest[item]
        link = links[click]
        link[ITEM], link[EARLIER], link[AFTER] = item, earlier, NONE
        link[BEFORE] = click - gap if gap else NONE
        if link[BEFORE] >= 0:
            links[click - gap, AFTER] = click

        # Two skips of equal span merge, as in Myers' random-access stack (1983).
        link[_SKIP], link[_SPAN] = earlier, 1
        if earlier >= 0:
            skip, span = links[earlier, _SKIP], links[earlier, _SPAN]
            if skip >= 0 and links[skip, _SPAN] == span:
                link[_SKIP], link[_SPAN] = links[skip, _SKIP], 2 * span + 1

        old = counts[earlier] if earlier >= 0 else dropped_counts[item]
        for column in range(len(_RATES)):
            faded = old[column] * np.exp((earlier - click) * _RATES[column])
            counts[click, column] = faded + (gap > 0 or column < len(LIFETIMES))
        if earlier == NONE:
            first[item] = click
        latest[item] = click


@compiled
def _read(
    links: Ints,
    counts: Floats,
    dropped_counts: Floats,
    first: Ints,
    latest: Ints,
    items: Ints,
    horizons: Ints,
) -> tuple[Floats, Ints, Ints]:
    rows, columns = items.shape
    found = np.zeros((len(_RATES), rows, columns), np.float32)
    since_first = np.zeros((rows, columns), np.int64)
    since_latest = np.zeros((rows, columns), np.int64)
    for row in range(rows):
        for column in range(columns):
            item, horizon = items[row, column], horizons[row]
            click = latest_click(links, latest, item, horizon)
            if click == NONE:
                continue
            since_first[row, column] = horizon - first[item]
            since_latest[row, column] = horizon - click
            for kind in range(len(_RATES)):
                found[kind, row, column] = (
                    counts[click, kind] if click >= 0 else dropped_counts[item, kind]
                )
    return found, since_first, since_latest
