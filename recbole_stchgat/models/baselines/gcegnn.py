"""GCE-GNN.

Wang et al., "Global Context Enhanced Graph Neural Networks for Session-based Recommendation",
SIGIR 2020.
"""

from itertools import pairwise
from typing import Annotated, Any

import numpy as np
import torch
from pydantic import Field
from scipy.sparse import coo_array
from torch import Tensor, nn
from torch.nn.functional import leaky_relu

from recbole_stchgat.data.dataset import SessionDataset
from recbole_stchgat.data.prefixes import Batch
from recbole_stchgat.data.ragged import Ints, Ragged
from recbole_stchgat.data.transform import Graph, GraphTransform
from recbole_stchgat.models.base import Encoding, NextClickModel
from recbole_stchgat.models.layers.links import Links, take
from recbole_stchgat.models.layers.ops import Dropout, project
from recbole_stchgat.models.layers.readout import Readout, start_positive
from recbole_stchgat.models.layers.uploads import to_device
from recbole_stchgat.models.stchgat.temporal import SLOPE
from recbole_stchgat.settings.models import ModelSettings, Recipe
from recbole_stchgat.settings.schema import Rate, UpTo100

REACH = 3
SELF, OUT, IN, BOTH = range(4)


class GCEGNNSettings(ModelSettings):
    hops: Annotated[int, Field(ge=1, le=2)]
    global_neighbours: UpTo100
    hop_dropout: Rate
    global_dropout: Rate


class GCEGNN(NextClickModel):
    """local_i = Σ_j softmax_j(LeakyReLU(a_r(i,j)·(e_i ⊙ e_j))) e_j, over the prefix's own graph
    g_i = e_i after some hops of `GlobalHop`, over the graph of all training sessions
    s = readout(local + dropout(g))
    """

    Settings = GCEGNNSettings

    def __init__(self, config: Any, dataset: SessionDataset) -> None:
        settings = GCEGNNSettings.read(config)
        size = settings.embedding_size
        super().__init__(config, dataset, Recipe.of_baseline(config, size))
        self.transform = GraphTransform(self.dataset.history, None, None, None)
        self.neighbours, self.counts = global_graph(
            self.dataset.sessions.clicks, self.n_items, settings.global_neighbours
        )
        self.drop = Dropout(settings.global_dropout)
        self.a = nn.Parameter(torch.empty(4, size))
        self.hops = nn.ModuleList(
            GlobalHop(size, settings.hop_dropout) for _ in range(settings.hops)
        )
        self.readout = Readout(size, self.max_seq_length, last_click=False, dwell=False)
        self.start_uniform()
        if self.recipe.cosine_scale is not None:
            start_positive(self.readout.q)

    def encode(self, batch: Batch, *extra_items: Ints) -> Encoding:
        graph = self.transform(batch)
        # A tree: level k + 1 holds the neighbours of each entry of level k.
        levels, prefixes, branches = [graph.items.values], [graph.items.owners], []
        for _ in self.hops:
            offsets = self.neighbours.offsets
            branches.append(Ragged.ranges(offsets[levels[-1]], offsets[levels[-1] + 1]))
            levels.append(self.neighbours.values[branches[-1].values])
            prefixes.append(prefixes[-1][branches[-1].owners])
        vectors = self.items(*levels, *extra_items)
        nodes = self.dropped_out(vectors[0])
        states, extras = [nodes, *vectors[1 : len(levels)]], list(vectors[len(levels) :])

        means = Links(graph.clicks, len(nodes), nodes.device).mean(nodes)
        for hop in self.hops:
            states = [
                hop(own, others, take(means, prefixes[k + 1]), branches[k], self.counts)
                for k, (own, others) in enumerate(pairwise(states))
            ]
        context = self.drop(states[0])
        return Encoding(self.readout(self._local(nodes, graph) + context, graph), extras)

    def _local(self, nodes: Tensor, graph: Graph) -> Tensor:
        count, (edges, kinds) = len(nodes), local_graph(graph)
        links = Links(edges, count, nodes.device)
        by_kind = Links(
            Ragged(kinds * count + edges.values, edges.offsets), 4 * count, links.device
        )
        scores = by_kind.dot(nodes, (self.a[:, None] * nodes).flatten(0, 1))
        return links.sum(nodes, links.softmax(leaky_relu(scores, SLOPE)))


class GlobalHop(nn.Module):
    """b_ij = softmax_j(q·LeakyReLU(W4 [m ⊙ g_j ‖ w_ij])), where m is the prefix's mean item
    g_i ← ReLU(W5 dropout([g_i ‖ Σ_j b_ij g_j]))
    """

    def __init__(self, size: int, rate: float) -> None:
        super().__init__()
        self.drop = Dropout(rate)
        self.w4 = nn.Parameter(torch.empty(size + 1, size))
        self.w5 = nn.Parameter(torch.empty(2 * size, size))
        self.q = nn.Parameter(torch.empty(size))

    def forward(
        self, own: Tensor, others: Tensor, means: Tensor, edges: Ragged, counts: Ints
    ) -> Tensor:
        """`others` and `means` have a row per edge. `edges` lists their places in `counts`."""
        links = Links(edges.places_in_order(), len(others), own.device)
        weights = to_device(counts[edges.values], own.device).to(own.dtype)
        hidden = project(means * others, self.w4[:-1]).addr_(weights, self.w4[-1])
        gathered = links.sum(others, links.softmax(leaky_relu(hidden, SLOPE, True) @ self.q))
        return project(self.drop(torch.cat([own, gathered], 1)), self.w5).relu()


def local_graph(graph: Graph) -> tuple[Ragged, Ints]:
    """Each node's links to itself and to the items next to it, and the kind of each link."""
    count, (before, after) = len(graph.items.values), graph.clicks.pairs(1)
    nodes = np.arange(count)
    edges = Ragged.from_pairs(np.r_[nodes, before, after], np.r_[nodes, after, before], count)
    outward, inward = before * count + after, after * count + before
    keys = edges.owners * count + edges.values
    kinds = OUT * np.isin(keys, outward) + IN * np.isin(keys, inward)
    return edges, np.where(edges.owners == edges.values, SELF, kinds)


def global_graph(clicks: Ragged, item_count: int, keep: int) -> tuple[Ragged, Ints]:
    """Each item's `keep` heaviest neighbours, and how often each was within `REACH` clicks."""
    first, second = np.concatenate([clicks.pairs(gap) for gap in range(1, REACH + 1)], 1)
    pairs = coo_array((np.ones(len(first), np.int64), (first, second)), (item_count, item_count))
    counts = (pairs + pairs.T).tocsr().sorted_indices()
    lists = Ragged.of_matrix(counts)
    kept = lists.places_in_order().best(counts.data, np.full(item_count, keep))
    return kept.lookup(lists.values), counts.data[kept.values]
