"""Fusion with reversed positions, and the readout: equations 13 to 15."""

import numpy as np
import torch
from torch import Tensor, nn

from recbole_stchgat.data.transform import DWELL_BUCKETS, Graph
from recbole_stchgat.models.layers.caching import Caching
from recbole_stchgat.models.layers.links import Links, take
from recbole_stchgat.models.layers.ops import project


class Fusion(Caching):
    """z_i = tanh(W4 [h_i ‖ p_i] + b)

    p_i is the vector of the click's distance from the end, plus that of its dwell time. The
    dwell time is optional, and not in the paper.
    """

    def __init__(self, size: int, max_length: int, dwell: bool) -> None:
        super().__init__()
        self.positions = nn.Parameter(torch.randn(max_length, size) * size**-0.5)
        self.dwell = nn.Parameter(torch.zeros(DWELL_BUCKETS, size)) if dwell else None
        self.w4_item = nn.Linear(size, size, bias=False)
        self.w4_position = nn.Linear(size, size)

    def _position_terms(self) -> Tensor:
        """p's share of z for each distance from the end and, below those, each dwell time."""
        terms = self.w4_position(self.positions).to(self.positions.dtype)
        if self.dwell is None:
            return terms
        return torch.cat([terms, self.dwell @ self.w4_position.weight.T])

    def forward(self, nodes: Tensor, graph: Graph) -> Tensor:
        """[nodes, d] to [clicks, d]."""
        rows = [graph.clicks.values, len(nodes) + graph.steps_back]
        if self.dwell is not None:
            rows.append(len(nodes) + len(self.positions) + graph.dwell)
        terms = project(nodes, self.w4_item.weight.T), self.cached("terms", self._position_terms)
        z = take(torch.cat(terms), np.stack(rows, 1))
        return (2 * z).sigmoid() * 2 - 1  # tanh, several times faster on CPUs that MKL neglects


class Readout(Fusion):
    """ρ_i = q·σ(W5 z_i + W6 mean(h) + W7 h_last + c)
    s = Σ_i ρ_i h_i

    The W7 term is optional, and not in the paper.
    """

    def __init__(self, size: int, max_length: int, last_click: bool, dwell: bool) -> None:
        super().__init__(size, max_length, dwell)
        self.w5 = nn.Linear(size, size, bias=False)
        self.w6 = nn.Linear(size, size)
        self.w7 = nn.Linear(size, size, bias=False) if last_click else None
        self.q = nn.Parameter(torch.randn(size) * size**-0.5)

    def forward(self, nodes: Tensor, graph: Graph) -> Tensor:
        """[nodes, d] to [prefixes, d]."""
        z, clicks = super().forward(nodes, graph), Links(graph.clicks, len(nodes), nodes.device)
        query = self.w6(clicks.mean(nodes))
        if self.w7 is not None:
            query = query + self.w7(take(nodes, graph.last_nodes))
        gate = (project(z, self.w5.weight.T) + take(query, graph.clicks.owners)).sigmoid()
        return clicks.sum(nodes, (gate * self.q).sum(1))


@torch.no_grad()
def start_positive(q: Tensor) -> None:
    """Make every ρ = q·σ(..) start near 1. A normalised s cannot shrink through zero to change its
    sign, so from a negative start it would point away from the session's own items for long."""
    q.add_(2 / q.numel() - q.mean())
