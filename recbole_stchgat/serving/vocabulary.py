"""The user's item ids, as the model's numbers."""

import threading
from collections.abc import Iterable

import numpy as np

from recbole_stchgat.data.ragged import Ints


class Vocabulary:
    """It only grows, so an item keeps its number. Any thread may read it while one adds to it."""

    def __init__(self, tokens: list[str]) -> None:
        self.tokens = tokens
        self.numbers = {token: number for number, token in enumerate(tokens) if number}
        self._adding = threading.Lock()

    def add(self, ids: Iterable[str]) -> Ints:
        """The number of each id, which a new one is given for good."""
        numbers = []
        with self._adding:
            for name in ids:
                if name not in self.numbers:
                    self.numbers[name] = len(self.tokens)
                    self.tokens.append(name)
                numbers.append(self.numbers[name])
        return np.array(numbers, np.int64)


class Numbering:
    """The vocabulary as one call finds it, with that call's own unknown ids numbered after it."""

    def __init__(self, vocabulary: Vocabulary) -> None:
        self._vocabulary, self.known = vocabulary, len(vocabulary.tokens)
        self._numbers: dict[str, int] = {}
        self._unknown: list[str] = []

    def __len__(self) -> int:
        return self.known + len(self._unknown)

    def __getitem__(self, number: int) -> str:
        if number < self.known:
            return self._vocabulary.tokens[number]
        return self._unknown[number - self.known]

    def find(self, name: str) -> int:
        """0 for an id that it has not met."""
        number = self._vocabulary.numbers.get(name, self.known)
        return number if number < self.known else self._numbers.get(name, 0)

    def add(self, ids: Iterable[str]) -> Ints:
        return np.array([self.find(name) or self._add(name) for name in ids], np.int64)

    def _add(self, name: str) -> int:
        self._numbers[name] = len(self)
        self._unknown.append(name)
        return self._numbers[name]
