"""What is known of the items besides their clicks, by item number."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
import pandas as pd
import pyarrow as pa

from recbole_stchgat.data.attribute_kinds import (
    Attribute,
    empty_attribute,
    is_filled,
    stored_attribute,
)
from recbole_stchgat.data.logs.columns import plain
from recbole_stchgat.data.ragged import Ints, Mask
from recbole_stchgat.data.sessions import Sessions
from recbole_stchgat.data.tags import DESCRIPTION, MARK
from recbole_stchgat.errors import UserError, did_you_mean

WITHDRAWN = "withdrawn"
_STATES = {"true": 1, "yes": 1, "1": 1, "false": 0, "no": 0, "0": 0, "": np.nan}
_PAIRS_TESTED, _SURE = 20_000, 4  # standard errors


@dataclass(frozen=True)
class Attributes:
    """Every change makes a new instance, in time that grows with the number of items."""

    columns: Mapping[str, Attribute] = field(default_factory=dict)
    is_listed: Mask = field(default_factory=lambda: np.zeros(1, bool))  # in the catalogue
    is_withdrawn: Mask = field(default_factory=lambda: np.zeros(1, bool))
    useful: tuple[str, ...] = ()  # the columns that ranking reads
    offers_unclicked: bool = True  # whether a listed item is a candidate before its first click

    def __len__(self) -> int:
        return len(self.is_listed)

    def rows(self, items: Ints) -> Ints:
        """`items`, with 0 for those beyond the table."""
        return items * (items < len(self))

    def select(self, items: Ints) -> Self:
        rows = self.rows(items)
        return replace(
            self,
            columns={name: column.select(rows) for name, column in self.columns.items()},
            is_listed=self.is_listed[rows],
            is_withdrawn=self.is_withdrawn[rows],
        )

    def updated(self, items: Ints, table: pa.Table, keeps_old: bool = False) -> Self:
        """With each row of `table` for its one of `items`. An empty cell changes nothing."""
        count = max(len(self), items.max(initial=0) + 1)
        grown = self.select(np.arange(count)) if count > len(self) else self
        columns = dict(grown.columns)
        for header in _attributes_of(table):
            name, cells = grown._own_name(header), table[header]
            if not is_filled(cells).any():  # so its kind cannot be told yet
                continue
            old = columns.get(name) or empty_attribute(name, cells).select(
                np.zeros(count, np.int64)
            )
            both, rows = old.followed_by(name, cells), np.arange(count)
            is_taken = both.is_given[count:] & ~(keeps_old & old.is_given[items])
            rows[items[is_taken]] = count + np.flatnonzero(is_taken)
            columns[name] = both.select(rows)
        return replace(grown, columns=columns)

    def check(self, table: pa.Table) -> None:
        """Refuse a table whose cells do not suit their attributes."""
        self.select(np.zeros(1, np.int64)).listing(np.zeros(len(table), np.int64), table)

    def listing(self, items: Ints, table: pa.Table) -> Self:
        """With these rows of a catalogue. Only its column `WITHDRAWN` takes a withdrawal back."""
        states = np.full(len(items), np.nan)
        for name in table.column_names:
            if plain(name) == WITHDRAWN:
                states, table = _yes_or_no(table[name]), table.drop_columns(name)
            elif did_you_mean(name, [WITHDRAWN], cutoff=0.8):
                raise UserError(f"The attribute '{name}' is too like '{WITHDRAWN}'. Rename it.")
        grown = self.updated(items, table)
        is_listed, is_withdrawn = grown.is_listed.copy(), grown.is_withdrawn.copy()
        is_listed[items], is_withdrawn[items[states == 1]] = True, True
        is_withdrawn[items[states == 0]] = False
        return replace(grown, is_listed=is_listed, is_withdrawn=is_withdrawn)

    def withdrawing(self, items: Ints) -> Self:
        grown = self.updated(items, pa.table({}))
        return replace(
            grown, is_withdrawn=grown.is_withdrawn | (np.bincount(items, minlength=len(grown)) > 0)
        )

    def after(self, past: Sessions, descriptions: pa.Table | None) -> Self:
        """With what the latest click on each item said of it, where the catalogue is silent."""
        if descriptions is None or DESCRIPTION not in past.columns:
            return self
        clicks = np.argsort(past.times, kind="stable")[::-1]
        return self._described(past, clicks[past.columns[DESCRIPTION][clicks] != 0], descriptions)

    def meeting(self, later: Sessions, descriptions: pa.Table | None) -> Self:
        """With what its first click says of each new item, which no earlier request can hold."""
        if descriptions is None or DESCRIPTION not in later.columns:
            return self
        clicks, rows = np.argsort(later.times, kind="stable"), self.rows(later.items)
        known = [
            name for name in _attributes_of(descriptions) if self._own_name(name) in self.columns
        ]
        is_new = ~np.any(
            [self.columns[self._own_name(n)].is_given[rows] for n in known] or [rows < 0], 0
        )
        if not known or not is_new.any():
            return self
        return self._described(
            later, clicks[is_new[clicks]], descriptions.select([DESCRIPTION, *known])
        )

    def _described(self, sessions: Sessions, clicks: Ints, descriptions: pa.Table) -> Self:
        items, firsts = np.unique(sessions.items[clicks], return_index=True)
        keys = pd.Index(descriptions[DESCRIPTION].to_numpy())
        rows = keys.get_indexer(sessions.columns[DESCRIPTION][clicks[firsts]])
        return self.updated(items[rows >= 0], descriptions.take(rows[rows >= 0]), keeps_old=True)

    def in_the_past(self, item_count: int) -> Self:
        """For fitting and scoring, where being in today's catalogue must tell nothing.

        No item is offered before its first click, and each that the catalogue lacks takes the
        attributes of a random one that it lists.
        """
        past = replace(self.select(np.arange(max(item_count, len(self)))), offers_unclicked=False)
        listed, others = np.flatnonzero(past.is_listed), np.flatnonzero(~past.is_listed)[1:]
        if not len(listed) or not len(others):
            return past
        donors = np.arange(len(past))
        donors[others] = np.random.default_rng(0).choice(listed, len(others))
        columns = {
            name: column.select(np.where(column.is_given, np.arange(len(past)), donors))
            for name, column in past.columns.items()
        }
        return replace(past, columns=columns)

    def informative(self, sessions: Sessions) -> tuple[str, ...]:
        """The columns in which one click is surely more like the next than like any other."""
        pairs = self.rows(np.stack(sessions.clicks.pairs(1), 1)[-_PAIRS_TESTED:])
        first, second = np.unique(pairs[pairs[:, 0] != pairs[:, 1]], axis=0).T
        others = np.random.default_rng(0).permutation(second)
        compared = np.stack([second, np.where(others == first, second, others)], 1)

        def merit(column: Attribute) -> float:
            alike = column.similarity(first[:, None], np.ones((len(first), 1)), compared)
            gains = alike[:, 0] - alike[:, 1]
            return float(gains.sum() / np.sqrt((gains**2).sum() + 1e-9))

        merits = {name: merit(column) for name, column in self.columns.items()}
        return tuple(sorted((n for n in merits if merits[n] > _SURE), key=lambda n: -merits[n])[:8])

    def matching(self, where: Mapping[str, Any], item_count: int) -> Mask:
        """The items that meet every condition."""
        matches = np.ones(len(self), bool)
        for asked, wanted in where.items():
            if (name := self._own_name(str(asked))) not in self.columns:
                raise UserError(
                    f"`where`: the model has no attribute '{asked}'."
                    f"{did_you_mean(str(asked), self.columns)} "
                    f"It has: {', '.join(self.columns) or 'none'}."
                )
            matches &= self.columns[name].matching(name, wanted)
        return matches[self.rows(np.arange(item_count))]

    def _own_name(self, header: str) -> str:
        return next((name for name in self.columns if plain(name) == plain(header)), header)

    def to_stored(self) -> tuple[dict[str, Any], dict[str, Any]]:
        """Facts for JSON, and plain arrays."""
        arrays = {"is_listed": self.is_listed, "is_withdrawn": self.is_withdrawn}
        for number, column in enumerate(self.columns.values()):
            arrays |= {f"{number}.{part}": array for part, array in column.to_arrays().items()}
        kinds = [[name, column.kind] for name, column in self.columns.items()]
        return {"kinds": kinds, "useful": list(self.useful)}, arrays

    @classmethod
    def from_stored(cls, facts: Mapping[str, Any], arrays: Mapping[str, Any]) -> Self:
        def part(number: int) -> dict[str, Any]:
            return {k.partition(".")[2]: v for k, v in arrays.items() if k.startswith(f"{number}.")}

        columns = {
            name: stored_attribute(kind, part(n)) for n, (name, kind) in enumerate(facts["kinds"])
        }
        return cls(columns, arrays["is_listed"], arrays["is_withdrawn"], tuple(facts["useful"]))


def _attributes_of(table: pa.Table) -> list[str]:
    return [name for name in table.column_names if not name.startswith(MARK)]


def _yes_or_no(cells: pa.ChunkedArray) -> np.ndarray:
    words = [str(cell or "").lower() for cell in cells.to_pylist()]
    if odd := set(words) - _STATES.keys():
        raise UserError(f"The column '{WITHDRAWN}' must hold true or false, not '{min(odd)}'.")
    return np.array([_STATES[word] for word in words], float)
