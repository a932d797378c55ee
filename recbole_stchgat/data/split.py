"""A data set: training sessions, test sessions, and the names of their items."""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pyarrow as pa
import pyarrow.parquet

from recbole_stchgat.data.sessions import Sessions
from recbole_stchgat.data.tags import without_tags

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
    has_click_times: bool = False  # real times of day, by which its clicks can be replayed live
    lone_clicks: Sessions | None = None  # the test period's sessions of one click
    catalogue: pa.Table | None = None  # as `read_catalogue` gives it
    descriptions: pa.Table | None = None  # as in `ClickLog`
    valid_sessions: int = 0  # if the user gave a validation set, it is the last so many of `train`

    @classmethod
    def numbered(
        cls,
        train: Sessions,
        test: Sessions,
        names: Sequence[str],
        lone: Sessions | None = None,
        valid: Sessions | None = None,
    ) -> Self:
        """Number the items afresh. Item `i` of the given sessions is called `names[i]`."""
        train = train.followed_by(valid) if valid else train
        items = np.concatenate([part.items for part in (train, test, lone) if part is not None])
        first_click = np.full(len(names), len(items))
        np.minimum.at(first_click, items, np.arange(len(items)))
        used = np.argsort(first_click)[: np.count_nonzero(first_click < len(items))]
        new_ids = np.zeros(len(names), np.int64)
        new_ids[used] = np.arange(1, len(used) + 1)
        tokens = [PADDING, *(names[old] for old in used.tolist())]
        lone = lone.renumbered(new_ids) if lone else None
        train, test = train.renumbered(new_ids), test.renumbered(new_ids)
        return cls(train, test, tokens, lone_clicks=lone, valid_sessions=len(valid or ()))

    @cached_property
    def fingerprint(self) -> str:
        """Changes with any click, id or attribute, and with the cut between training and test."""
        parts = self.train.fingerprint(), self.test_events.fingerprint(), self.tokens
        digest = hashlib.sha256(ascii((parts, self.valid_sessions)).encode())
        if self.catalogue is not None:
            digest.update(table_bytes(self.catalogue))
        return digest.hexdigest()

    def ids_alone(self) -> Self:
        """Without a catalogue, attributes, event types, context or visitors."""
        train, test = without_tags(self.train), without_tags(self.test)
        return replace(self, train=train, test=test, catalogue=None, descriptions=None)

    @property
    def test_events(self) -> Sessions:
        """All that a server would have been sent in the test period."""
        return self.test if self.lone_clicks is None else self.test.followed_by(self.lone_clicks)

    def vocabulary(self, earliest: Sessions) -> list[str]:
        """The padding and the items of `earliest`, a leading stretch of the sessions."""
        return self.tokens[: earliest.items.max() + 1]


def table_bytes(table: pa.Table) -> bytes:
    """As Parquet, which holds plain values only."""
    pyarrow.parquet.write_table(table, sink := pa.BufferOutputStream())
    return bytes(sink.getvalue())
