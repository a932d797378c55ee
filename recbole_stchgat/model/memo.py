"""Keeping what follows from the weights alone for as long as the weights stand still."""

from collections.abc import Callable
from typing import Any, Self, TypeVar

import torch
from torch import nn

T = TypeVar("T")


class Memoising(nn.Module):
    """A module that forgets its memos when it changes mode, moves or loads other weights."""

    def __init__(self) -> None:
        super().__init__()
        self.memos: dict[str, Any] = {}

    def memo(self, name: str, compute: Callable[[], T]) -> T:
        if self.training or torch.is_grad_enabled():
            return compute()
        if name not in self.memos:
            self.memos[name] = compute()
        return self.memos[name]

    def train(self, mode: bool = True) -> Self:
        self.memos.clear()
        return super().train(mode)

    def _apply(self, *args: Any, **kwargs: Any) -> Self:
        self.memos.clear()
        return super()._apply(*args, **kwargs)

    def _load_from_state_dict(self, *args: Any, **kwargs: Any) -> None:
        self.memos.clear()
        super()._load_from_state_dict(*args, **kwargs)
