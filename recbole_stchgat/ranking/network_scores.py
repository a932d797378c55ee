"""All that ranking sees of a model: its scores for some prefixes, and its item vectors."""

from abc import ABC, abstractmethod
from collections.abc import Callable

import numpy as np

from recbole_stchgat.data.ragged import Floats, Ints, Mask
from recbole_stchgat.ranking.best import best_columns


class NetworkScores(ABC):
    """Items from `item_count` on are unknown to the model, and so is item 0, the padding."""

    def __init__(self, item_count: int, is_scored: Mask, vectors: Floats | None) -> None:
        self.item_count = item_count
        self.is_scored = is_scored  # [rows]; false for a row without any known click
        self.vectors = vectors  # [known items, d], float32 and of unit length

    @abstractmethod
    def best(self, count: int) -> Ints:
        """[rows, count], padded with 0."""

    @abstractmethod
    def of(self, items: Ints) -> Floats:
        """The scores of `items`, which are [rows, columns] and below `item_count`."""

    def knows(self, items: Ints) -> Mask:
        """Whether each of `items`, which are [rows, columns], has a score."""
        return (items > 0) & (items < self.item_count)


class AllScores(NetworkScores):
    """From `scores`, [rows, known items], where -inf marks a further item as unknown."""

    def __init__(self, scores: Floats, is_scored: Mask, vectors: Floats | None = None) -> None:
        super().__init__(scores.shape[1], is_scored, vectors)
        self.scores = np.ascontiguousarray(scores, np.float32)
        self._best: dict[int, Ints] = {}  # frozen and live requests share them

    def best(self, count: int) -> Ints:
        if count not in self._best:
            self._best[count] = best_columns(self.scores, self.is_scored, count)
        return self._best[count]

    def of(self, items: Ints) -> Floats:
        return self.scores[np.arange(len(items))[:, None], items]

    def knows(self, items: Ints) -> Mask:
        is_known = super().knows(items)
        return is_known & (self.of(items * is_known) > -np.inf)

    def forgetting(self, is_forgotten: Mask) -> "AllScores":
        """As if some of the items had come after training."""
        return AllScores(np.where(is_forgotten, -np.inf, self.scores), self.is_scored, self.vectors)


# Gives the network's scores for the prefixes of these numbers.
Network = Callable[[Ints], AllScores]
