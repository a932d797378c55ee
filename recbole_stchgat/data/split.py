"""A data set: training sessions, test sessions, and the names of their items."""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Self

import numpy as np

from recbole_stchgat.data.sessions import Sessions

PADDING = "[PAD]"


@dataclass(frozen=True)
class Split:
    """Items are numbered from 1 in the order of their first click, training before test.

    So the vocabulary of any early stretch of sessions is `tokens[:n]` for some `n`, and an item
    is unknown to a model exactly if its number lies beyond the model's table.
    """

    train: Sessions
    test: Sessions
    tokens: list[str]
    log_options: Mapping[str, Any] = field(default_factory=dict)  # with which its log was read

    @classmethod
    def numbered(cls, train: Sessions, test: Sessions, names: Sequence[str]) -> Self:
        """Number the items afresh. Item `i` of the given sessions is called `names[i]`."""
        items = np.concatenate([train.items, test.items])
        first_click = np.full(len(names), len(items))
        np.minimum.at(first_click, items, np.arange(len(items)))
        used = np.argsort(first_click)[: np.count_nonzero(first_click < len(items))]
        new_ids = np.zeros(len(names), np.int64)
        new_ids[used] = np.arange(1, len(used) + 1)
        tokens = [PADDING, *(names[old] for old in used.tolist())]
        return cls(train.renumbered(new_ids), test.renumbered(new_ids), tokens)

    @cached_property
    def fingerprint(self) -> str:
        """Changes with any click or id, and with the cut between training and test."""
        parts = self.train.fingerprint(), self.test.fingerprint(), self.tokens
        return hashlib.sha256(ascii(parts).encode()).hexdigest()

    def vocabulary(self, earliest: Sessions) -> list[str]:
        """The padding and the items of `earliest`, a leading stretch of the sessions."""
        return self.tokens[: earliest.items.max() + 1]
