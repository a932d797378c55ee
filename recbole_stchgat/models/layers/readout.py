"""Fusion with reversed positions, and the readout: equations 13 to 15."""

import numpy as np
import torch
from torch import Tensor, nn

from recbole_stchgat.data.ragged import Ints
from recbole_stchgat.data.transform import DWELL_BUCKETS, Graph
from recbole_stchgat.models.layers.caching import Caching
from recbole_stchgat.models.layers.links import Links, take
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

    def _with_positions(self, graph: Graph, *terms: tuple[Tensor, Ints]) -> Tensor:
        """[clicks, width]: p's share plus the terms, each a table and every click's row in it."""
        tables = [*(table for table, _ in terms), self.cached("terms", self._position_terms)]
        *starts, first = np.cumsum([0, *map(len, tables[:-1])])
        rows = [start + rows for start, (_, rows) in zip(starts, terms, strict=True)]
        rows.append(first + graph.steps_back + self.backwards_from * graph.backwards)
        if self.dwell is not None:
            rows.append(first + len(self.positions) + graph.dwell)
        return take(torch.cat(tables), np.stack(rows, 1))

    def forward(self, nodes: Tensor, graph: Graph) -> Tensor:
        """[nodes, d] to [clicks, width]."""
        own = project(nodes, self.w4_item.weight.T), graph.clicks.values
        return tanh(self._with_positions(graph, own))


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

    def forward(self, nodes: Tensor, graph: Graph) -> Tensor:
        """[nodes, d] to [prefixes, d]."""
        z, clicks = super().forward(nodes, graph), Links(graph.clicks, len(nodes), nodes.device)
        query = self._query(nodes, clicks, graph)
        gate = (project(z, self.w5.weight.T) + take(query, graph.clicks.owners)).sigmoid()
        return clicks.sum(nodes, (gate * self.q).sum(1))

    def _query(self, nodes: Tensor, clicks: Links, graph: Graph) -> Tensor:
        """[prefixes, width]: W6 mean(h) + W7 h_last + c."""
        query = self.w6(clicks.mean(nodes))
        return query if self.w7 is None else query + self.w7(take(nodes, graph.last_nodes))


class CausalReadout(Readout):
    """z_i = tanh(W4 h_i)
    ρ_i = q·σ(W5 z_i + W4' p_i + W6 mean(h) + W7 h_last + c)

    A click's distance from the end differs from prefix to prefix, so p_i moves from z_i into the
    gate. Every matrix then meets a click or a prefix, and none meets each pair of them.
    """

    def forward(self, nodes: Tensor, graph: Graph) -> Tensor:
        clicks = Links(graph.clicks, len(nodes), nodes.device)
        z = tanh(project(nodes, self.w4_item.weight.T))
        own = project(z, self.w5.weight.T), graph.clicks.values
        query = self._query(nodes, clicks, graph), graph.clicks.owners
        gate = self._with_positions(graph, own, query).sigmoid()
        return clicks.sum(nodes, (gate * self.q).sum(1))


@torch.no_grad()
def start_positive(q: Tensor) -> None:
    """Make every ρ = q·σ(..) start near 1. A normalised s cannot shrink through zero to change its
    sign, so from a negative start it would point away from the session's own items for long."""
    q.add_(2 / q.numel() - q.mean())
