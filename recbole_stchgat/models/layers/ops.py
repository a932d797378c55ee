"""Everyday operations in the forms that are fast on a CPU."""

from typing import Any

import torch
from torch import Tensor, nn

_ROW_STEP = 128


def project(vectors: Tensor, matrix: Tensor) -> Tensor:
    """`vectors @ matrix`, for a number of vectors that changes from batch to batch.

    In bfloat16, oneDNN compiles and keeps a kernel for every shape that it meets. Padding the
    rows to a round number leaves a handful of shapes. The result has full precision on any
    device, since autocast does not cast for the in-place steps that may follow.
    """
    if not torch.is_autocast_enabled("cpu"):
        return (vectors @ matrix).to(torch.promote_types(vectors.dtype, torch.float32))
    count = len(vectors)
    padded = _Resize.apply(vectors, count + -count % _ROW_STEP, torch.bfloat16)
    return _Resize.apply(padded @ matrix, count, torch.float32)


class _Resize(torch.autograd.Function):
    """Cuts rows off or adds rows of zeros, and changes the type, in one pass each way."""

    @staticmethod
    def forward(ctx: Any, vectors: Tensor, count: int, dtype: torch.dtype) -> Tensor:
        ctx.before = len(vectors), vectors.dtype
        return _resized(vectors, count, dtype)

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
        return _resized(grad, *ctx.before), None, None


def _resized(vectors: Tensor, count: int, dtype: torch.dtype) -> Tensor:
    if count <= len(vectors):
        return vectors[:count].to(dtype)
    result = vectors.new_empty(count, vectors.shape[1], dtype=dtype)
    result[: len(vectors)], result[len(vectors) :] = vectors, 0
    return result


def unit(vectors: Tensor) -> Tensor:
    """`F.normalize`, in a form whose gradient takes fewer passes over the vectors."""
    return _Unit.apply(vectors) if vectors.requires_grad else vectors / _length(vectors)


def _length(vectors: Tensor) -> Tensor:
    return torch.linalg.vector_norm(vectors, dim=-1, keepdim=True).clamp_min_(1e-12)


class _Unit(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, vectors: Tensor) -> Tensor:
        scale = _length(vectors).reciprocal_()
        ctx.save_for_backward(units := vectors * scale, scale)
        return units

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> Tensor:
        units, scale = ctx.saved_tensors
        along = (result := grad * units).sum(-1, keepdim=True)
        return torch.addcmul(grad, units, along, value=-1, out=result).mul_(scale)


def tanh(values: Tensor) -> Tensor:
    """Several times faster than torch's own on the CPUs that MKL neglects."""
    return (2 * values).sigmoid() * 2 - 1


def dropout(vectors: Tensor, rate: float) -> Tensor:
    """`F.dropout` from one random byte per number, which is ten times faster on a CPU."""
    cut = min(round(rate * 256), 255)
    if cut == 0:
        return vectors
    words = torch.empty(-(-vectors.numel() // 8), dtype=torch.int64, device=vectors.device)
    noise = words.random_(-(2**63), None).view(torch.uint8)[: vectors.numel()]
    return vectors * noise.view_as(vectors).to(vectors.dtype).ge_(cut).mul_(256 / (256 - cut))


class Dropout(nn.Module):
    def __init__(self, rate: float) -> None:
        super().__init__()
        self.rate = rate

    def forward(self, vectors: Tensor) -> Tensor:
        return dropout(vectors, self.rate) if self.training else vectors
