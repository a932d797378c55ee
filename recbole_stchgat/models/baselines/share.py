"""SHARE.

Wang et al., "Session-based Recommendation with Hypergraph Attention Networks", SDM 2021. This
follows the authors' code, which adds the residuals, the LayerNorms and the FFN.
"""

from typing import Any

import numpy as np
from torch import Tensor, nn

from recbole_stchgat.data.dataset import SessionDataset
from recbole_stchgat.data.prefixes import Batch
from recbole_stchgat.data.ragged import Ints
from recbole_stchgat.data.transform import GraphTransform
from recbole_stchgat.models.base import Encoding, NextClickModel
from recbole_stchgat.models.layers.links import Links, take
from recbole_stchgat.models.layers.ops import Dropout
from recbole_stchgat.settings.models import ModelSettings, Recipe
from recbole_stchgat.settings.schema import Rate, UpTo100


class SHARESettings(ModelSettings):
    max_window: UpTo100
    dropout_prob: Rate


class SHARE(NextClickModel):
    """X1 = X0 + drop(layer1(X0));  X2 = X0 + drop(layer2(X1));  H is X2 by position
    v = h_n + drop(Wo Attention(LN(h_n) Wq, H Wk, H Wv))
    s = LN(v + drop(FFN(LN(v))))
    """

    Settings = SHARESettings
    reads_sessions = False

    def __init__(self, config: Any, dataset: SessionDataset) -> None:
        settings = SHARESettings.read(config)
        size = settings.embedding_size
        super().__init__(config, dataset, Recipe.of_baseline(config, size))
        self.transform = GraphTransform(self.dataset.history, None, settings.max_window, None)
        self.drop = Dropout(settings.dropout_prob)
        self.layers = nn.ModuleList(
            WindowAttention(size, self.drop, maps) for maps in (False, True)
        )
        self.wq, self.wk, self.wv, self.wo = (nn.Linear(size, size, bias=False) for _ in range(4))
        self.ffn = nn.Sequential(nn.Linear(size, size), nn.ReLU(), nn.Linear(size, size))
        self.norms = nn.ModuleList(nn.LayerNorm(size) for _ in range(3))
        self.start_uniform()
        if config["recipe"]:  # gains near 0, as in the authors' code, would outlast its few steps
            for norm in self.norms.children():
                nn.init.ones_(norm.get_parameter("weight"))

    def encode(self, batch: Batch, *extra_items: Ints) -> Encoding:
        graph = self.transform(batch)
        assert graph.hypergraph is not None
        start, *extras = self.items(graph.items.values, *extra_items)
        nodes = start = self.dropped_out(start)
        windows = Links(graph.hypergraph.edges, len(nodes), nodes.device)
        for layer in self.layers:
            nodes = start + self.drop(layer(nodes, windows))

        before_attention, before_ffn, at_end = self.norms
        clicks, last = Links(graph.clicks, len(nodes), nodes.device), take(nodes, graph.last_nodes)
        query = self.wq(before_attention(last)) @ self.wk.weight / np.sqrt(last.shape[1])
        attended = clicks.sum(nodes, self.drop(clicks.softmax(clicks.dot(query, nodes))))
        v = last + self.drop(self.wo(self.wv(attended)))
        return Encoding(at_end(v + self.drop(self.ffn(before_ffn(v)))), extras)


class WindowAttention(nn.Module):
    """K = X Wa;  V = X, or X Wb
    y_f = Σ_{i in f} softmax_i(u·K_i / √d) V_i
    out_i = Σ_{f ∋ i} softmax_f(K_i·(y_f Wc) / √d) y_f
    """

    def __init__(self, size: int, drop: Dropout, maps_values: bool) -> None:
        super().__init__()
        self.drop, self.scale = drop, size**-0.5
        self.wa, self.wc = nn.Linear(size, size, bias=False), nn.Linear(size, size, bias=False)
        self.wb = nn.Linear(size, size, bias=False) if maps_values else nn.Identity()
        self.u = nn.Linear(size, 1, bias=False)

    def forward(self, nodes: Tensor, windows: Links) -> Tensor:
        keys, memberships = self.scale * self.wa(nodes), windows.reversed
        weights = windows.softmax(self.u(keys)[:, 0].index_select(0, windows.members))
        edges = windows.sum(self.wb(nodes), self.drop(weights))
        weights = memberships.softmax(memberships.dot(keys @ self.wc.weight, edges))
        return memberships.sum(edges, self.drop(weights))
