"""The optional inputs of a run: which of them say anything, and what was known of them when."""

import logging
from dataclasses import replace

import numpy as np
import pandas as pd

from recbole_stchgat.data.attribute_kinds import LABELS, Tokens
from recbole_stchgat.data.attributes import Attributes
from recbole_stchgat.data.categories import Categories, shop_categories
from recbole_stchgat.data.logs.catalogue import ITEM
from recbole_stchgat.data.ragged import Ints
from recbole_stchgat.data.sessions import Sessions
from recbole_stchgat.data.split import Split
from recbole_stchgat.data.tags import CONTEXT, EVENT, VISITOR
from recbole_stchgat.ranking.index import ClickIndex, Snapshot

logger = logging.getLogger(__name__)
_SURE = 6  # standard errors; clicks are not independent, so it is set high
_FEWEST_RETURNING = 0.01  # of the sessions


class OptionalInputs:
    """They are judged on `first`, the network's sessions. One that says nothing is never read."""

    def __init__(self, split: Split, first: Sessions) -> None:
        self.split, self.tokens, self.catalogue = split, list(split.tokens), Attributes()
        if split.catalogue is not None:
            ids = split.catalogue[ITEM].to_pylist()
            numbers = 1 + pd.Index(self.tokens[1:]).get_indexer(ids)
            (new,) = np.nonzero(numbers == 0)
            numbers[new] = len(self.tokens) + np.arange(len(new))
            self.tokens += (ids[row] for row in new)
            self.catalogue = self.catalogue.listing(numbers, split.catalogue)
        known = self._as_known(first, first.between(0, 0))
        self.useful = known.informative(first) if known.columns else ()
        self.tags = [tag for tag in first.columns if _says_anything(tag, first)]
        if kinds := [f"{name} ({column.kind})" for name, column in known.columns.items()]:
            logger.info("Attributes: %s.", ", ".join(kinds))
        if self.names:
            logger.info("Besides ids, ranking may read: %s.", ", ".join(self.names))
        if idle := [name for name in known.columns if name not in self.useful]:
            logger.info("These attributes say nothing sure of the next click: %s.", ", ".join(idle))

    @property
    def names(self) -> list[str]:
        titles = {EVENT: "event types", VISITOR: "visitors"}
        return [*self.useful, *(titles.get(tag, tag.removeprefix(CONTEXT)) for tag in self.tags)]

    def index(self, past: Sessions) -> ClickIndex:
        return ClickIndex.of(past, tags=self.tags)

    def snapshot(self, index: ClickIndex, past: Sessions, later: Sessions) -> Snapshot:
        """For the requests of `later`. `index` is that of `past`."""
        if not self.useful:
            return replace(index.snapshot, attributes=Attributes())
        return replace(
            index.snapshot, attributes=replace(self._as_known(past, later), useful=self.useful)
        )

    def categories(self, sessions: Sessions, top_items: int) -> Categories | None:
        """From the most telling attribute that gives each item a label, if there is one."""
        if not self.useful:
            return None
        known = self._as_known(sessions, sessions.between(0, 0))
        columns = (known.columns[name] for name in self.useful)
        labels = next((c for c in columns if isinstance(c, Tokens) and c.kind == LABELS), None)
        return shop_categories(labels, sessions, top_items) if labels else None

    def for_serving(self, past: Sessions) -> tuple[list[str], Attributes]:
        """The items of `past` and then the catalogue's others, with their true attributes."""
        known = replace(self.catalogue.after(past, self.split.descriptions), useful=self.useful)
        clicked = np.arange(past.items.max() + 1)
        items = np.union1d(clicked, np.flatnonzero(known.is_listed))
        return [self.tokens[item] for item in items], known.select(items)

    def _as_known(self, past: Sessions, later: Sessions) -> Attributes:
        descriptions = self.split.descriptions
        known = self.catalogue.after(past, descriptions).meeting(later, descriptions)
        return known.in_the_past(len(self.tokens))


def _says_anything(tag: str, sessions: Sessions) -> bool:
    values = sessions.columns[tag]
    if tag == EVENT:
        return len(pd.unique(values[values != 0])) > 1
    if tag == VISITOR:
        visitors = values[sessions.offsets[1:] - 1]
        returning = pd.Series(visitors[visitors != 0]).duplicated().sum()
        return bool(returning > _FEWEST_RETURNING * len(sessions))
    return tag.startswith(CONTEXT) and _goes_with_items(values, sessions)


def _goes_with_items(values: Ints, sessions: Sessions) -> bool:
    """Whether sessions that end on one item share the value more often than others do."""
    lasts = sessions.offsets[1:] - 1
    lasts = lasts[values[lasts] != 0]
    by_item = lasts[np.argsort(sessions.items[lasts], kind="stable")]
    is_pair = np.diff(sessions.items[by_item]) == 0
    alike = (np.diff(values[by_item]) == 0)[is_pair]
    chance = (pd.Series(values[lasts]).value_counts(normalize=True) ** 2).sum()
    return bool(
        alike.sum() - chance * len(alike) > _SURE * np.sqrt(chance * (1 - chance) * len(alike) + 1)
    )
