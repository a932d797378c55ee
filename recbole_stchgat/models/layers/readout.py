"""Fusion with reversed positions, and the readout: equations 13 to 15."""

from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor, nn

from recbole_stchgat.data.ragged import Ints
from recbole_stchgat.data.transform import DWELL_BUCKETS, Graph
from recbole_stchgat.models.layers.caching import Caching
from recbole_stchgat.models.layers.links import Links
from recbole_stchgat.models.layers.ops import project, tanh


class Fusion(Caching):
    """z_i = tanh(W4 [h_i ‖ p_i] + b)

    p_i is the vector of the click's distance from the end, plus that of its dwell time. The
    dwell time is optional, and not in the paper. With `both_ways`, sessions that are read
    backwards have position vectors of their own. z has `width` numbers, by default as many as h.
    """

    def __init__(
        self,
        size: int,
        max_length: int,
        dwell: bool,
        both_ways: bool = False,
        width: int | None = None,
    ) -> None:
        super().__init__()
        self.width = width or size
        self.backwards_from = both_ways * max_length  # the row at which those begin
        count = self.backwards_from + max_length
        self.positions = nn.Parameter(torch.randn(count, size) * size**-0.5)
        self.dwell = nn.Parameter(torch.zeros(DWELL_BUCKETS, size)) if dwell else None
        self.w4_item = nn.Linear(size, self.width, bias=False)
        self.w4_position = nn.Linear(size, self.width)

    def _position_terms(self) -> Tensor:
        """p's share of z for each distance from the end and, below those, each dwell time."""
        terms = self.w4_position(self.positions).to(self.positions.dtype)
        if self.dwell is None:
            return terms
        return torch.cat([terms, self.dwell @ self.w4_position.weight.T])

    def _term_links(self, graph: Graph, *terms: tuple[int, Ints]) -> Links:
        """From each click to its terms of p, and to its row in further tables of given lengths."""
        *starts, first = np.cumsum([0, *(length for length, _ in terms)])
        rows = [start + rows for start, (_, rows) in zip(starts, terms, strict=True)]
        rows.append(first + graph.steps_back + self.backwards_from * graph.backwards)
        count = first + len(self.positions)
        if self.dwell is not None:
            rows.append(count + graph.dwell)
            count += len(self.dwell)
        return Links.to_rows(np.stack(rows, 1), count, self.positions.device)

    def _with_positions(self, terms: Links, *tables: Tensor) -> Tensor:
        """[clicks, width]: p's share plus each click's rows of `tables`."""
        return terms.sum(torch.cat([*tables, self.cached("terms", self._position_terms)]))

    def on(self, graph: Graph) -> Callable[[Tensor], Tensor]:
        """[nodes, d] to [clicks, width]."""
        terms = self._term_links(graph, (graph.node_count, graph.clicks.values))
        return lambda nodes: tanh(
            self._with_positions(terms, project(nodes, self.w4_item.weight.T))
        )

    def forward(self, nodes: Tensor, graph: Graph) -> Tensor:
        return self.on(graph)(nodes)


class Readout(Fusion):
    """ρ_i = q·σ(W5 z_i + W6 mean(h) + W7 h_last + c)
    s = Σ_i ρ_i h_i

    The W7 term is optional, and not in the paper.
    """

    def __init__(
        self,
        size: int,
        max_length: int,
        last_click: bool,
        dwell: bool,
        both_ways: bool = False,
        width: int | None = None,
    ) -> None:
        super().__init__(size, max_length, dwell, both_ways, width)
        self.w5 = nn.Linear(self.width, self.width, bias=False)
        self.w6 = nn.Linear(size, self.width)
        self.w7 = nn.Linear(size, self.width, bias=False) if last_click else None
        self.q = nn.Parameter(torch.randn(self.width) * self.width**-0.5)

    def on(self, graph: Graph) -> Callable[[Tensor], Tensor]:
        """[nodes, d] to [prefixes, d]."""
        count, device = graph.node_count, self.q.device
        clicks, gate_of = Links(graph.clicks, count, device), self._gate(graph)
        last = Links.to_rows(graph.last_nodes, count, device)

        def read(nodes: Tensor) -> Tensor:
            query = self.w6(clicks.mean(nodes))
            if self.w7 is not None:
                query = query + self.w7(last.sum(nodes))
            return clicks.sum(nodes, (gate_of(nodes, query).sigmoid() * self.q).sum(1))

        return read

    def _gate(self, graph: Graph) -> Callable[[Tensor, Tensor], Tensor]:
        """From the nodes and each prefix's query to what σ is taken of, [clicks, width]."""
        fused = super().on(graph)
        prefix = Links.to_rows(graph.clicks.owners, len(graph.clicks), self.q.device)
        return lambda nodes, query: project(fused(nodes), self.w5.weight.T) + prefix.sum(query)


class CausalReadout(Readout):
    """z_i = tanh(W4 h_i)
    ρ_i = q·σ(W5 z_i + W4' p_i + W6 mean(h) + W7 h_last + c)

    A click's distance from the end differs from prefix to prefix, so p_i moves from z_i into the
    gate. Every matrix then meets a click or a prefix, and none meets each pair of them.
    """

    def _gate(self, graph: Graph) -> Callable[[Tensor, Tensor], Tensor]:
        clicks = graph.clicks
        terms = self._term_links(
            graph, (graph.node_count, clicks.values), (len(clicks), clicks.owners)
        )

        def gate(nodes: Tensor, query: Tensor) -> Tensor:
            z = tanh(project(nodes, self.w4_item.weight.T))
            return self._with_positions(terms, project(z, self.w5.weight.T), query)

        return gate


@torch.no_grad()
def start_positive(q: Tensor) -> None:
    """Make every ρ = q·σ(..) start near 1. A normalised s cannot shrink through zero to change its
    sign, so from a negative start it would point away from the session's own items for long."""
    q.add_(2 / q.numel() - q.mean())
