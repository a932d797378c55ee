"""HIDE.

Li et al., "Enhancing Hypergraph Neural Networks with Intent Disentanglement for Session-based
Recommendation", SIGIR 2022. This follows the authors' code, in which a transition hyperedge holds
a node's followers.
"""

from typing import Any, Self

import numpy as np
import torch
from pydantic import model_validator
from torch import Tensor, nn
from torch.nn.functional import cross_entropy, leaky_relu

from recbole_stchgat.data.dataset import SessionDataset
from recbole_stchgat.data.prefixes import Batch
from recbole_stchgat.data.ragged import Ints, Ragged
from recbole_stchgat.data.transform import Graph, GraphTransform, sliding_windows
from recbole_stchgat.models.base import Encoding, NextClickModel
from recbole_stchgat.models.layers.caching import Caching
from recbole_stchgat.models.layers.links import Links, take
from recbole_stchgat.models.layers.ops import unit
from recbole_stchgat.models.layers.readout import Fusion, start_positive
from recbole_stchgat.models.stchgat.temporal import SLOPE
from recbole_stchgat.settings.models import ModelSettings, Recipe
from recbole_stchgat.settings.schema import Count, Rate, UpTo100, Weight

SCALE = 10


class HIDESettings(ModelSettings):
    intents: Count
    max_window: UpTo100
    intent_share: Rate
    intent_weight: Weight

    @model_validator(mode="after")
    def _splits_evenly(self) -> Self:
        return self.check_divides("intents", self.intents)


class HIDE(NextClickModel, Caching):
    """Each of K chunks of the embeddings passes through its own `IntentLayer`; h joins them.

    g = W2 [mean(h) ‖ h_n];  z_t = tanh(W1 [p_(n-t) ‖ h_t])
    s = 10 Σ_t q·σ([W3 z_t ‖ W4 g ‖ W5 (g ⊙ h_t)]) h_t

    A shared classifier must tell each chunk's number from its mean.
    """

    Settings = HIDESettings
    reads_sessions = False
    reads_whole_table = True

    def __init__(self, config: Any, dataset: SessionDataset) -> None:
        settings = HIDESettings.read(config)
        size, intents = settings.embedding_size, settings.intents
        super().__init__(config, dataset, Recipe.of_baseline(config, size))
        self.transform = GraphTransform(self.dataset.history, None, None, None)
        self.max_window, self.intent_weight = settings.max_window, settings.intent_weight
        self.layers = nn.ModuleList(
            IntentLayer(size // intents, settings.intent_share) for _ in range(intents)
        )
        self.classifier = nn.Linear(size // intents, intents)
        self.fusion = Fusion(size, self.max_seq_length, dwell=False)
        self.w2 = nn.Linear(2 * size, size, bias=False)
        self.w3, self.w4, self.w5 = (nn.Linear(size, size) for _ in range(3))
        self.q = nn.Parameter(torch.empty(3, size))
        self.start_uniform()
        if self.recipe.cosine_scale is not None:
            start_positive(self.q)

    def encode(self, batch: Batch, *extra_items: Ints) -> Encoding:
        graph, count = self.transform(batch), len(self.layers)
        nodes, *extras = self.items(graph.items.values, *extra_items)
        nodes = self.dropped_out(nodes)
        clicks = Links(graph.clicks, len(nodes), nodes.device)
        centre = self.cached("centre", lambda: self.items.all()[1:].mean(0))
        means = take(clicks.mean(nodes), graph.items.owners)
        windows = sliding_windows(graph.clicks, graph.steps_back, self.max_window, shortest=2)
        edges = windows, transitions(graph)
        chunks = zip(
            self.layers, *(x.chunk(count, -1) for x in (nodes, means, centre)), strict=True
        )
        h = torch.cat([layer(x, m, o, edges, graph.items) for layer, x, m, o in chunks], 1)

        g = self.w2(torch.cat([clicks.mean(h), take(h, graph.last_nodes)], 1))
        g = take(g, graph.clicks.owners)
        parts = (
            self.w3(self.fusion(h, graph)),
            self.w4(g),
            self.w5(g * take(h, graph.clicks.values)),
        )
        weights = torch.stack([part.sigmoid() @ q for part, q in zip(parts, self.q, strict=True)])

        def disentanglement() -> Tensor:
            prefixes = Links(graph.items.places_in_order(), len(h), h.device)
            guesses = self.classifier(prefixes.mean(h).view(len(batch) * count, -1))
            truth = torch.arange(count, device=h.device).repeat(len(batch))
            return self.intent_weight * cross_entropy(guesses, truth)

        return Encoding(SCALE * clicks.sum(h, weights.sum(0)), extras, disentanglement)


class IntentLayer(nn.Module):
    """With m the prefix's mean, o the catalogue's, and r the kind of hyperedge f:

    y_f = Σ_{i in f} softmax_i(LeakyReLU(a_r·(Σ_{j in f} x_j ⊙ x_i))) x_i
    v_i = Σ_{f ∋ i} softmax_f(LeakyReLU(u_r·(y_f ⊙ (x_i + m)))) y_f
    v_i ← v_i + v_i ⊙ σ(v_i ⊙ o)

    The kinds are windows, transitions, and one hyperedge of the prefix's nodes nearest to o.
    """

    def __init__(self, size: int, share: float) -> None:
        super().__init__()
        self.share = share
        self.a, self.u = nn.Parameter(torch.empty(3, size)), nn.Parameter(torch.empty(3, size))

    def forward(
        self, x: Tensor, m: Tensor, o: Tensor, fixed: tuple[Ragged, Ragged], prefixes: Ragged
    ) -> Tensor:
        closeness = (unit(x) * o).sum(1).detach().cpu().numpy()
        intent = prefixes.places_in_order().best(closeness, self._quota(prefixes.lengths))
        kinds = np.arange(3).repeat([len(fixed[0]), len(fixed[1]), len(intent)])
        edges = Links(fixed[0].followed_by(fixed[1]).followed_by(intent), len(x), x.device)
        scores = edges.dot(edges.sum(x) * take(self.a, kinds), x)
        y = edges.sum(x, edges.softmax(leaky_relu(scores, SLOPE)))
        memberships = edges.reversed
        scores = memberships.dot(x + m, y * take(self.u, kinds))
        v = memberships.sum(y, memberships.softmax(leaky_relu(scores, SLOPE)))
        return v + v * (v * o).sigmoid()

    def _quota(self, nodes: Ints) -> Ints:
        return (self.share * nodes).astype(np.int64) + 1


def transitions(graph: Graph) -> Ragged:
    """For each node, itself and the nodes that directly follow it."""
    nodes, (before, after) = np.arange(len(graph.items.values)), graph.clicks.pairs(1)
    return Ragged.from_pairs(np.append(nodes, before), np.append(nodes, after), len(nodes))
