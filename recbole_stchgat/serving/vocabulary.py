"""The user's item ids, as the model's numbers."""

from collections.abc import Iterable

import numpy as np

from recbole_stchgat.data.ragged import Ints


class Vocabulary:
    """Ids are text, so 7 and "7" are one item. Unknown ids are numbered on from the known ones."""

    def __init__(self, tokens: list[str]) -> None:
        self.tokens = tokens
        self.numbers = {token: number for number, token in enumerate(tokens) if number}

    def number(self, names: Iterable[str]) -> tuple[Ints, list[str]]:
        """Each name's number, and the unknown names in the order of theirs."""
        unknown: dict[str, int] = {}
        known, size = self.numbers, len(self.tokens)
        numbers = [
            known.get(name) or unknown.setdefault(name, size + len(unknown)) for name in names
        ]
        return np.array(numbers, np.int64), list(unknown)

    def known(self, names: Iterable[str]) -> Ints:
        return np.array([self.numbers[name] for name in names if name in self.numbers], np.int64)
