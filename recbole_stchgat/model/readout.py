"""Fusion with reversed positions, and the readout: equations 13 to 15."""

import numpy as np
import torch
from torch import Tensor, nn

from recbole_stchgat.data.transform import DWELL_BUCKETS, Graph
from recbole_stchgat.model.links import Links
from recbole_stchgat.model.ops import project


class Readout(nn.Module):
    """z_i = tanh(W4 [h_i ‖ p_i] + b)
    ρ_i = q·σ(W5 z_i + W6 mean(h) + W7 h_last + c)
    s = Σ_i ρ_i h_i

    p_i is the vector of the click's distance from the end, plus that of its dwell time. The
    dwell time and the W7 term are optional, and not in the paper.
    """

    def __init__(self, size: int, max_length: int, last_click: bool, dwell: bool) -> None:
        super().__init__()
        self.positions = nn.Parameter(torch.randn(max_length, size) * size**-0.5)
        self.dwell = nn.Parameter(torch.zeros(DWELL_BUCKETS, size)) if dwell else None
        self.w4_item = nn.Linear(size, size, bias=False)
        self.w4_position = nn.Linear(size, size)
        self.w5 = nn.Linear(size, size, bias=False)
        self.w6 = nn.Linear(size, size)
        self.w7 = nn.Linear(size, size, bias=False) if last_click else None
        self.q = nn.Parameter(torch.randn(size) * size**-0.5)

    def forward(self, nodes: Tensor, graph: Graph) -> Tensor:
        """[nodes, d] to [prefixes, d]."""
        clicks = Links(graph.clicks, len(nodes), nodes.device)

        def take(vectors: Tensor, rows: np.ndarray) -> Tensor:
            return Links.one_each(rows, len(vectors), nodes.device).sum(vectors)

        z = take(project(nodes, self.w4_item.weight.T), graph.clicks.values)
        z = z + take(self.w4_position(self.positions), graph.steps_back)
        if self.dwell is not None:
            z = z + take(self.dwell @ self.w4_position.weight.T, graph.dwell)
        z = (2 * z).sigmoid() * 2 - 1  # tanh, several times faster on CPUs that MKL neglects

        query = self.w6(clicks.mean(nodes))
        if self.w7 is not None:
            query = query + self.w7(take(nodes, graph.clicks.values[graph.steps_back == 0]))
        rho = (
            (project(z, self.w5.weight.T) + take(query, graph.clicks.owners)).sigmoid() * self.q
        ).sum(1)
        return clicks.sum(nodes, rho)
