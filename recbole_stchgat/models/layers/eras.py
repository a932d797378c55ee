"""What is in fashion when: a learned vector for each stretch of the training period."""

from collections.abc import Callable
from functools import partial

import numpy as np
import torch
from torch import Tensor, nn

from recbole_stchgat.data.ragged import Floats
from recbole_stchgat.models.layers.caching import Caching
from recbole_stchgat.models.layers.ops import unit
from recbole_stchgat.models.layers.uploads import Upload


class Eras(Caching):
    """Unit vectors at evenly spaced moments, blended linearly in between. Not in the paper.

    Added to a session's vector, they let an item's score rise and fall over time, and the latest
    serves every new session. Without them, a new session gets the fashion of the average past.
    """

    def __init__(self, size: int, count: int) -> None:
        super().__init__()
        self.vectors = nn.Parameter(torch.randn(count, size) * size**-0.5)

    def at(self, moments: Floats) -> Callable[[], Tensor]:
        """[prefixes] moments, 0 at the start of training and 1 at its end or later, to vectors."""
        count = len(self.vectors)
        places = np.minimum(moments, 1) * (count - 1)
        shares = np.maximum(1 - np.abs(places[:, None] - np.arange(count)), 0)
        return partial(self, Upload(shares, self.vectors.device))

    def forward(self, shares: Upload) -> Tensor:
        vectors = self.cached("vectors", lambda: unit(self.vectors))
        return shares.tensor.to(vectors.dtype) @ vectors
