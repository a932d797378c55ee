"""The transform from a batch of prefixes to their graphs: nodes, hyperedges and neighbours.

It runs on the host and without padding, so every size is known before the device is asked for
anything. The model calls it, since RecBole's loaders accept only RecBole's own transforms.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from recbole_stchgat.data.categories import NO_CATEGORY, Categories
from recbole_stchgat.data.history import History
from recbole_stchgat.data.prefixes import Batch
from recbole_stchgat.data.ragged import Floats, Ints, Mask, Ragged

DWELL_BUCKETS = 24
_NO_CATEGORIES = np.empty((0, 1), np.int64), np.empty(0, np.int64)


@dataclass(frozen=True)
class Hypergraph:
    """The graph's item nodes come first, and then its category nodes."""

    edges: Ragged  # the nodes of each hyperedge
    top_items: Ints  # [categories in this batch, k]
    categories: Ints  # [category nodes]: rows of `top_items`
    # [hyperedges]: the one node that attends to each. Without it, all its nodes do.
    ends: Ints | None = None


@dataclass(frozen=True)
class Graph:
    """All the prefixes of a batch.

    A node is a distinct item of one prefix. In the causal form it is a click, and the prefixes of
    one session share it.
    """

    items: Ragged  # per prefix, or per session in the causal form, the item of each node
    clicks: Ragged  # per prefix, the node of each click
    steps_back: Ints  # [clicks]: 0 for the last click
    dwell: Ints  # [clicks]: a bucket of the time until the next click, 0 where there is none
    backwards: Mask  # [clicks]: whether the session is read from its end
    hypergraph: Hypergraph | None = None
    neighbours: Ints | None = None  # [nodes, m]: clicks of the history, newest first, -1 for none
    so_far: Ragged | None = None  # in the causal form: per node, its session's nodes up to it

    @classmethod
    def of(cls, batch: Batch, items: Ragged, clicks: Ragged, so_far: Ragged | None = None) -> Self:
        """Without the parts that only STC-HGAT's two branches read."""
        ends = (clicks.offsets[1:] - 1).repeat(batch.lengths)
        steps_back = ends - np.arange(len(ends))
        dwell = dwell_buckets(batch.times[batch.filled], steps_back)
        backwards = batch.backwards.repeat(batch.lengths)
        return cls(items, clicks, steps_back, dwell, backwards, so_far=so_far)

    @property
    def node_count(self) -> int:
        return len(self.items.values)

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
        graph, horizons = self._nodes(batch)
        hypergraph = neighbours = None
        if self.max_window is not None:
            hypergraph = self._hypergraph(graph, self.max_window)
        if self.neighbour_count is not None:
            items, horizons = graph.items.values, horizons.repeat(graph.items.lengths)
            neighbours = self.history.latest_clicks(items, horizons, self.neighbour_count)
        return replace(graph, hypergraph=hypergraph, neighbours=neighbours)

    def _nodes(self, batch: Batch) -> tuple[Graph, Ints]:
        """The bare graph, and the horizon of each list of its items."""
        clicked = batch.clicks
        items, node_of_click = clicked.distinct()
        return Graph.of(batch, items, Ragged(node_of_click, clicked.offsets)), batch.horizons

    def _hypergraph(self, graph: Graph, max_window: int) -> Hypergraph:
        """Every window, and for each category of a prefix a node with that category's items."""
        items, windows = graph.items, sliding_windows(graph.clicks, graph.steps_back, max_window)
        if self.categories is None:
            return Hypergraph(windows, *_NO_CATEGORIES)
        category = items.lookup(self.categories.of_item)
        has_category = category.values != NO_CATEGORY
        present, edge_of_node = category.where(has_category).distinct()
        count = len(present.values)
        nodes = np.concatenate([has_category.nonzero()[0], len(items.values) + np.arange(count)])
        edge_of_node = np.concatenate([edge_of_node, np.arange(count)])
        edges = Ragged(edge_of_node, np.array([0, len(nodes)])).places(count).lookup(nodes)
        return Hypergraph(windows.followed_by(edges), *_in_use(self.categories, present.values))


class CausalTransform(GraphTransform):
    """A node is a click and is linked to no later one, so all prefixes that hold it can share it.

    A row shares the nodes of the row before if it is that row plus one click. That makes a batch
    cheaper and changes no row's result, so the rows may come in any order.
    """

    def _nodes(self, batch: Batch) -> tuple[Graph, Ints]:
        extends = extends_the_row_before(batch)
        longest = batch[np.append(~extends[1:], True).nonzero()[0]]
        items = longest.clicks
        firsts = items.offsets[(~extends).cumsum() - 1]
        clicks = Ragged.ranges(firsts, firsts + batch.lengths)
        so_far = Ragged.ranges(items.offsets[items.owners], np.arange(len(items.values)) + 1)
        return Graph.of(batch, items, clicks, so_far), longest.horizons

    def _hypergraph(self, graph: Graph, max_window: int) -> Hypergraph:
        """Per click, the windows that end at it, and its category's node with its clicks so far."""
        so_far = graph.so_far
        assert so_far is not None
        ends, extra = (np.arange(max_window) < so_far.lengths[:, None]).nonzero()
        windows = Ragged.ranges(ends - extra, ends + 1)
        if self.categories is None:
            return Hypergraph(windows, *_NO_CATEGORIES, ends)
        category = self.categories.of_item[graph.items.values]
        (members,) = (category != NO_CATEGORY).nonzero()
        top_items, rows = _in_use(self.categories, category[members])
        alike = so_far.where(category[so_far.values] == category[so_far.owners]).select(members)
        # A category node attends to nothing, so one of each serves the whole batch.
        edges = windows.followed_by(alike.headed_by(len(category) + rows))
        return Hypergraph(edges, top_items, np.arange(len(top_items)), np.append(ends, members))


def extends_the_row_before(batch: Batch) -> Mask:
    """[rows]: whether each is the row before with one more click, and has the same horizon."""
    items, lengths, horizons = batch.items, batch.lengths, batch.horizons
    same_clicks = ((items[1:] == items[:-1]) | ~batch.filled[:-1]).all(1)
    follows = (lengths[1:] == lengths[:-1] + 1) & (horizons[1:] == horizons[:-1])
    return np.append(False, same_clicks & follows)


def _in_use(categories: Categories, present: Ints) -> tuple[Ints, Ints]:
    """The top items of the categories that are `present`, and the row of each among them."""
    used = np.bincount(present, minlength=len(categories.top_items)) > 0
    return categories.top_items[used], (used.cumsum() - 1)[present]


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
