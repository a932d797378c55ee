"""The spatial branch: hypergraph attention over click windows and categories, equations 1 to 5."""

from collections.abc import Callable

import torch
from torch import Tensor, nn

from recbole_stchgat.data.ragged import Ragged
from recbole_stchgat.data.transform import Hypergraph
from recbole_stchgat.models.layers.caching import Caching
from recbole_stchgat.models.layers.links import Links
from recbole_stchgat.models.layers.ops import project


class HyperGATLayer(Caching):
    """With S(a, b) = a·b / √d:

        e_k = Σ_t α_kt W1 h_t          α_k = softmax over k's nodes of S(Ŵ1 h_t, u)
        n_t = h_t + Σ_k α_tk W2 e_k    α_t = softmax over t's hyperedges of S(Ŵ2 e_k, W3 h_t)

    In the causal form, t's hyperedges are those that end at it.

    The maps are linear, so they fold into two products per node and none per hyperedge.
    """

    def __init__(self, size: int) -> None:
        super().__init__()
        self.w1, self.w1_hat, self.w2, self.w2_hat, self.w3 = (
            nn.Linear(size, size, bias=False) for _ in range(5)
        )
        self.u = nn.Parameter(torch.empty(size).uniform_(-(size**-0.5), size**-0.5))

    def _fold(self) -> tuple[Tensor, Tensor, Tensor]:
        scale = len(self.u) ** -0.5
        salience = scale * self.u @ self.w1_hat.weight
        query = scale * self.w3.weight.T @ self.w2_hat.weight @ self.w1.weight
        value = (self.w2.weight @ self.w1.weight).T
        return salience, query, value

    def forward(self, nodes: Tensor, edge_nodes: Links, node_edges: Links) -> Tensor:
        """[nodes, d] to [n, d]: the new vectors of the n leading nodes that `node_edges` owns."""
        salience, query, value = self.cached("folded", self._fold)
        alpha = edge_nodes.softmax((nodes * salience).sum(1).index_select(0, edge_nodes.members))
        edges = edge_nodes.sum(nodes, alpha)
        nodes = nodes[: len(node_edges.lists)]
        alpha = node_edges.softmax(node_edges.dot(project(nodes, query), edges))
        return nodes + project(node_edges.sum(edges, alpha), value)


class SpatialBranch(nn.Module):
    def __init__(self, size: int, layers: int) -> None:
        super().__init__()
        self.layers = nn.ModuleList(HyperGATLayer(size) for _ in range(layers))

    def on(self, graph: Hypergraph, count: int, device: torch.device) -> Callable[..., Tensor]:
        """From the `count` item nodes and the flat vectors of `graph.top_items` to new nodes."""
        edges, node_count = graph.edges, count + len(graph.categories)
        categories = Links.to_rows(graph.categories, len(graph.top_items), device)
        edge_nodes = Links(edges, node_count, device)
        if graph.ends is None:
            attended = edge_nodes.reversed.lists
        else:
            attended = Ragged.uniform(graph.ends[None]).places(node_count)
        # Nothing reads the category nodes after the last layer.
        node_edges = [Links(attended.head(count), len(edges), device)]
        if inner := len(self.layers) - 1:
            node_edges[:0] = [Links(attended, len(edges), device)] * inner

        def attend(nodes: Tensor, top_vectors: Tensor) -> Tensor:
            if len(graph.categories):
                means = top_vectors.unflatten(0, graph.top_items.shape).mean(1)
                nodes = torch.cat([nodes, categories.sum(means)])
            for layer, links in zip(self.layers, node_edges, strict=True):
                nodes = layer(nodes, edge_nodes, links)
            return nodes

        return attend
