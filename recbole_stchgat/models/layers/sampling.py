"""The sampled softmax: negatives shared by a batch, with the likeliest items exact."""

from dataclasses import dataclass

import numpy as np
import torch
from scipy.sparse import csr_array
from torch import Tensor

from recbole_stchgat.data.ragged import Floats, Ints, Ragged, unique_with_places
from recbole_stchgat.models.layers.links import Links
from recbole_stchgat.models.layers.losses import LogPartition
from recbole_stchgat.models.layers.uploads import Upload, to_device

_COUNTED_CLICKS, _REACH, _LAST_CLICKS = 2_000_000, 3, 2


@dataclass(frozen=True)
class Negatives:
    items: Ints  # distinct and rising
    log_weights: Floats  # log of how many items each stands for


class NegativeSampler:
    """Draws distinct items by count^power, weighted so that Σ weight·exp(score) is unbiased.

    It is systematic sampling: one random offset, then equal strides along the items' chances.
    """

    def __init__(self, counts: Ints, draws: int, power: float) -> None:
        mass = np.maximum(counts, 1) ** float(power)
        mass[0] = 0
        # No chance may exceed 1. The commonest items are certain, and the others share the rest.
        falling = np.sort(mass)[::-1]
        rates = (draws - np.arange(draws)) / falling[::-1].cumsum()[::-1][:draws]
        self.chances = np.minimum(mass * rates.max(), 1)
        self.cumulative = self.chances.cumsum()
        self.draws = draws

    def __call__(self) -> Negatives:
        points = np.arange(self.draws) + torch.rand((), dtype=torch.float64).item()
        items = np.searchsorted(self.cumulative[:-1], points, side="right")
        return Negatives(items, -np.log(self.chances[items]))


class HardNegatives:
    """The items that are most often clicked near a prefix's last clicks.

    They hold most of the softmax's mass, and a batch's shared draws seldom meet them. Scoring them
    exactly takes most of the variance out of the estimate, and leaves it unbiased.
    """

    def __init__(self, sessions: Ragged, item_count: int, count: int) -> None:
        first = np.searchsorted(sessions.offsets, len(sessions.values) - _COUNTED_CLICKS)
        latest = sessions.select(np.arange(first, len(sessions)))
        nearness = csr_array((item_count, item_count))
        for gap in range(1, _REACH + 1):
            before, after = latest.pairs(gap)
            weights = (before != after) / gap
            nearness += csr_array((weights, (before, after)), nearness.shape)
        nearness += nearness.T
        self.of_item = Ragged.of_matrix(nearness).best(nearness.data, np.full(item_count, count))

    def __call__(self, prefixes: Ragged) -> Ragged:
        last = prefixes.tails(_LAST_CLICKS)
        lists = self.of_item.select(last.values)
        return Ragged(lists.values, lists.offsets[last.offsets])


class SampledSoftmax:
    """`exact` lists per row the distinct items that are scored exactly, the target first.

    They are left out of that row's negatives. With `shares_items`, an item that several rows list
    has one vector for them all.
    """

    def __init__(
        self, exact: Ragged, negatives: Negatives, device: torch.device, shares_items: bool = False
    ) -> None:
        self.exact, self.negatives = exact, negatives
        self.exact_items, slots = exact.values, np.arange(len(exact.values))
        if shares_items:
            self.exact_items, slots = unique_with_places(exact.values)
        self.links = Links(Ragged(slots, exact.offsets), len(self.exact_items), device)
        is_drawn = np.isin(exact.values, negatives.items, kind="table")
        columns = np.searchsorted(negatives.items, exact.values[is_drawn])
        self.skip = Upload(exact.owners[is_drawn], device), Upload(columns, device)
        self.bias = Upload(negatives.log_weights, device)

    def log_probability(
        self,
        sessions: Tensor,
        exact_vectors: Tensor,
        negative_vectors: Tensor,
        score_terms: Tensor | None = None,
    ) -> Tensor:
        """[rows]: the target's, estimated. `score_terms` [rows, items] are added to the scores."""
        links, device = self.links, sessions.device
        skip, bias = tuple(part.tensor for part in self.skip), self.bias.tensor.to(sessions.dtype)
        if sessions.ndim == 2 and score_terms is None:
            rest = LogPartition.apply(sessions, negative_vectors, bias, skip)
            scores = links.dot(sessions, exact_vectors)
        else:
            interests = sessions.view(-1, *sessions.shape[-2:])  # an item takes the best of them
            drawn = (interests @ negative_vectors.T).amax(0) + bias
            scores = torch.stack([links.dot(each, exact_vectors) for each in interests]).amax(0)
            if score_terms is not None:
                drawn = drawn + score_terms[:, to_device(self.negatives.items, device)]
                scores = scores + score_terms[links.owners, to_device(self.exact.values, device)]
            rest = drawn.index_put(skip, bias.new_full((), -1e30)).logsumexp(1)
        peak = rest.detach().scatter_reduce(0, links.owners, scores.detach(), "amax")
        shifted = scores - peak.index_select(0, links.owners)
        total = (rest - peak).exp().index_add(0, links.owners, shifted.exp())
        return shifted.index_select(0, links.offsets[:-1]) - total.log()
