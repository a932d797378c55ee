"""The transform from a batch of prefixes to their graphs: nodes, hyperedges and neighbours.

It runs on the host and without padding, so every size is known before the device is asked for
anything. The model calls it, since RecBole's loaders accept only RecBole's own transforms.
"""

from dataclasses import dataclass

import numpy as np

from recbole_stchgat.data.categories import NO_CATEGORY, Categories
from recbole_stchgat.data.history import History
from recbole_stchgat.data.prefixes import Batch
from recbole_stchgat.data.ragged import Floats, Ints, Ragged

DWELL_BUCKETS = 24


@dataclass(frozen=True)
class Hypergraph:
    """The graph's item nodes come first, and then one node per category of each prefix."""

    edges: Ragged  # the nodes of each hyperedge
    top_items: Ints  # [categories in this batch, k]
    categories: Ints  # [category nodes]: rows of `top_items`


@dataclass(frozen=True)
class Graph:
    """All the prefixes of a batch. A node is a distinct item of one prefix."""

    items: Ragged  # per prefix, the item of each node
    clicks: Ragged  # per prefix, the node of each click
    steps_back: Ints  # [clicks]: 0 for the last click
    dwell: Ints  # [clicks]: a bucket of the time until the next click, 0 where there is none
    hypergraph: Hypergraph | None
    neighbours: Ints | None  # [nodes, m]: clicks of the history, newest first, -1 for none

    @property
    def last_nodes(self) -> Ints:
        return self.clicks.values[self.clicks.offsets[1:] - 1]


@dataclass
class GraphTransform:
    """A `max_window` or `neighbour_count` of None leaves that branch's part of the graph out."""

    history: History
    categories: Categories | None
    max_window: int | None
    neighbour_count: int | None

    def __call__(self, batch: Batch) -> Graph:
        clicked = batch.clicks
        items, node_of_click = clicked.distinct()
        clicks = Ragged(node_of_click, clicked.offsets)
        steps_back = (clicks.offsets[1:] - 1).repeat(batch.lengths) - np.arange(len(node_of_click))
        hypergraph = neighbours = None
        if self.max_window is not None:
            windows = sliding_windows(clicks, steps_back, self.max_window)
            hypergraph = self._with_categories(windows, items)
        if self.neighbour_count is not None:
            horizons = batch.horizons.repeat(items.lengths)
            neighbours = self.history.latest_clicks(items.values, horizons, self.neighbour_count)
        dwell = dwell_buckets(batch.times[batch.filled], steps_back)
        return Graph(items, clicks, steps_back, dwell, hypergraph, neighbours)

    def _with_categories(self, windows: Ragged, items: Ragged) -> Hypergraph:
        if self.categories is None:
            return Hypergraph(windows, np.empty((0, 1), np.int64), np.empty(0, np.int64))
        category = items.lookup(self.categories.of_item)
        has_category = category.values != NO_CATEGORY
        present, edge_of_node = category.where(has_category).distinct()
        count = len(present.values)
        nodes = np.concatenate([has_category.nonzero()[0], len(items.values) + np.arange(count)])
        edge_of_node = np.concatenate([edge_of_node, np.arange(count)])
        edges = Ragged(edge_of_node, np.array([0, len(nodes)])).places(count).lookup(nodes)
        used = np.bincount(present.values, minlength=len(self.categories.top_items)) > 0
        rows = (used.cumsum() - 1)[present.values]
        return Hypergraph(windows.followed_by(edges), self.categories.top_items[used], rows)


def sliding_windows(clicks: Ragged, steps_back: Ints, max_window: int, shortest: int = 1) -> Ragged:
    """The distinct nodes of every run of `shortest` to `max_window` consecutive clicks."""
    starts, extra = (np.arange(shortest - 1, max_window) <= steps_back[:, None]).nonzero()
    return Ragged.ranges(starts, starts + extra + shortest).lookup(clicks.values).distinct()[0]


def dwell_buckets(times: Floats, steps_back: Ints) -> Ints:
    """Half-octaves of the seconds until the next click. The last click's would be the target's."""
    seconds = np.full(len(times), np.nan)
    seconds[:-1] = times[1:] - times[:-1]
    known = (steps_back > 0) & (seconds >= 0)
    buckets = np.zeros(len(times), np.int64)
    buckets[known] = np.minimum(1 + 2 * np.log2(1 + seconds[known]), DWELL_BUCKETS - 1)
    return buckets
