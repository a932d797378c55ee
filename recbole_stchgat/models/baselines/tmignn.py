"""TMI-GNN, reconstructed: no code is known, so the formulas and the settings are our reading.

Shen et al., "Temporal aware Multi-Interest Graph Neural Network for Session-based
Recommendation", arXiv 2112.15328, 2021. Its three relations and two time signals are kept.
"""

from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import leaky_relu

from recbole_stchgat.data.dataset import SessionDataset
from recbole_stchgat.data.prefixes import Batch
from recbole_stchgat.data.ragged import Floats, Ints, Ragged
from recbole_stchgat.models.base import Encoding, NextClickModel
from recbole_stchgat.models.layers.caching import Caching
from recbole_stchgat.models.layers.links import Links, take
from recbole_stchgat.models.layers.ops import unit
from recbole_stchgat.models.layers.uploads import to_device
from recbole_stchgat.models.stchgat.temporal import SLOPE
from recbole_stchgat.settings.models import ModelSettings, Recipe
from recbole_stchgat.settings.schema import Layers, Weight

SCALE, TICK_SECONDS, MAX_TICKS = 12, 8, 300


class Timeline:
    """A batch's clicks, each a node. Where a prefix has no times, they are one tick apart."""

    def __init__(self, batch: Batch, device: torch.device) -> None:
        lists = batch.clicks.places_in_order()
        place = lists.values - lists.offsets[lists.owners]
        self.steps_back = batch.lengths[lists.owners] - 1 - place
        seconds = batch.times - batch.times[:, :1]  # in float64, which Unix times need
        seconds = seconds[batch.filled]
        is_timed = np.bincount(lists.owners, np.isnan(seconds)) == 0
        seconds = np.where(is_timed[lists.owners], seconds, TICK_SECONDS * place)
        self.seconds = to_device(seconds, device)
        self.ages = _ticks(seconds[lists.values + self.steps_back] - seconds)

        sides = Ragged.uniform(np.stack([lists.values - 1, lists.values + 1], 1))
        adjacent = sides.where(np.stack([place > 0, self.steps_back > 0], 1).ravel())
        self.gaps = _ticks(seconds[adjacent.owners] - seconds[adjacent.values])
        self.adjacent = Links(adjacent, len(place), device)
        self.prefixes, self.prefix_of_click = Links(lists, len(place), device), lists.owners

    def spread(self, per_prefix: Tensor) -> Tensor:
        return take(per_prefix, self.prefix_of_click)


class TMIGNNSettings(ModelSettings):
    interests: Layers
    n_layers: Layers
    diversity_weight: Weight


class TMIGNN(NextClickModel, Caching):
    """After the layers, with τ an embedding of time:

    G = σ(W7 [e_t ‖ v_t]);  h_t = G ⊙ e_t + (1 - G) ⊙ v_t
    z_t = tanh(W8 [h_t ‖ p_(n-t) ‖ τ(T_n - T_t)])
    s_k = W11 [g_k ‖ Σ_t q·σ(W9 z_t + W10 g_k + c) h_t];  score_j = 12 max_k cos(s_k, e_j)

    The interests' mean pairwise cosine is added to the loss.
    """

    Settings = TMIGNNSettings
    reads_sessions = False

    def __init__(self, config: Any, dataset: SessionDataset) -> None:
        settings = TMIGNNSettings.read(config)
        size = settings.embedding_size
        super().__init__(config, dataset, Recipe.of_baseline(config, size))
        self.reads_whole_table = self.recipe.cosine_scale is None
        self.diversity_weight = settings.diversity_weight
        self.interests = nn.Parameter(torch.empty(settings.interests, size))
        self.tau = nn.Parameter(torch.empty(MAX_TICKS + 1, size))
        self.positions = nn.Parameter(torch.empty(self.max_seq_length, size))
        self.layers = nn.ModuleList(InterestLayer(size) for _ in range(settings.n_layers))
        self.w7, self.w11 = (nn.Linear(2 * size, size, bias=False) for _ in range(2))
        self.w8, self.w9 = nn.Linear(3 * size, size, bias=False), nn.Linear(size, size, bias=False)
        self.w10, self.q = nn.Linear(size, size), nn.Linear(size, 1, bias=False)
        self.start_uniform()

    @classmethod
    def caveat(cls, has_times: bool) -> str:
        return "reconstructed" if has_times else "reconstructed, order only"

    def encode(self, batch: Batch, *extra_items: Ints) -> Encoding:
        line = Timeline(batch, self.device)
        e, *extras = self.items(batch.clicks.values, *extra_items)
        v = e = self.dropped_out(e)
        interests = list(line.prefixes.mean(e) + self.interests[:, None])
        for layer in self.layers:
            v, interests = layer(v, interests, self.tau, line)

        gate = self.w7(torch.cat([e, v], 1)).sigmoid()
        h = gate * e + (1 - gate) * v
        context = take(self.positions, line.steps_back), take(self.tau, line.ages)
        z = self.w9(self.w8(torch.cat([h, *context], 1)).tanh())
        weights = [self.q((z + line.spread(self.w10(g))).sigmoid())[:, 0] for g in interests]
        g, pooled = torch.stack(interests), torch.stack([line.prefixes.sum(h, w) for w in weights])
        sessions = self.w11(torch.cat([g, pooled], 2)).to(e.dtype)

        def overlap() -> Tensor:
            directions, count = unit(g), len(g)
            among_others = directions.sum(0).square().sum(1).mean() - count
            return self.diversity_weight * among_others / max(count * (count - 1), 1)

        if not self.reads_whole_table:  # the recipe takes the cosines
            return Encoding(sessions, extras, overlap)
        table = self.cached("table", lambda: unit(self.items.all()))
        return Encoding.against(table, SCALE * unit(sessions), extra_items, overlap)


class InterestLayer(nn.Module):
    """Click to click, for the adjacent j:
        v'_t = GRU(Σ_j softmax_j(MLP(τ(|T_t - T_j|))) v_j, v_t)
    Click to interest:
        w_kt = softmax_t(a·LeakyReLU(W1 g_k + W2 v_t));  g_k ← Σ_t w_kt W3 v_t
    Interest to click, with C_k and S_k the mean and mean deviation of T under w_k:
        r_tk = softmax_k(u·LeakyReLU(W4 v_t + W5 g_k + c |T_t - C_k| / (S_k + 1)))
        v_t ← (v'_t + Σ_k r_tk W6 g_k) / 2
    """

    def __init__(self, size: int) -> None:
        super().__init__()
        self.mlp = nn.Sequential(nn.Linear(size, size), nn.ReLU(), nn.Linear(size, 1, bias=False))
        self.gru = nn.GRUCell(size, size)
        self.w1, self.w2, self.w3, self.w4, self.w5, self.w6 = (
            nn.Linear(size, size, bias=False) for _ in range(6)
        )
        self.a, self.u, self.c = (nn.Parameter(torch.empty(size)) for _ in range(3))

    def forward(
        self, v: Tensor, interests: list[Tensor], tau: Tensor, line: Timeline
    ) -> tuple[Tensor, list[Tensor]]:
        prefixes, seconds = line.prefixes, line.seconds.to(v.dtype)[:, None]
        closeness = line.adjacent.softmax(take(self.mlp(tau), line.gaps)[:, 0])
        stepped = self.gru(line.adjacent.sum(v, closeness), v)

        as_member, as_receiver, updated, claims = self.w2(v), self.w4(v), [], []
        for g in interests:
            w = prefixes.softmax(leaky_relu(line.spread(self.w1(g)) + as_member, SLOPE) @ self.a)
            updated.append(self.w3(prefixes.sum(v, w)).to(v.dtype))
            distance = (seconds - line.spread(prefixes.sum(seconds, w))).abs()
            distance = distance / (line.spread(prefixes.sum(distance, w)) + 1)
            hidden = as_receiver + line.spread(self.w5(updated[-1])) + self.c * distance
            claims.append(leaky_relu(hidden, SLOPE) @ self.u)
        messages = torch.stack([line.spread(self.w6(g)) for g in updated])
        return (
            stepped + (torch.stack(claims).softmax(0)[..., None] * messages).sum(0)
        ) / 2, updated


def _ticks(seconds: Floats) -> Ints:
    return np.minimum(np.abs(seconds) // TICK_SECONDS, MAX_TICKS).astype(np.int64)
