"""The temporal branch: attention between items and their sessions, equations 6 to 11."""

from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import leaky_relu

from recbole_stchgat.data.ragged import Ints
from recbole_stchgat.data.transform import Graph
from recbole_stchgat.models.layers.links import Links
from recbole_stchgat.models.layers.uploads import Upload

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

    def on(
        self, graph: Graph, slots: Ints, vector_count: int, device: torch.device
    ) -> Callable[..., Tensor]:
        """From the nodes, and a function that gives a layer the neighbours' vectors, to new nodes.

        `slots` [nodes, m] are rows of those vectors, or -1 where there is no neighbour.
        """
        count = graph.node_count
        if graph.so_far is None:
            sessions = Links(graph.items.places_in_order(), count, device)
            own = Links.to_rows(graph.items.owners, len(graph.items), device)
        else:
            sessions = Links(graph.so_far, count, device)
            own = Links.to_rows(np.arange(count), count, device)
        neighbours = Links.to_rows(slots.clip(0), vector_count, device)
        absent = Upload(slots < 0, device)

        def attend(nodes: Tensor, vectors_for: Callable[[nn.Module], Tensor]) -> Tensor:
            for layer in self.layers:
                nodes = layer(nodes, sessions, own, neighbours, vectors_for(layer), absent.tensor)
            return nodes

        return attend
