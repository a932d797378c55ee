"""The adaptive-weight loss, in full and sampled, and the contrastive loss: equations 16 to 19."""

import math
from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import logsigmoid

# Keeps log(1 - p), and the slope of (1 - p)^γ for γ < 1, finite at p = 1.
_FLOOR = 1e-7
_TINY = 1e-15  # nothing below it matters, and its square would be a slow subnormal number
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
    log_p, others = _TargetAndOthers.apply(scores, targets[:, None], gamma)
    return (adaptive_weight(log_p, gamma) + others).mean()


class _TargetAndOthers(torch.autograd.Function):
    """Per row, log ŷ of the target and Σ f(ŷ) over the others, with f(y) = -(2y)^γ log(1 - y).

    Written out, the gradient takes a third of autograd's passes over the [rows, items] scores.
    """

    @staticmethod
    def forward(ctx: Any, scores: Tensor, targets: Tensor, gamma: float) -> tuple[Tensor, Tensor]:
        y = scores.softmax(1)
        log_p = (scores.gather(1, targets)[:, 0] - scores.amax(1)) + y.amax(1).log()
        minus_y = y.clamp(_TINY, 1 - _FLOOR).neg_()
        log_rest, weight = minus_y.log1p(), (-2 * minus_y).pow_(gamma).scatter_(1, targets, 0)
        # y f'(y) = (2y)^γ (y / (1 - y) - γ log(1 - y))
        slope = minus_y.div_(-1 - minus_y).sub_(log_rest, alpha=gamma).mul_(weight)
        ctx.save_for_backward(y, slope, targets)
        return log_p, -log_rest.mul_(weight).sum(1)

    @staticmethod
    def backward(ctx: Any, for_log_p: Tensor, for_others: Tensor) -> tuple[Tensor | None, ...]:
        y, slope, targets = ctx.saved_tensors
        for_log_y = (slope * for_others[:, None]).scatter_(1, targets, for_log_p[:, None])
        return for_log_y.addcmul_(y, for_log_y.sum(1, keepdim=True), value=-1), None, None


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
