"""STAM, adapted to sessions. It is not the published model, which has users.

Yang et al., "STAM: A Spatiotemporal Aggregation Method for Graph Neural Network-based
Recommendation", WWW 2022. Training sessions play the users, and start as the mean of their clicks.
A prefix is one more user, which only receives.
"""

from typing import Any, Self

import numpy as np
import torch
from pydantic import model_validator
from torch import Tensor, nn
from torch.nn.functional import scaled_dot_product_attention

from recbole_stchgat.data.dataset import SessionDataset
from recbole_stchgat.data.history import History
from recbole_stchgat.data.prefixes import Batch
from recbole_stchgat.data.ragged import Ints, Ragged
from recbole_stchgat.models.base import Encoding, NextClickModel
from recbole_stchgat.models.layers.caching import Caching
from recbole_stchgat.models.layers.links import Links, take
from recbole_stchgat.models.layers.ops import unit
from recbole_stchgat.models.layers.uploads import to_device
from recbole_stchgat.settings.models import ModelSettings, Recipe
from recbole_stchgat.settings.schema import Count, Layers

_LINKS_AT_ONCE = 16_384


class STAMSettings(ModelSettings):
    n_layers: Layers
    n_heads: Count

    @model_validator(mode="after")
    def _splits_evenly(self) -> Self:
        return self.check_divides("n_heads", self.n_heads)


class STAM(NextClickModel, Caching):
    """state_l(node) = Σ_j w_j state_(l-1)(j), over the node's latest neighbours.

    s and the candidates are means over the layers. The graph's w are worked out once per epoch,
    without gradient, so the attention learns through the prefixes alone.
    """

    Settings = STAMSettings
    reads_whole_table = True

    def __init__(self, config: Any, dataset: SessionDataset) -> None:
        settings = STAMSettings.read(config)
        size, heads = settings.embedding_size, settings.n_heads
        super().__init__(config, dataset, Recipe.of_baseline(config, size))
        self.depth, limit = settings.n_layers, self.max_seq_length
        self.attention = OrderedAttention(size, heads, limit)

        past = History(self.dataset.sessions, self.n_items)
        holders = past.postings.tails(limit).lookup(past.session_of_click)
        # Only the sessions that some item listens to matter.
        self.senders, slots = np.unique(holders.values, return_inverse=True)
        clicks = past.sessions.clicks.select(self.senders)
        self.all_clicks = Links(clicks, self.n_items, self.device)
        self.latest_clicks = Links(clicks.tails(limit), self.n_items, self.device)
        self.holders = Links(Ragged(slots, holders.offsets), len(self.senders), self.device)

    @classmethod
    def caveat(cls, has_times: bool) -> str:
        return "adapted"

    def encode(self, batch: Batch, *extra_items: Ints) -> Encoding:
        table, states = self.cached("graph", lambda: self._propagate(batch))
        clicks = batch.clicks
        own = Links(clicks.places_in_order(), len(clicks.values), self.device)
        first = self.dropped_out(take(states[0], clicks.values))
        start = own.mean(first)
        received = sum((take(state, clicks.values) for state in states[1:-1]), first)
        sessions = start + own.sum(received, self.attention(own.lists, first, start))
        return Encoding.against(table, sessions / len(states), extra_items)

    def _propagate(self, batch: Batch) -> tuple[Tensor, list[Tensor]]:
        x = self.items.all()
        u = self.all_clicks.mean(x)
        if "weights" not in self.cache or not self.training:
            with torch.no_grad():
                self.cache["weights"] = (
                    self.attention(self.latest_clicks.lists, x, u),
                    self.attention(self.holders.lists, u, x),
                )
        of_clicks, of_holders = self.cache["weights"]
        if self.training:  # the batch's own sessions hold its labels
            kept = ~np.isin(self.senders, batch.sessions)[self.holders.lists.values]
            of_holders = of_holders * to_device(kept, self.device)
            totals = x.new_zeros(len(x)).index_add(0, self.holders.owners, of_holders)
            of_holders = of_holders / totals.clamp_min(1e-30)[self.holders.owners]
        states = [x]
        for number in range(self.depth):
            states.append(self.holders.sum(u, of_holders))
            if number < self.depth - 1:  # nothing reads the sessions after the last layer
                u = self.latest_clicks.sum(states[-2], of_clicks)
        return self.as_candidates(sum(states[1:], x) / len(states)), states


class OrderedAttention(nn.Module):
    """T_j = x_j + p_j;  B = self-attention(T);  O_j = unit(B_j + W B_j + c + T_j)
    w_j = softmax_j(O_j·x_node)
    """

    def __init__(self, size: int, heads: int, limit: int) -> None:
        super().__init__()
        self.heads = heads
        self.positions = nn.Parameter(torch.empty(limit, size).uniform_(-(size**-0.5), size**-0.5))
        self.qkv, self.w = nn.Linear(size, 3 * size, bias=False), nn.Linear(size, size)

    def forward(self, lists: Ragged, neighbours: Tensor, nodes: Tensor) -> Tensor:
        """[links]. Each node lists its neighbours oldest first; lists of one length go together."""
        weights, places, lengths = [], [], lists.lengths
        for length in np.unique(lengths[lengths > 0]).tolist():
            same = (lengths == length).nonzero()[0]
            for part in np.array_split(same, -(-len(same) * length // _LINKS_AT_ONCE)):
                places.append((lists.offsets[part, None] + np.arange(length)).ravel())
                t = take(neighbours, lists.values[places[-1]]).view(len(part), length, -1)
                t = t + self.positions[:length].flip(0)
                q, k, v = self.qkv(t).unflatten(2, (3, self.heads, -1)).permute(2, 0, 3, 1, 4)
                b = scaled_dot_product_attention(q, k, v).transpose(1, 2).flatten(2)
                scores = (unit(t + b + self.w(b)) * take(nodes, part)[:, None]).sum(2)
                weights.append(scores.softmax(1).flatten())
        return torch.cat(weights)[to_device(np.concatenate(places).argsort(), nodes.device)]
