"""The spatial branch: hypergraph attention over click windows and categories, equations 1 to 5."""

import torch
from torch import Tensor, nn

from recbole_stchgat.data.ragged import Ragged
from recbole_stchgat.data.transform import Hypergraph
from recbole_stchgat.models.layers.caching import Caching
from recbole_stchgat.models.layers.links import Links, take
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

    def forward(self, items: Tensor, top_vectors: Tensor, graph: Hypergraph) -> Tensor:
        """Item nodes [n, d] to new ones. `top_vectors` are those of `graph.top_items`, flat."""
        nodes, edges = items, graph.edges
        if len(graph.categories):
            categories = top_vectors.unflatten(0, graph.top_items.shape).mean(1)
            nodes = torch.cat([items, take(categories, graph.categories)])
        edge_nodes = Links(edges, len(nodes), nodes.device)
        if graph.ends is None:
            node_edges, _ = edge_nodes.reverse
        else:
            ending_at = Ragged.uniform(graph.ends[None]).places(len(nodes))
            node_edges = Links(ending_at, len(edges), nodes.device)
        *inner, last = self.layers
        for layer in inner:
            nodes = layer(nodes, edge_nodes, node_edges)
        # Nothing reads the category nodes after the last layer.
        item_edges = Links(node_edges.lists.head(len(items)), len(edges), nodes.device)
        return last(nodes, edge_nodes, item_edges)
