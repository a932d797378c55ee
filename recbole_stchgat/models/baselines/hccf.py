"""HCCF, adapted to sessions. It is not the published model, which has users and ignores order.

Xia et al., "Hypergraph Contrastive Collaborative Filtering", SIGIR 2022. Training sessions play
the users, and start as the mean of their clicks. A prefix is one more user, which only receives.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy

from recbole_stchgat.data.dataset import SessionDataset
from recbole_stchgat.data.prefixes import Batch
from recbole_stchgat.data.ragged import Ints, Ragged
from recbole_stchgat.models.base import Encoding, NextClickModel
from recbole_stchgat.models.layers.caching import Caching
from recbole_stchgat.models.layers.links import Links, take
from recbole_stchgat.models.layers.ops import Dropout, unit
from recbole_stchgat.models.layers.uploads import to_device
from recbole_stchgat.settings.models import ModelSettings, Recipe
from recbole_stchgat.settings.schema import Count, Layers, Rate, Weight


@dataclass(frozen=True)
class Layer:
    before: Tensor  # X as the layer found it
    mu: Tensor
    local: Tensor  # the two terms of the new X
    wide: Tensor


class HCCFSettings(ModelSettings):
    n_layers: Layers
    hyperedges: Count
    dropout_prob: Rate
    contrastive_weight: Weight
    graph_sessions: Count | None


class HCCF(NextClickModel, Caching):
    """With A the session-item matrix over √(degrees), each layer takes the last one's states to

    U ← A X + Hu Mu      Hu = U0 Wu;  Mu = Huᵀ U / #sessions
    X ← Aᵀ U + Hi Mi     Hi = X0 Wi;  Mi = Hiᵀ X / #items
    P ← A_prefix X + P0 Wu Mu

    s and the candidates are P and X summed over the layers. InfoNCE matches each local term,
    the first, to its global term.
    """

    Settings = HCCFSettings
    reads_whole_table = True

    def __init__(self, config: Any, dataset: SessionDataset) -> None:
        settings = HCCFSettings.read(config)
        size = settings.embedding_size
        super().__init__(config, dataset, Recipe.of_baseline(config, size))
        self.depth, self.contrastive_weight = settings.n_layers, settings.contrastive_weight
        self.sample_size, self.drop = settings.graph_sessions, Dropout(settings.dropout_prob)
        self.wu, self.wi = (nn.Linear(size, settings.hyperedges, bias=False) for _ in range(2))
        self.clicks = clicks = self.dataset.sessions.clicks
        self.members = Ragged.from_pairs(clicks.owners, clicks.values, len(clicks))
        self.degrees = np.bincount(self.members.values, minlength=self.n_items).clip(1)

    @classmethod
    def caveat(cls, has_times: bool) -> str:
        return "adapted"

    def encode(self, batch: Batch, *extra_items: Ints) -> Encoding:
        table, layers = self.cached("graph", lambda: self._propagate(*self._senders(batch)))
        clicks, nodes = batch.clicks, batch.clicks.distinct()[0]
        links, weights = self._links(nodes), self._weights(nodes)
        start = self._links(clicks.places_in_order(), len(clicks.values)).mean(
            self.dropped_out(take(layers[0].before, clicks.values))
        )
        memberships = self.wu(start)
        terms = [(links.sum(layer.before, weights), memberships @ layer.mu) for layer in layers]

        def contrast() -> Tensor:
            targets = np.unique(batch.targets)
            of_items = [(take(layer.local, targets), take(layer.wide, targets)) for layer in layers]
            losses = [_info_nce(local, wide) for local, wide in terms + of_items]
            return self.contrastive_weight * torch.stack(losses).sum()

        sessions = sum((local + wide for local, wide in terms), start)
        return Encoding.against(table, sessions, extra_items, contrast)

    def _senders(self, batch: Batch) -> tuple[Ints, float]:
        """The sessions in the graph, and how many each stands for."""
        everyone = np.arange(len(self.clicks))
        if not self.training:
            return everyone, 1.0
        others = np.delete(everyone, batch.sessions)  # the batch's own hold its labels
        if self.sample_size is None or self.sample_size >= len(others):
            return others, 1.0
        drawn = torch.randperm(len(others))[: self.sample_size].sort().values.numpy()
        return others[drawn], len(others) / len(drawn)

    def _propagate(self, chosen: Ints, factor: float) -> tuple[Tensor, list[Layer]]:
        members, x = self.members.select(chosen), self.items.all()
        graph, weights = self._links(members), self._weights(members)
        u = self._links(self.clicks.select(chosen)).mean(x)
        all_hu, all_hi, total, layers = self.wu(u), self.wi(x), x, []
        for number in range(self.depth):
            hu, hi, a = self.drop(all_hu), self.drop(all_hi), self.drop(weights)
            mu = hu.T @ u * (factor / len(self.clicks))
            mi = hi[1:].T @ x[1:] / (self.n_items - 1)
            local = graph.reversed.sum(u, factor * graph.in_reverse(a))
            layers.append(Layer(x, mu, local, (hi @ mi).to(x.dtype)))
            if number < self.depth - 1:  # nothing reads the sessions after the last layer
                u = graph.sum(x, a) + hu @ mu
            x = layers[-1].local + layers[-1].wide
            total = total + x
        return self.as_candidates(total), layers

    def _links(self, lists: Ragged, count: int | None = None) -> Links:
        return Links(lists, count or self.n_items, self.device)

    def _weights(self, nodes: Ragged) -> Tensor:
        degrees = nodes.lengths[nodes.owners] * self.degrees[nodes.values]
        return to_device(degrees**-0.5, self.device).to(self.wu.weight.dtype)


def _info_nce(local: Tensor, wide: Tensor) -> Tensor:
    scores = unit(local.detach()) @ unit(wide).T
    return cross_entropy(scores, torch.arange(len(scores), device=scores.device))
