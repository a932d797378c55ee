"""The temporal branch: attention between items and their sessions, equations 6 to 11."""

from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import leaky_relu

from recbole_stchgat.data.ragged import Ints, Ragged
from recbole_stchgat.data.transform import Graph
from recbole_stchgat.models.layers.links import Links, to_device

SLOPE = 0.2


class HGATLayer(nn.Module):
    """g = Σ_i β_i h_i      β = softmax_i LeakyReLU(a1·(mean(h) ⊙ h_i))
    t_i = Σ_s β_s g_s    β = softmax_s (LeakyReLU(a2·(h_i ⊙ g_s)) + r_s)

    An item's sessions s are its own and its neighbours, newest first; r is learned per rank. Its
    own is the whole prefix or, in the causal form, the clicks up to it.
    """

    def __init__(self, size: int, neighbours: int) -> None:
        super().__init__()
        self.a1 = nn.Parameter(torch.ones(size))
        self.a2 = nn.Parameter(torch.ones(size))
        self.recency = nn.Parameter(torch.zeros(1 + neighbours))

    def pool(self, sessions: Links, items: Tensor) -> Tensor:
        """Items to session: [items, d] to [sessions, d]."""
        scores = sessions.dot(sessions.mean(items) * self.a1, items)
        return sessions.sum(items, sessions.softmax(leaky_relu(scores, SLOPE)))

    def forward(
        self,
        nodes: Tensor,
        sessions: Links,
        own: Links,
        neighbours: Links,
        vectors: Tensor,
        absent: Tensor,
    ) -> Tensor:
        """Sessions to item: [nodes, d] to [nodes, d].

        `own` links each node to one of `sessions`, and `neighbours` to m of `vectors`.
        """
        own_vectors, query = self.pool(sessions, nodes), nodes * self.a2
        scores = torch.cat(
            [
                own.dot(query, own_vectors)[None],
                neighbours.dot(query, vectors).view(absent.shape).T,
            ]
        )  # [1 + m, nodes]: torch's softmax is slow along a short last axis
        scores = leaky_relu(scores, SLOPE) + self.recency[:, None]
        scores[1:].masked_fill_(absent.T, -torch.inf)
        beta = scores.softmax(0)
        return own.sum(own_vectors, beta[0]) + neighbours.sum(vectors, beta[1:].T.flatten())


class TemporalBranch(nn.Module):
    def __init__(self, size: int, layers: int, neighbours: int) -> None:
        super().__init__()
        self.layers = nn.ModuleList(HGATLayer(size, neighbours) for _ in range(layers))

    def forward(
        self, nodes: Tensor, graph: Graph, slots: Ints, vectors_for: Callable[..., Tensor]
    ) -> Tensor:
        """`slots` [nodes, m] are rows of the neighbours' vectors, or -1 where there is none."""
        device, count = nodes.device, len(nodes)
        if graph.so_far is None:
            sessions = Links(graph.items.places_in_order(), count, device)
            own, _ = sessions.reverse
        else:
            sessions = Links(graph.so_far, count, device)
            own = Links(Ragged.uniform(np.arange(count)[:, None]), count, device)
        absent, lists = to_device(slots < 0, device), Ragged.uniform(slots.clip(0))
        for layer in self.layers:
            vectors = vectors_for(layer)
            nodes = layer(nodes, sessions, own, Links(lists, len(vectors), device), vectors, absent)
        return nodes
