"""Lists of integer lists, stored flat. Sessions, hyperedges and indexes all have this shape."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from recbole_stchgat.data.compiled import compiled

Ints = NDArray[np.int64]
Floats = NDArray[np.floating]
Mask = NDArray[np.bool_]


@dataclass(frozen=True)
class Ragged:
    """List `i` is `values[offsets[i] : offsets[i + 1]]`.

    >>> Ragged.from_lengths(np.array([7, 8, 9]), np.array([1, 2])).tolist()
    [[7], [8, 9]]
    """

    values: Ints
    offsets: Ints

    @classmethod
    def from_lengths(cls, values: Ints, lengths: Ints) -> Self:
        offsets = np.zeros(len(lengths) + 1, np.int64)
        lengths.cumsum(out=offsets[1:])
        return cls(values, offsets)

    @classmethod
    def uniform(cls, table: Ints) -> Self:
        """One list per row of a table."""
        return cls(table.ravel(), np.arange(len(table) + 1) * table.shape[1])

    @classmethod
    def ranges(cls, starts: Ints, stops: Ints) -> Self:
        """List `i` is `range(starts[i], stops[i])`."""
        return cls(*_ranges(starts, stops))

    @classmethod
    def from_pairs(cls, owners: Ints, values: Ints, count: int) -> Self:
        """`count` rising lists without repeats, with each value in the list of its owner.

        >>> Ragged.from_pairs(np.array([2, 0, 2, 2]), np.array([9, 4, 5, 9]), 3).tolist()
        [[4], [], [5, 9]]
        """
        bound = values.max(initial=0) + 1
        owners, values = np.divmod(np.unique(owners * bound + values), bound)
        return cls.from_lengths(values, np.bincount(owners, minlength=count))

    @classmethod
    def of_matrix(cls, matrix: Any) -> Self:
        """The columns that each row of a CSR matrix holds."""
        return cls(matrix.indices.astype(np.int64), matrix.indptr.astype(np.int64))

    def __len__(self) -> int:
        return len(self.offsets) - 1

    @property
    def lengths(self) -> Ints:
        return self.offsets[1:] - self.offsets[:-1]

    @property
    def owners(self) -> Ints:
        """For each value, the number of its list."""
        return np.arange(len(self)).repeat(self.lengths)

    def tolist(self) -> list[list[int]]:
        return [part.tolist() for part in np.split(self.values, self.offsets[1:])[:-1]]

    def lookup(self, table: Ints) -> "Ragged":
        """The same lists, with each value `v` replaced by `table[v]`."""
        return Ragged(table[self.values], self.offsets)

    def places_in_order(self) -> "Ragged":
        """The same lists, with each value replaced by its flat index."""
        return Ragged(np.arange(len(self.values)), self.offsets)

    def select(self, lists: Ints) -> "Ragged":
        return Ragged.ranges(self.offsets[lists], self.offsets[lists + 1]).lookup(self.values)

    def tails(self, count: int) -> "Ragged":
        """The last `count` values of each list."""
        stops = self.offsets[1:]
        return Ragged.ranges(np.maximum(self.offsets[:-1], stops - count), stops).lookup(
            self.values
        )

    def best(self, merits: Any, counts: Ints) -> "Ragged":
        """Of each list, its count of the values with most merit. The earlier wins a tie."""
        owners = self.owners
        order = np.lexsort((-merits, owners))
        is_kept = np.arange(len(order)) - self.offsets[owners] < counts[owners]
        return Ragged(self.values[order], self.offsets).where(is_kept)

    def pairs(self, gap: int) -> tuple[Ints, Ints]:
        """The values that stand `gap` places before another in their list, and those others."""
        owners = self.owners
        first = (owners[:-gap] == owners[gap:]).nonzero()[0]
        return self.values[first], self.values[first + gap]

    def head(self, count: int) -> "Ragged":
        return Ragged(self.values[: self.offsets[count]], self.offsets[: count + 1])

    def headed_by(self, firsts: Ints) -> "Ragged":
        """Each list with its one of `firsts` put in front."""
        values = np.insert(self.values, self.offsets[:-1], firsts)
        return Ragged(values, self.offsets + np.arange(len(self.offsets)))

    def joined(self, other: "Ragged") -> "Ragged":
        """Each list with its one of `other` put behind it.

        >>> first, second = map(Ragged.uniform, np.array([[[1], [2]], [[3], [4]]]))
        >>> first.joined(second).tolist()
        [[1, 3], [2, 4]]
        """
        values = np.empty(len(self.values) + len(other.values), np.int64)
        values[np.arange(len(self.values)) + other.offsets[:-1].repeat(self.lengths)] = self.values
        values[np.arange(len(other.values)) + self.offsets[1:].repeat(other.lengths)] = other.values
        return Ragged(values, self.offsets + other.offsets)

    def followed_by(self, other: "Ragged") -> "Ragged":
        return Ragged(
            np.concatenate([self.values, other.values]),
            np.concatenate([self.offsets, other.offsets[1:] + len(self.values)]),
        )

    def where(self, keep: Mask) -> "Ragged":
        """The same lists, with only the marked values."""
        kept_before = np.zeros(len(keep) + 1, np.int64)
        keep.cumsum(out=kept_before[1:])
        return Ragged(self.values[keep], kept_before[self.offsets])

    def distinct(self) -> tuple["Ragged", Ints]:
        """Each list without its repeats, and for each old value its new flat index."""
        values, offsets, slots = _distinct(
            self.values, self.offsets, self.values.max(initial=0) + 1
        )
        return Ragged(values, offsets), slots

    def fingerprints(self) -> Ints:
        """A hash of each list."""
        places = np.arange(len(self.values)) - self.offsets[self.owners]
        hashes = pd.util.hash_array(self.values + (places << 32)).view(np.int64)
        return np.diff(np.append(0, hashes.cumsum())[self.offsets])

    def places(self, bound: int) -> "Ragged":
        """For each value below `bound`, the flat indices at which it stands, in rising order."""
        return Ragged(*_counting_sort(self.values, bound))


def unique_with_places(values: Ints) -> tuple[Ints, Ints]:
    """`np.unique(values, return_inverse=True)` for numbers from 0, without its sort.

    >>> [part.tolist() for part in unique_with_places(np.array([7, 2, 7]))]
    [[2, 7], [1, 0, 1]]
    """
    is_used = np.zeros(values.max(initial=0) + 1, bool)
    is_used[values] = True
    (unique,), places = is_used.nonzero(), np.empty(len(is_used), np.int64)
    places[unique] = np.arange(len(unique))
    return unique, places[values]


@compiled
def _ranges(starts: Ints, stops: Ints) -> tuple[Ints, Ints]:
    offsets = np.zeros(len(starts) + 1, np.int64)
    for i in range(len(starts)):
        offsets[i + 1] = offsets[i] + stops[i] - starts[i]
    values = np.empty(offsets[-1], np.int64)
    for i in range(len(starts)):
        for step in range(stops[i] - starts[i]):
            values[offsets[i] + step] = starts[i] + step
    return values, offsets


@compiled
def _distinct(values: Ints, offsets: Ints, bound: int) -> tuple[Ints, Ints, Ints]:
    kept = np.empty(len(values), np.int64)
    slots = np.empty(len(values), np.int64)
    kept_offsets = np.zeros(len(offsets), np.int64)
    latest_slot = np.empty(bound, np.int64)
    latest_slot[values] = -1
    count = 0
    for i in range(len(offsets) - 1):
        for place in range(offsets[i], offsets[i + 1]):
            value = values[place]
            if latest_slot[value] < kept_offsets[i]:
                kept[count], latest_slot[value] = value, count
                count += 1
            slots[place] = latest_slot[value]
        kept_offsets[i + 1] = count
    return kept[:count], kept_offsets, slots


@compiled
def _counting_sort(values: Ints, bound: int) -> tuple[Ints, Ints]:
    offsets = np.zeros(bound + 1, np.int64)
    for value in values:
        offsets[value + 1] += 1
    for value in range(bound):
        offsets[value + 1] += offsets[value]
    filled = offsets[:-1].copy()
    order = np.empty(len(values), np.int64)
    for place, value in enumerate(values):
        order[filled[value]] = place
        filled[value] += 1
    return order, offsets
