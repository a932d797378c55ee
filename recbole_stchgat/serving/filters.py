"""A caller's filters, as a mask over the items."""

import logging
from collections.abc import Mapping
from dataclasses import dataclass
from os import PathLike
from typing import Any

import numpy as np

from recbole_stchgat.data.attributes import Attributes
from recbole_stchgat.data.summary import listed
from recbole_stchgat.errors import UserError
from recbole_stchgat.ranking.query import Filters
from recbole_stchgat.serving.inputs import filter_ids
from recbole_stchgat.serving.vocabulary import Numbering

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class GivenFilters:
    exclude_clicked: bool = False
    allow: Any = None
    deny: Any = None
    where: Mapping[str, Any] | None = None

    def resolved(self, numbering: Numbering, attributes: Attributes, encoding: str) -> Filters:
        """Withdrawn items are always filtered out."""
        if not isinstance(self.where, Mapping | None):
            raise UserError(f"`where` is a dict such as {{'brand': 'acme'}}, not {self.where!r}.")
        is_withdrawn = attributes.is_withdrawn[: len(numbering)]
        denied = [] if self.deny is None else _numbers("deny", self.deny, numbering, encoding)
        if self.allow is None and not (denied or self.where or is_withdrawn.any()):
            return Filters(self.exclude_clicked)
        is_banned = np.full(len(numbering), self.allow is not None)
        if self.allow is not None:
            is_banned[_numbers("allow", self.allow, numbering, encoding)] = False
        if self.where:
            is_banned |= ~attributes.matching(self.where, len(numbering))
        is_banned[denied] = True
        is_banned[: len(is_withdrawn)] |= is_withdrawn
        return Filters(self.exclude_clicked, is_banned)


def _numbers(name: str, given: Any, numbering: Numbering, encoding: str) -> list[int]:
    ids = filter_ids(given, encoding)
    found = list(map(numbering.find, ids))
    if isinstance(given, PathLike) and 0 in found:
        unknown = [item for item, number in zip(ids, found, strict=True) if not number]
        logger.warning("`%s`: the model has never met %s.", name, listed(unknown, 5))
    return found
