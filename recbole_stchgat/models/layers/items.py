"""The item table."""

import numpy as np
import torch
from torch import Tensor, nn

from recbole_stchgat.data.ragged import Ints, unique_with_places
from recbole_stchgat.models.layers.caching import Caching
from recbole_stchgat.models.layers.links import Links
from recbole_stchgat.models.layers.ops import unit
from recbole_stchgat.models.layers.uploads import to_device

_LARGEST_COPY = 2**25  # numbers


class ItemTable(Caching):
    """One vector per item, read by the encoder and scored against by the readout.

    With `unit_length`, every vector is normalised as it is read.
    """

    def __init__(self, count: int, size: int, unit_length: bool) -> None:
        super().__init__()
        self.unit_length = unit_length
        self.embedding = nn.Embedding(count, size)
        nn.init.uniform_(self.embedding.weight, -(size**-0.5), size**-0.5)

    def all(self) -> Tensor:
        return self.cached("all", lambda: self._finish(self.embedding.weight))

    def columns(self) -> Tensor:
        """[d, items]. Laid out so, it meets a few prefixes several times faster on a CPU."""
        if torch.is_grad_enabled() or self.embedding.weight.numel() > _LARGEST_COPY:
            return self.all().T
        return self.cached("columns", lambda: self.all().T.contiguous())

    def forward(self, *groups: Ints) -> tuple[Tensor, ...]:
        """The vectors of each group of items.

        A step reads the table once and each row once, so that its gradient can stay sparse and
        its cost does not grow with the catalogue.
        """
        device, items = self.embedding.weight.device, np.concatenate(groups)
        if self.training or torch.is_grad_enabled():
            rows, slots = unique_with_places(items)
            links = Links.to_rows(slots, len(rows), device)
            vectors = links.sum(self._finish(self.embedding(to_device(rows, device))))
        else:
            vectors = self.all().index_select(0, to_device(items, device))
        return vectors.split_with_sizes([len(group) for group in groups])

    def _finish(self, vectors: Tensor) -> Tensor:
        return unit(vectors) if self.unit_length else vectors
