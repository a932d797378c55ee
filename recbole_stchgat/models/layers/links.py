"""Sums, dot products and softmaxes along the links of a sparse bipartite graph.

Every attention in the model is these three. None of them makes a [links, d] tensor, forwards or
backwards, and each is the other's gradient.
"""

from functools import cached_property
from typing import Any, Self

import numpy as np
import torch
from torch import Tensor

from recbole_stchgat.data.ragged import Ints, Ragged
from recbole_stchgat.models.layers.uploads import Upload


class Links:
    """Owner `i` is linked to the members `lists[i]`, out of `member_count`.

    `is_constant` says that no gradient will flow to the members.
    """

    def __init__(
        self, lists: Ragged, member_count: int, device: torch.device, is_constant: bool = False
    ) -> None:
        self.lists = lists
        self.member_count = member_count
        self.device = device
        self._members, self._offsets = Upload(lists.values, device), Upload(lists.offsets, device)
        if device.type != "cpu" and not is_constant:  # all that may be needed joins the one copy
            _ = self._owners, self._shares, torch.is_grad_enabled() and self._reverse

    @classmethod
    def to_rows(
        cls, rows: Ints, count: int, device: torch.device, is_constant: bool = False
    ) -> Self:
        """Each owner is linked to its one of `rows` [n], or its k of `rows` [n, k]."""
        lists = Ragged.uniform(rows if rows.ndim == 2 else rows[:, None])
        return cls(lists, count, device, is_constant)

    @property
    def members(self) -> Tensor:
        return self._members.tensor

    @property
    def offsets(self) -> Tensor:
        return self._offsets.tensor

    @property
    def owners(self) -> Tensor:
        return self._owners.tensor

    @property
    def reversed(self) -> "Links":
        """The same links, owned by the members."""
        return self._reverse[0]

    def in_reverse(self, weights: Tensor) -> Tensor:
        """[links]: `weights` in the order of the `reversed` links."""
        return weights.index_select(0, self._reverse[1].tensor)

    @cached_property
    def _owners(self) -> Upload:
        return Upload(self.lists.owners, self.device)

    @cached_property
    def _shares(self) -> Upload:
        lengths = self.lists.lengths
        return Upload((1 / np.maximum(lengths, 1)).repeat(lengths), self.device)

    @cached_property
    def _reverse(self) -> "tuple[Links, Upload]":
        places = self.lists.places(self.member_count)
        links = Links(places.lookup(self.lists.owners), len(self.lists), self.device, True)
        return links, Upload(places.values, self.device)

    def sum(self, vectors: Tensor, weights: Tensor | None = None) -> Tensor:
        """[owners, d]: the weighted sum of each owner's member vectors."""
        weights = None if weights is None else weights.to(_exact(vectors).dtype)
        if not torch.is_grad_enabled():
            return _sum(self, _exact(vectors), weights)
        return _Sum.apply(self, _exact(vectors), weights)

    def mean(self, vectors: Tensor) -> Tensor:
        return self.sum(vectors, self._shares.tensor)

    def dot(self, owner_vectors: Tensor, vectors: Tensor) -> Tensor:
        """[links]: the dot product of each link's two ends."""
        if not torch.is_grad_enabled():
            return _dot(self, _exact(owner_vectors), _exact(vectors))
        return _Dot.apply(self, _exact(owner_vectors), _exact(vectors))

    def softmax(self, scores: Tensor) -> Tensor:
        """[links]: the softmax over each owner's links."""
        scores = _exact(scores)
        zeros = scores.new_zeros(len(self.lists))
        peaks = zeros.scatter_reduce(0, self.owners, scores.detach(), "amax", include_self=False)
        weights = (scores - peaks.index_select(0, self.owners)).exp()
        return weights / zeros.index_add(0, self.owners, weights).index_select(0, self.owners)


def take(vectors: Tensor, rows: np.ndarray) -> Tensor:
    """`vectors[rows]` for rows [n], and the sum of each k of them for rows [n, k]."""
    return Links.to_rows(rows, len(vectors), vectors.device).sum(vectors)


def _exact(tensor: Tensor) -> Tensor:
    """Mixed precision is for matrix products; sums and softmaxes get at least float32."""
    return tensor.float() if tensor.element_size() < 4 else tensor


def _sum(links: Links, vectors: Tensor, weights: Tensor | None) -> Tensor:
    # Detached, so that torch does not prepare its own, slower, backward pass.
    return torch.embedding_bag(
        vectors.detach().contiguous(),
        links.members,
        links.offsets,
        per_sample_weights=None if weights is None else weights.detach().contiguous(),
        include_last_offset=True,
    )[0]


def _sum_reversed(links: Links, owner_vectors: Tensor, weights: Tensor | None) -> Tensor:
    weights = None if weights is None else links.in_reverse(weights)
    return _sum(links.reversed, owner_vectors, weights)


def _dot(links: Links, owner_vectors: Tensor, vectors: Tensor) -> Tensor:
    # The gradient of an embedding bag with respect to its weights is exactly this product.
    return torch.ops.aten._embedding_bag_per_sample_weights_backward.default(
        owner_vectors.contiguous(),
        vectors.contiguous(),
        links.members,
        links.offsets,
        links.owners,
        0,
    )


class _Sum(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, links: Links, vectors: Tensor, weights: Tensor | None) -> Tensor:
        ctx.links = links
        ctx.save_for_backward(vectors, weights)
        return _sum(links, vectors, weights)

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
        vectors, weights = ctx.saved_tensors
        _, for_vectors, for_weights = ctx.needs_input_grad
        return (
            None,
            _sum_reversed(ctx.links, grad, weights) if for_vectors else None,
            _dot(ctx.links, grad, vectors) if for_weights else None,
        )


class _Dot(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, links: Links, owner_vectors: Tensor, vectors: Tensor) -> Tensor:
        ctx.links = links
        ctx.save_for_backward(owner_vectors, vectors)
        return _dot(links, owner_vectors, vectors)

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
        owner_vectors, vectors = ctx.saved_tensors
        _, for_owners, for_members = ctx.needs_input_grad
        return (
            None,
            _sum(ctx.links, vectors, grad) if for_owners else None,
            _sum_reversed(ctx.links, owner_vectors, grad) if for_members else None,
        )
