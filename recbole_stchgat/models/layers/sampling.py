"""The sampled softmax: negatives shared by a batch, with the target and own items exact."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from recbole_stchgat.data.ragged import Floats, Ints, Ragged
from recbole_stchgat.models.layers.links import Links, to_device
from recbole_stchgat.models.layers.losses import LogPartition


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


def sampled_log_probability(
    sessions: Tensor,
    exact: Ragged,
    exact_vectors: Tensor,
    negatives: Negatives,
    negative_vectors: Tensor,
    score_terms: Tensor | None = None,
    slots: Ints | None = None,
) -> Tensor:
    """[rows]: the estimated log-probability of the first item of each list in `exact`.

    `exact` lists per row the distinct items that are scored exactly, the target first, and
    `exact_vectors` has one vector for each, at its one of `slots` if those are given. They are
    left out of that row's negatives. `score_terms` [rows, items] are added to the scores.
    """
    device = sessions.device
    column = np.searchsorted(negatives.items[:-1], exact.values)
    drawn = negatives.items[column] == exact.values
    skip = to_device(exact.owners[drawn], device), to_device(column[drawn], device)
    bias = to_device(negatives.log_weights, device).to(sessions.dtype)
    places = exact.places_in_order() if slots is None else Ragged(slots, exact.offsets)
    links = Links(places, len(exact_vectors), device)
    if sessions.ndim == 2 and score_terms is None:
        rest = LogPartition.apply(sessions, negative_vectors, bias, skip)
        scores = links.dot(sessions, exact_vectors)
    else:
        interests = sessions.view(-1, *sessions.shape[-2:])  # an item takes the best of them
        drawn_scores = (interests @ negative_vectors.T).amax(0) + bias
        scores = torch.stack([links.dot(interest, exact_vectors) for interest in interests]).amax(0)
        if score_terms is not None:
            drawn_scores = drawn_scores + score_terms[:, to_device(negatives.items, device)]
            scores = scores + score_terms[links.owners, to_device(exact.values, device)]
        rest = drawn_scores.index_put(skip, bias.new_full((), -1e30)).logsumexp(1)
    peak = rest.detach().scatter_reduce(0, links.owners, scores.detach(), "amax")
    shifted = scores - peak.index_select(0, links.owners)
    total = (rest - peak).exp().index_add(0, links.owners, shifted.exp())
    return shifted.index_select(0, links.offsets[:-1]) - total.log()
