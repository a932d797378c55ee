"""The head: a small network that scores each candidate from its features."""

import torch
from torch import Tensor, nn

from recbole_stchgat.ranking.format1.features import FEATURE_COUNT

_HIDDEN = 32


class Head(nn.Module):
    """The model's log-probability plus a linear term and an MLP."""

    mean: Tensor
    spread: Tensor

    def __init__(self, candidates: int) -> None:
        super().__init__()
        self.candidates = candidates
        self.register_buffer("mean", torch.zeros(FEATURE_COUNT))
        self.register_buffer("spread", torch.ones(FEATURE_COUNT))
        self.hidden = nn.Linear(FEATURE_COUNT, _HIDDEN)
        self.output = nn.Parameter(torch.zeros(_HIDDEN))
        self.linear = nn.Parameter(torch.zeros(FEATURE_COUNT))

    def forward(self, features: Tensor) -> Tensor:
        """[rows, candidates, features] to [rows, candidates]."""
        inputs = (features - self.mean) / self.spread
        return features[..., 0] + inputs @ self.linear + self.hidden(inputs).relu_() @ self.output
