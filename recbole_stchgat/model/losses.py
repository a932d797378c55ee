"""The adaptive-weight loss, in full and sampled, and the contrastive loss: equations 16 to 19."""

import math
from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import logsigmoid

# Keeps log(1 - p), and the slope of (1 - p)^γ for γ < 1, finite at p = 1.
_FLOOR = 1e-7
_LOG2_E = 1 / math.log(2)


def adaptive_weight(log_p: Tensor, gamma: float) -> Tensor:
    """-(2 - 2p)^γ log p, the term of a target that has probability p."""
    return -(-2 * log_p.expm1()).clamp_min(_FLOOR).pow(gamma) * log_p


def full_loss(scores: Tensor, targets: Tensor, gamma: float | None) -> Tensor:
    """AW over scores [rows, items]: p is ŷ for the target and 1 - ŷ for every other item.

    A `gamma` of None gives plain cross-entropy.
    """
    if gamma is None:
        return torch.nn.functional.cross_entropy(scores, targets)
    y = scores.softmax(1)
    others = y.scatter(1, targets[:, None], 0).clamp(1e-30, 1 - _FLOOR)
    rest = -(2**gamma) * (others.pow(gamma) * (-others).log1p()).sum(1)
    log_p = scores.log_softmax(1).gather(1, targets[:, None])[:, 0]
    return (adaptive_weight(log_p, gamma) + rest).mean()


def contrastive_loss(spatial: Tensor, temporal: Tensor) -> Tensor:
    """-log σ(x·y) - log(1 - σ(x̃·y)), where x̃ is x with its rows and columns shuffled."""
    rows, columns = (torch.randperm(size, device=spatial.device) for size in spatial.shape)
    corrupted = spatial.index_select(0, rows).index_select(1, columns)
    agreement, chance = (spatial * temporal).sum(1), (corrupted * temporal).sum(1)
    return -(logsigmoid(agreement) + logsigmoid(-chance)).mean()


class LogPartition(torch.autograd.Function):
    """log Σ_j exp(query·key_j + bias_j) per query, without the cells listed in `skip`.

    The [queries, keys] matrix is the largest thing in a step. It is made once and reused in
    place, where autograd would make six.
    """

    @staticmethod
    def forward(
        ctx: Any, queries: Tensor, keys: Tensor, bias: Tensor, skip: tuple[Tensor, Tensor]
    ) -> Tensor:
        # In base 2, since exp2 is the faster kernel.
        weights = torch.addmm(bias * _LOG2_E, queries * _LOG2_E, keys.T)
        lowest = torch.finfo(weights.dtype).min / 2
        weights.index_put_(skip, weights.new_full((), lowest))
        peak = weights.amax(1, keepdim=True)
        total = weights.sub_(peak).exp2_().sum(1).to(queries.dtype)
        ctx.save_for_backward(queries, keys, weights, total)
        return peak[:, 0].to(queries.dtype) / _LOG2_E + total.log()

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
        queries, keys, weights, total = ctx.saved_tensors
        share = (grad / total)[:, None]
        for_queries = (weights @ keys.to(weights.dtype)) * share
        for_keys = weights.T @ (queries * share).to(weights.dtype)
        return for_queries, for_keys.to(keys.dtype), None, None
