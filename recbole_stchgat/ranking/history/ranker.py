"""The ranker: a small network that scores each candidate from its features."""

import torch
from torch import Tensor, nn

from recbole_stchgat.ranking.history.features import FEATURE_COUNT

_HIDDEN, _BATCH, _PASSES = 32, 256, 8
_RATE, _DECAY, _MIN_STEPS = 0.02, 0.2, 200


class Ranker(nn.Module):
    """The model's log-probability plus a linear term and an MLP, which both start at zero."""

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

    def fit(self, features: Tensor, targets: Tensor) -> None:
        """Minimise the softmax loss; `targets` are the true items' places among the candidates."""
        sample = features[:: len(features) // 2000 + 1].flatten(0, 1).float()
        self.mean, self.spread = sample.mean(0), sample.std(0, correction=0).clamp_min(0.05)
        batches = [
            rows for _ in range(_PASSES) for rows in torch.randperm(len(targets)).split(_BATCH)
        ]
        # Few rows mean few steps; a lower rate then keeps the ranker close to the model.
        rate = _RATE * min(1, len(batches) / _MIN_STEPS)
        optimiser = torch.optim.AdamW(self.parameters(), rate, weight_decay=_DECAY, fused=True)
        schedule = torch.optim.lr_scheduler.LinearLR(optimiser, 1, 0, len(batches))
        for rows in batches:
            optimiser.zero_grad()
            scores = self(features.index_select(0, rows).float())
            nn.functional.cross_entropy(scores, targets[rows]).backward()
            optimiser.step()
            schedule.step()
