"""What tends to follow a much-clicked item: a learned vector for each. Not in the paper."""

from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor, nn

from recbole_stchgat.data.prefixes import Batch
from recbole_stchgat.data.ragged import Ints
from recbole_stchgat.models.layers.links import Links
from recbole_stchgat.models.layers.uploads import Upload

_HALF_TRUST = 300  # the clicks at which an item's vector counts half


class Successors(nn.Module):
    """The last click's vector times clicks / (clicks + 300), or 0 if it has none.

    One table serves as input and output, so a prefix scores an item for being like its clicks.
    That cannot say that B follows A but A does not follow B, or that A is seldom clicked twice.
    With `both_ways`, an item has a second vector for sessions that are read backwards.
    """

    def __init__(self, size: int, clicks: Ints, count: int, both_ways: bool) -> None:
        super().__init__()
        chosen = np.argsort(-clicks, kind="stable")[:count]
        self.ways = 1 + both_ways
        self.vectors = nn.Parameter(torch.zeros(self.ways * len(chosen), size))
        self.slots, self.trust = np.zeros(len(clicks), np.int64), np.zeros(len(clicks))
        self.slots[chosen] = np.arange(len(chosen))
        self.trust[chosen] = clicks[chosen] / (clicks[chosen] + _HALF_TRUST)

    @torch.no_grad()
    def inherit(self, older: "Successors") -> None:
        """The most clicked items have changed, so each vector moves to its item's new slot."""
        (items,) = np.nonzero(older.trust * self.trust[: len(older.trust)])
        new, old = (each.vectors.unflatten(0, (self.ways, -1)) for each in (self, older))
        new.zero_()[:, self.slots[items]] = old[:, older.slots[items]]

    def after(self, batch: Batch) -> Callable[[], Tensor]:
        """[prefixes, d]."""
        device, last_items = self.vectors.device, batch.last_items
        slots = self.slots[last_items] + batch.backwards * (len(self.vectors) // 2)
        links = Links.to_rows(slots, len(self.vectors), device)
        trust = Upload(self.trust[last_items], device)
        return lambda: links.sum(self.vectors, trust.tensor)
