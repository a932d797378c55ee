"""A caller's filters, as a mask over the items."""

import logging
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import lru_cache
from os import PathLike
from typing import Any, Self

import numpy as np

from recbole_stchgat.data.attributes import Attributes
from recbole_stchgat.data.ragged import Mask
from recbole_stchgat.data.summary import listed
from recbole_stchgat.errors import UserError
from recbole_stchgat.ranking.query import Filters
from recbole_stchgat.serving.inputs import filter_ids, id_list
from recbole_stchgat.serving.vocabulary import Numbering, Vocabulary

logger = logging.getLogger(__name__)


class IdSet:
    """Ids that are looked up once, and afterwards only among the items that are new."""

    def __init__(self, ids: list[str], vocabulary: Vocabulary) -> None:
        self.ids, count = frozenset(ids), len(vocabulary.tokens)
        numbers = np.array([vocabulary.numbers.get(name, 0) for name in self.ids], np.int64)
        self._holds = np.zeros(count, bool)
        self._holds[numbers[numbers < count]] = True

    def mask(self, numbering: Numbering) -> Mask:
        """For each number, whether it is that of one of the ids."""
        holds = self._holds[: numbering.known]
        if newer := [numbering[i] in self.ids for i in range(len(holds), len(numbering))]:
            holds = np.append(holds, newer)
            if numbering.known > len(self._holds):
                self._holds = holds[: numbering.known]
        return holds


class IdSets:
    """Reads the id lists of filters. A frozenset cannot change, so the latest are remembered."""

    def __init__(self, vocabulary: Vocabulary) -> None:
        self.vocabulary = vocabulary
        self._remembered = lru_cache(16)(lambda ids: IdSet(id_list(ids), vocabulary))

    def read(self, name: str, given: Any, encoding: str) -> IdSet:
        if isinstance(given, frozenset):
            return self._remembered(given)
        ids, known = filter_ids(given, encoding), self.vocabulary.numbers
        if isinstance(given, PathLike) and (unknown := [item for item in ids if item not in known]):
            logger.warning("`%s`: the model has never met %s.", name, listed(unknown, 5))
        return IdSet(ids, self.vocabulary)


@dataclass(frozen=True)
class GivenFilters:
    exclude_clicked: bool = False
    allowed: tuple[IdSet, ...] = ()  # an item must be in each of them
    denied: tuple[IdSet, ...] = ()
    where: Mapping[str, Any] | None = None

    def with_ids(self, allow: Any, deny: Any, sets: IdSets, encoding: str) -> Self:
        """Further lists, in any form that `recommend` takes."""
        allowed = () if allow is None else (sets.read("allow", allow, encoding),)
        denied = () if deny is None else (sets.read("deny", deny, encoding),)
        return replace(self, allowed=self.allowed + allowed, denied=self.denied + denied)

    def resolved(self, numbering: Numbering, attributes: Attributes) -> Filters:
        """Withdrawn items are always filtered out."""
        if not isinstance(self.where, Mapping | None):
            raise UserError(f"`where` is a dict such as {{'brand': 'acme'}}, not {self.where!r}.")
        is_withdrawn = attributes.is_withdrawn[: len(numbering)]
        if not (self.allowed or self.denied or self.where or is_withdrawn.any()):
            return Filters(self.exclude_clicked)
        is_banned = np.zeros(len(numbering), bool)
        is_banned[: len(is_withdrawn)] = is_withdrawn
        for ids in self.allowed:
            is_banned |= ~ids.mask(numbering)
        for ids in self.denied:
            is_banned |= ids.mask(numbering)
        if self.where:
            is_banned |= ~attributes.matching(self.where, len(numbering))
        return Filters(self.exclude_clicked, is_banned)
