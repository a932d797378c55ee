"""Keeping what follows from the weights alone for as long as the weights stand still."""

from collections.abc import Callable
from typing import Any, Self, TypeVar

import torch
from torch import nn

T = TypeVar("T")


class Caching(nn.Module):
    """A module that forgets its cache when it changes mode, moves or loads other weights."""

    def __init__(self) -> None:
        super().__init__()
        self.cache: dict[str, Any] = {}

    def cached(self, name: str, compute: Callable[[], T]) -> T:
        if self.training or torch.is_grad_enabled():
            return compute()
        if name not in self.cache:
            self.cache[name] = compute()
        return self.cache[name]

    def train(self, mode: bool = True) -> Self:
        self.cache.clear()
        return super().train(mode)

    def _apply(self, *args: Any, **kwargs: Any) -> Self:
        self.cache.clear()
        return super()._apply(*args, **kwargs)

    def _load_from_state_dict(self, *args: Any, **kwargs: Any) -> None:
        self.cache.clear()
        super()._load_from_state_dict(*args, **kwargs)
