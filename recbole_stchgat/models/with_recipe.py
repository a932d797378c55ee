"""A RecBole model's own network, trained by our recipe."""

import inspect
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from recbole_stchgat.data.dataset import SessionDataset
from recbole_stchgat.data.prefixes import Batch
from recbole_stchgat.data.ragged import Ints
from recbole_stchgat.errors import UserError
from recbole_stchgat.models.base import Encoding, NextClickModel
from recbole_stchgat.models.layers.links import take
from recbole_stchgat.models.layers.uploads import to_device
from recbole_stchgat.settings.models import Recipe

_WIDTHS = np.array([1, 2, 3, 4, 6, 9, 13, 20, 32, 64, 128])


class WithRecipe(NextClickModel):
    """The network's `forward` gives s. Its item table, scores and loss are replaced by ours.

    A user's network keeps terms of its own through two optional methods: `extra_loss(interaction)`
    is added to the loss, and `extra_scores(interaction)` [prefixes, items] to the scores.
    """

    def __init__(self, config: Any, dataset: SessionDataset) -> None:
        network = config.model_class(config, dataset)
        table = dict(network.named_children()).get("item_embedding")
        if not isinstance(table, nn.Embedding):
            raise UserError(
                f"The recipe needs {config['model']} to keep its items in an nn.Embedding "
                "named item_embedding. Name it so, or leave the recipe out."
            )
        super().__init__(config, dataset, Recipe.of_baseline(config, table.embedding_dim))
        network.item_embedding = _Lookup(self._vectors, self._table, table)
        self.network, self.own_methods = network, set(dir(network))
        self.takes_lengths = len(inspect.signature(network.forward).parameters) > 1  # CORE does not
        is_users_own = self.reads_whole_table = self.reads_sessions = config.spec.is_users_own
        # Most of a stock batch is padding, so rows of like length go through together. A user's
        # network may rely on the full width.
        limit = self.max_seq_length
        self.widths = np.append(_WIDTHS[(limit > _WIDTHS) & (not is_users_own)], limit)

    def encode(self, batch: Batch, *extra_items: Ints) -> Encoding:
        widths = self.widths[np.searchsorted(self.widths, batch.lengths)]
        parts = []
        for width in np.unique(widths):
            group = batch[(widths == width).nonzero()[0]]
            inputs = (group.items[:, :width].copy(), group.lengths)[: 1 + self.takes_lengths]
            parts.append(self.network(*(to_device(array, self.device) for array in inputs)))
        sessions = take(torch.cat(parts), np.argsort(np.argsort(widths, kind="stable")))
        encoding = Encoding(sessions, list(self.items(*extra_items)) if extra_items else [])
        if "extra_loss" in self.own_methods:
            encoding = replace(encoding, side_loss=partial(self._extra, "extra_loss", batch))
        if "extra_scores" in self.own_methods:
            terms = self._extra("extra_scores", batch.without_targets())
            encoding = replace(encoding, score_terms=terms.expand(len(batch), self.n_items))
        return encoding

    def _extra(self, method: str, batch: Batch) -> Tensor:
        interaction = self.dataset.interaction(batch).to(self.device)
        return torch.as_tensor(getattr(self.network, method)(interaction), device=self.device)

    def _vectors(self, items: Tensor) -> Tensor:
        (vectors,) = self.items(items.flatten().cpu().numpy())
        return self.dropped_out(vectors).view(*items.shape, -1) * (items > 0)[..., None]

    def _table(self) -> Tensor:
        return nn.functional.pad(self.items.all()[1:], (0, 0, 1, 0))


class _Lookup(nn.Module):
    """Stands in for the network's embedding, without owning the table a second time."""

    padding_idx = 0

    def __init__(
        self, vectors: Callable[[Tensor], Tensor], table: Callable[[], Tensor], old: nn.Embedding
    ) -> None:
        super().__init__()
        self.vectors, self.table = vectors, table
        self.num_embeddings, self.embedding_dim = old.num_embeddings, old.embedding_dim

    @property
    def weight(self) -> Tensor:
        return self.table()

    def forward(self, items: Tensor) -> Tensor:
        return self.vectors(items)
