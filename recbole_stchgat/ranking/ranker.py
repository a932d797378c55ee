"""The second stage: a small network that orders the candidates by their features."""

from collections.abc import Mapping, Sequence
from typing import Any, Self

import numpy as np
import torch
from torch import Tensor, nn

from recbole_stchgat.data.ragged import Floats
from recbole_stchgat.errors import UserError
from recbole_stchgat.ranking.evidence import Evidence
from recbole_stchgat.ranking.features import describe, group_of
from recbole_stchgat.ranking.network_scores import NetworkScores
from recbole_stchgat.ranking.requests import Requests
from recbole_stchgat.ranking.sources import SOURCES, Candidates, Ranking

# The logit of the padding. It is finite, so that a row without candidates gives no NaN.
ABSENT = -1e4


class Ranker(nn.Module):
    """A linear term and two hidden layers, which score each candidate by itself.

    Inputs are held to the range that fitting met, so that counts which are years old, or items
    far more popular than any before, read as the most extreme known case.
    """

    low: Tensor
    high: Tensor
    mean: Tensor
    spread: Tensor

    def __init__(
        self, features: Sequence[str], quotas: Mapping[str, int], sizes: Sequence[int] = (64, 32)
    ) -> None:
        super().__init__()
        self.features, self.quotas, self.sizes = list(features), dict(quotas), list(sizes)
        for name in "low", "high", "mean", "spread":
            self.register_buffer(name, torch.ones(len(features)))
        first, second = sizes
        self.linear = nn.Parameter(torch.zeros(len(features)))
        self.first = nn.Linear(len(features), first)
        self.second = nn.Linear(first, second)
        self.output = nn.Parameter(torch.zeros(second))

    def standardised(self, features: Tensor) -> Tensor:
        return features.clamp(self.low, self.high).sub_(self.mean).div_(self.spread)

    def forward(self, inputs: Tensor) -> Tensor:
        """Standardised [candidates, features] to logits."""
        hidden = self.second(self.first(inputs).relu_()).relu_()
        return inputs @ self.linear + hidden @ self.output

    def rank(self, requests: Requests, network: NetworkScores) -> Ranking:
        """Scores are log-probabilities among the row's candidates."""
        candidates, features = self._describe(requests, network)
        scores = self._logits(candidates, features).log_softmax(1).numpy()
        scores = np.where(candidates.items > 0, scores, -np.inf)
        # With nothing to go by, which fitting may never have met, popular items keep their order.
        clues = (
            r for name, r in candidates.ranks.items() if name not in ("own items", "popular now")
        )
        for row in np.flatnonzero(~np.any([ranks.any(1) for ranks in clues], 0)):
            is_other = candidates.ranks["own items"][row] == 0
            scores[row, is_other] = np.sort(scores[row, is_other])[::-1]
        return Ranking(candidates, scores)

    def lifts(self, requests: Requests, network: NetworkScores) -> dict[str, Floats]:
        """For each group, the fall in each candidate's logit if the group is set to its row's mean.

        The columns are those of `rank`. Groups that are the same throughout a row have no lift.
        """
        candidates, features = self._describe(requests, network)
        is_real = candidates.items > 0
        means = (features * is_real).sum(2, keepdims=True) / is_real.sum(1, keepdims=True).clip(1)
        groups = np.array([group_of(name) for name in self.features])
        full, lifts = self._logits(candidates, features), {}
        for group in dict.fromkeys(groups.tolist()):
            if group != "context":
                levelled = np.where((groups == group)[:, None, None], means, features)
                lifts[group] = (full - self._logits(candidates, levelled)).numpy() * is_real
        return lifts

    def _describe(self, requests: Requests, network: NetworkScores) -> tuple[Candidates, Floats]:
        candidates = Candidates.proposed(requests, network, self.quotas)
        return candidates, describe(Evidence(requests, network, candidates), self.features)[1]

    @torch.no_grad()
    def _logits(self, candidates: Candidates, features: Floats) -> Tensor:
        logits = self(self.standardised(torch.from_numpy(features).float().flatten(1).T))
        is_padding = torch.from_numpy(candidates.items == 0)
        return logits.view(is_padding.shape).masked_fill_(is_padding, ABSENT)

    def to_stored(self) -> tuple[dict[str, Any], dict[str, Any]]:
        """Facts for JSON, and plain arrays."""
        quotas = [list(pair) for pair in self.quotas.items()]  # their order matters
        facts = {"features": self.features, "quotas": quotas, "sizes": self.sizes}
        return facts, {name: value.numpy() for name, value in self.state_dict().items()}

    @classmethod
    def from_stored(cls, facts: Mapping[str, Any], arrays: Mapping[str, Any]) -> Self:
        quotas = dict(facts["quotas"])
        if unknown := sorted(quotas.keys() - SOURCES.keys()):
            raise UserError(
                f"The ranker takes candidates from '{unknown[0]}', which this version lacks. "
                "Install the version that trained it, or a later one."
            )
        with torch.random.fork_rng(devices=[]):  # loading leaves the caller's random numbers alone
            ranker = cls(facts["features"], quotas, facts["sizes"])
        ranker.load_state_dict({name: torch.tensor(array) for name, array in arrays.items()})
        return ranker
