"""Click sessions as flat arrays."""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from recbole_stchgat.data.ragged import Floats, Ints, Mask, Ragged

HOUR, DAY = 3600.0, 86400.0  # in seconds, as all times are


@dataclass(frozen=True)
class Sessions:
    """Sessions in the order in which they ended. Item 0 is RecBole's padding, never a real item.

    `times` holds each click's time in float64 seconds, or NaN where only the order is known.
    `columns` holds further values of each click, by name: numbers as float64, with NaN for none,
    and texts as int64 hashes, with 0 for none.
    """

    clicks: Ragged
    times: Floats
    columns: Mapping[str, NDArray[Any]] = field(default_factory=dict)

    @classmethod
    def from_lists(cls, sessions: Sequence[Sequence[int]]) -> Self:
        items = np.fromiter(chain.from_iterable(sessions), np.int64)
        lengths = np.fromiter(map(len, sessions), np.int64)
        return cls.untimed(items, lengths)

    @classmethod
    def untimed(cls, items: Ints, lengths: Ints) -> Self:
        return cls(Ragged.from_lengths(items, lengths), np.full(len(items), np.nan))

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, Any], name: str) -> Self:
        clicks = Ragged(arrays[f"{name}.items"], arrays[f"{name}.offsets"])
        prefix = f"{name}.column."
        columns = {
            key.removeprefix(prefix): arrays[key] for key in arrays if key.startswith(prefix)
        }
        return cls(clicks, arrays[f"{name}.times"], columns)

    def to_arrays(self, name: str) -> dict[str, Any]:
        return {
            f"{name}.items": self.items,
            f"{name}.offsets": self.offsets,
            f"{name}.times": self.times,
        } | {f"{name}.column.{key}": self.columns[key] for key in sorted(self.columns)}

    def __len__(self) -> int:
        return len(self.clicks)

    @property
    def items(self) -> Ints:
        return self.clicks.values

    @property
    def offsets(self) -> Ints:
        return self.clicks.offsets

    @property
    def prefix_count(self) -> int:
        """Every click but a session's first is the target of one prefix."""
        return len(self.items) - int(np.count_nonzero(self.clicks.lengths))

    @property
    def is_target(self) -> Mask:
        """For each click of sessions that are not empty, whether another comes before it."""
        is_target = np.ones(len(self.items), bool)
        is_target[self.offsets[:-1]] = False
        return is_target

    @property
    def has_times(self) -> bool:
        return not np.isnan(self.times).any()

    @property
    def has_times_of_day(self) -> bool:
        """False for dates alone, which are midnight in some zone, in winter or in summer."""
        return (
            self.has_times
            and len(np.unique(self.times[:: len(self.times) // 10_000 + 1] % DAY)) > 2
        )

    @property
    def starts(self) -> Floats:
        """NaN for an empty session."""
        filled, starts = self.clicks.lengths > 0, np.full(len(self), np.nan)
        starts[filled] = self.times[self.offsets[:-1][filled]]
        return starts

    @property
    def ends(self) -> Floats:
        return self.times[self.offsets[1:] - 1]

    @property
    def column_types(self) -> dict[str, str]:
        return {name: values.dtype.name for name, values in self.columns.items()}

    def with_columns(self, types: Mapping[str, str]) -> "Sessions":
        """Exactly these columns. One that the sessions lack has no value at any click."""
        columns = {
            name: self.columns[name]
            if self.column_types.get(name) == kind
            else np.full(len(self.items), np.nan if kind == "float64" else 0, kind)
            for name, kind in types.items()
        }
        return replace(self, columns=columns)

    def select(self, numbers: Ints) -> "Sessions":
        places = Ragged.ranges(self.offsets[numbers], self.offsets[numbers + 1])
        return self._with_clicks(places.lookup(self.items), places.values)

    def between(self, start: int, stop: int) -> "Sessions":
        first, last = self.offsets[start], self.offsets[stop]
        clicks = Ragged(self.items[first:last], self.offsets[start : stop + 1] - first)
        return self._with_clicks(clicks, slice(first, last))

    def where(self, keep: Mask) -> "Sessions":
        """Only the marked clicks. Sessions keep their numbers, even if they become empty."""
        return self._with_clicks(self.clicks.where(keep), keep)

    def at_least(self, clicks: int) -> "Sessions":
        return self.select(np.flatnonzero(self.clicks.lengths >= clicks))

    def renumbered(self, new_ids: Ints) -> "Sessions":
        return replace(self, clicks=self.clicks.lookup(new_ids))

    def reversed(self, chosen: Mask) -> "Sessions":
        """The chosen sessions with their clicks in the opposite order.

        Their times are mirrored: a session begins when it did, and keeps its pauses. So the times
        of a prefix say nothing of the clicks that are read after it.
        """
        owners, places = self.clicks.owners, np.arange(len(self.items))
        first, last, turned = self.offsets[owners], self.offsets[owners + 1] - 1, chosen[owners]
        places = np.where(turned, first + last - places, places)
        result = self._with_clicks(Ragged(self.items[places], self.offsets), places)
        mirrored = self.times[first] + (self.times[last] - result.times)
        return replace(result, times=np.where(turned, mirrored, self.times))

    def in_order(self) -> "Sessions":
        return self.select(np.argsort(self.ends, kind="stable")) if self.has_times else self

    def followed_by(self, later: "Sessions") -> "Sessions":
        """The result has these sessions' columns."""
        later = later.with_columns(self.column_types)
        times = np.concatenate([self.times, later.times])
        columns = {
            name: np.concatenate([values, later.columns[name]])
            for name, values in self.columns.items()
        }
        return Sessions(self.clicks.followed_by(later.clicks), times, columns)

    def fingerprint(self) -> str:
        digest = hashlib.sha256()
        for array in self.to_arrays("").values():
            digest.update(np.ascontiguousarray(array).data)
        return digest.hexdigest()

    def _with_clicks(self, clicks: Ragged, places: Ints | Mask | slice) -> "Sessions":
        columns = {name: values[places] for name, values in self.columns.items()}
        return Sessions(clicks, self.times[places], columns)
