"""A RecBole model's own network, trained by our recipe."""

import inspect
from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from recbole_stchgat.data.dataset import SessionDataset
from recbole_stchgat.data.prefixes import Batch
from recbole_stchgat.data.ragged import Ints
from recbole_stchgat.errors import UserError
from recbole_stchgat.models.base import Encoding, NextClickModel
from recbole_stchgat.models.layers.links import take, to_device
from recbole_stchgat.models.registry import TAKE_RECIPE
from recbole_stchgat.models.stchgat.settings import Recipe

_WIDTHS = np.array([1, 2, 3, 4, 6, 9, 13, 20, 32, 64, 128])


class WithRecipe(NextClickModel):
    """The network's `forward` gives s. Its item table, scores and loss are replaced by ours."""

    def __init__(self, config: Any, dataset: SessionDataset) -> None:
        network = config.model_class(config, dataset)
        table = getattr(network, "item_embedding", None)
        if not isinstance(table, nn.Embedding):
            raise UserError(
                f"The recipe needs {config['model']} to keep its items in an nn.Embedding "
                "named item_embedding. Name it so, or leave the recipe out."
            )
        super().__init__(config, dataset, Recipe.of_baseline(config, table.embedding_dim))
        network.item_embedding = _Lookup(self._vectors)
        self.network = network
        self.takes_lengths = len(inspect.signature(network.forward).parameters) > 1  # CORE does not
        # Most of a stock batch is padding, so rows of like length go through together. A user's
        # network may rely on the full width.
        limit, can_trim = self.max_seq_length, config.model_name in TAKE_RECIPE
        self.widths = np.append(_WIDTHS[(limit > _WIDTHS) & can_trim], limit)

    def encode(self, batch: Batch, *extra_items: Ints) -> Encoding:
        widths = self.widths[np.searchsorted(self.widths, batch.lengths)]
        parts = []
        for width in np.unique(widths):
            group = batch[(widths == width).nonzero()[0]]
            inputs = (group.items[:, :width].copy(), group.lengths)[: 1 + self.takes_lengths]
            parts.append(self.network(*(to_device(array, self.device) for array in inputs)))
        sessions = take(torch.cat(parts), np.argsort(np.argsort(widths, kind="stable")))
        return Encoding(sessions, list(self.items(*extra_items)) if extra_items else [])

    def _vectors(self, items: Tensor) -> Tensor:
        (vectors,) = self.items(items.flatten().cpu().numpy())
        return self.dropped_out(vectors).view(*items.shape, -1) * (items > 0)[..., None]


class _Lookup(nn.Module):
    """Stands in for the network's embedding, without owning the table a second time."""

    def __init__(self, vectors: Callable[[Tensor], Tensor]) -> None:
        super().__init__()
        self.vectors = vectors

    def forward(self, items: Tensor) -> Tensor:
        return self.vectors(items)
