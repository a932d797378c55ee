"""Examples as indices into the clicks, and batches of them as padded tables."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from recbole_stchgat.data.ragged import Floats, Ints, Mask, Ragged
from recbole_stchgat.data.sessions import Sessions


@dataclass(frozen=True)
class Batch:
    """Prefixes, oldest click first and padded on the right. A length may be 0."""

    items: Ints  # [rows, length limit]
    times: Floats  # [rows, length limit]
    lengths: Ints
    horizons: Ints
    targets: Ints  # 0 where the target is unknown
    sessions: Ints  # the number of each row's session in its own data set
    backwards: Mask  # whether the row reads its session from the end, as only training does
    columns: Mapping[str, NDArray[Any]] = field(default_factory=dict)  # each shaped as `items`

    def __len__(self) -> int:
        return len(self.lengths)

    def __getitem__(self, rows: Ints | slice) -> "Batch":
        arrays = {name: array[rows] for name, array in vars(self).items() if name != "columns"}
        return Batch(**arrays, columns={name: array[rows] for name, array in self.columns.items()})

    @property
    def filled(self) -> Mask:
        return np.arange(self.items.shape[1]) < self.lengths[:, None]

    @property
    def clicks(self) -> Ragged:
        """The items without their padding."""
        return Ragged.from_lengths(self.items[self.filled], self.lengths)

    @property
    def last_items(self) -> Ints:
        return self.items[np.arange(len(self)), self.lengths - 1]

    def without_targets(self) -> "Batch":
        return replace(self, targets=np.zeros_like(self.targets))


@dataclass(frozen=True)
class Prefixes:
    """Row `i` is the known clicks of session `session[i]` up to flat index `stop[i]`."""

    known: Sessions
    session: Ints
    stop: Ints
    targets: Ints
    horizons: Ints  # one per session

    @classmethod
    def before_each_click(cls, sessions: Sessions, item_count: int, horizons: Ints) -> Self:
        """One row for every click but a session's first, whether or not its item is known."""
        is_known, is_target = sessions.items < item_count, sessions.is_target
        return cls(
            known=sessions.where(is_known),
            session=sessions.clicks.owners[is_target],
            stop=(is_known.cumsum() - is_known)[is_target],
            targets=(sessions.items * is_known)[is_target],
            horizons=horizons,
        )

    @classmethod
    def whole(cls, sessions: Sessions, item_count: int, horizons: Ints) -> Self:
        """One row for each session, to predict the click that is yet to come."""
        known = sessions.where(sessions.items < item_count)
        rows = np.arange(len(sessions))
        return cls(known, rows, known.offsets[1:], np.zeros_like(rows), horizons)

    def __len__(self) -> int:
        return len(self.stop)

    def batch(self, rows: Ints | slice, limit: int, lengths: Ints | None = None) -> Batch:
        """The given rows, each cut to its latest `limit` clicks, or to its one of `lengths`."""
        session, stop = self.session[rows], self.stop[rows]
        if lengths is None:
            lengths = np.minimum(stop - self.known.offsets[session], limit)
        filled = np.arange(limit) < lengths[:, None]
        places = ((stop - lengths)[:, None] + np.arange(limit))[filled]

        def padded(values: NDArray[Any]) -> NDArray[Any]:
            table = np.zeros(filled.shape, values.dtype)
            table[filled] = values[places]
            return table

        return Batch(
            items=padded(self.known.items),
            times=padded(self.known.times),
            lengths=lengths,
            horizons=self.horizons[session],
            targets=self.targets[rows],
            sessions=session,
            backwards=np.zeros(len(session), bool),
            columns={name: padded(values) for name, values in self.known.columns.items()},
        )
