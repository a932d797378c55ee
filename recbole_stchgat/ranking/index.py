"""The index of clicks that ranking reads: the training sessions, and every event since."""

import hashlib
import secrets
import threading
import time
from collections import OrderedDict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np

from recbole_stchgat.data.attributes import Attributes
from recbole_stchgat.data.ragged import Floats, Ints
from recbole_stchgat.data.sessions import Sessions
from recbole_stchgat.errors import UserError
from recbole_stchgat.ranking.clicks import NO_TAGS, Clicks, Tags

WINDOW = 2_000_000
# A session is over once this share of the window has passed without a click of its own.
_IDLE_SHARE = 0.25
# A clock that is ahead by less than this, in seconds, may only be in another time zone.
_CLOCK_SLACK = 86400


@dataclass(frozen=True)
class Snapshot:
    """The index at one moment. Later events do not change it."""

    clicks: Clicks
    newest: float = np.nan  # the latest event's time, to the minute; NaN if it is not known
    observed: int = 0  # the clicks that came after the training sessions
    attributes: Attributes = field(default_factory=Attributes)

    def after(self, sessions: Sessions) -> "Snapshot":
        """With training sessions that follow. Nothing else may extend `clicks` afterwards."""
        order, gaps = arrivals(sessions, self.clicks.window)
        tags = tags_at(sessions.columns, order)
        clicks = extended_in_steps(self.clicks, sessions.items[order], gaps, tags)
        newest = newest_after(self.newest, sessions.times[order])[-1]
        return replace(self, clicks=clicks, newest=newest)


class ClickIndex:
    """Counts and co-visits over an open vocabulary. All methods are safe in several threads.

    Memory grows with the items and with `window`, the number of latest clicks that are kept. Older
    clicks live on in their items' counts.
    """

    def __init__(self, window: int = WINDOW, tags: Iterable[str] = ()) -> None:
        self.snapshot = Snapshot(Clicks.empty(window, tags))
        self._salt = secrets.token_bytes(16)
        # For each open session's hashed key, its latest event's number and time. Oldest first.
        self._open: OrderedDict[int, tuple[int, float]] = OrderedDict()
        self._writing = threading.Lock()

    @classmethod
    def of(cls, sessions: Sessions, window: int = WINDOW, tags: Iterable[str] = ()) -> Self:
        """The index of training sessions, with some of their tags."""
        index = cls(window, tags)
        index.snapshot = index.snapshot.after(sessions)
        return index

    def observe(
        self,
        keys: Sequence[str],
        items: Ints,
        times: Floats | None = None,
        tags: Tags = NO_TAGS,
        pause: float = np.inf,
        in_order: bool = False,
    ) -> None:
        """Take in events, each with its session's key, its item and perhaps its time (or NaN).

        The events of one call are put in time order, unless they are `in_order`. One that is older
        than an earlier one counts from its arrival, as the next click of its session. A longer
        `pause`, in seconds, begins a new session.
        """
        items = np.asarray(items, np.int64)
        times = np.full(len(items), np.nan) if times is None else np.asarray(times, float)
        _check(keys, items, times)
        order = np.arange(len(times)) if in_order else time_order(times)
        hashes = [self._hashed(keys[event]) for event in order.tolist()]
        with self._writing:
            old = self.snapshot
            gaps = self._continue_sessions(hashes, times[order].tolist(), pause)
            self.snapshot = replace(
                old,
                clicks=extended_in_steps(old.clicks, items[order], gaps, tags_at(tags, order)),
                newest=newest_after(old.newest, times[order])[-1],
                observed=old.observed + len(items),
            )

    def change_attributes(self, change: Callable[[Attributes], Attributes]) -> None:
        with self._writing:
            self.snapshot = replace(self.snapshot, attributes=change(self.snapshot.attributes))

    def forget(self, visitor: int) -> int:
        with self._writing:
            return self.snapshot.clicks.tags.forget(visitor)

    def _hashed(self, key: str) -> int:
        text = str(key).encode(errors="surrogatepass")
        digest = hashlib.blake2b(text, digest_size=8, key=self._salt).digest()
        return int.from_bytes(digest, signed=True)

    def _continue_sessions(self, hashes: list[int], times: list[float], pause: float) -> Ints:
        """The events' gaps. Sessions that have been idle for too long are forgotten."""
        sessions, longest = self._open, _longest_gap(self.snapshot.clicks.window)
        gaps = []
        for event, (session, now) in enumerate(
            zip(hashes, times, strict=True), self.snapshot.observed
        ):
            before, then = sessions.pop(session, (event, now))
            gaps.append(0 if now - then > pause else event - before)
            sessions[session] = event, now
            if event - next(iter(sessions.values()))[0] >= longest:
                sessions.popitem(last=False)
        return np.array(gaps, np.int64)

    def to_arrays(self) -> dict[str, Any]:
        """Plain arrays. They hold hashes of the open sessions' keys, and times to the minute."""
        with self._writing:
            snapshot, sessions = self.snapshot, list(self._open.items())
        return snapshot.clicks.to_arrays() | {
            "newest": np.array([snapshot.newest]),
            "observed": np.array([snapshot.observed]),
            "salt": np.frombuffer(self._salt, np.uint8).copy(),
            "open_sessions": np.array(
                [(key, event) for key, (event, _) in sessions], np.int64
            ).reshape(-1, 2),
            "open_times": np.ceil(np.array([time for _, (_, time) in sessions]) / 60) * 60,
        }

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, Any]) -> Self:
        index = cls()
        newest, observed = arrays["newest"].item(), arrays["observed"].item()
        index.snapshot = Snapshot(Clicks.from_arrays(arrays), newest, observed)
        index._salt = arrays["salt"].tobytes()
        sessions = zip(arrays["open_sessions"].tolist(), arrays["open_times"].tolist(), strict=True)
        index._open = OrderedDict((key, (event, time)) for (key, event), time in sessions)
        return index


def time_order(times: Floats) -> Ints:
    """Ties keep their order, and an event without a time stays behind all that came before it."""
    return np.argsort(np.where(np.isnan(times), latest_so_far(times), times), kind="stable")


def latest_so_far(times: Floats) -> Floats:
    """-inf until the first time that is known."""
    return np.fmax.accumulate(np.append(-np.inf, times))[1:]


def arrivals(sessions: Sessions, window: int) -> tuple[Ints, Ints]:
    """The order in which the clicks of `sessions` arrived, and their gaps in that order."""
    order = time_order(sessions.times)
    owners = sessions.clicks.owners[order]
    by_session = np.argsort(owners, kind="stable")
    gaps = np.zeros(len(order), np.int64)
    gaps[by_session[1:]] = np.diff(by_session) * (np.diff(owners[by_session]) == 0)
    return order, gaps * (gaps <= _longest_gap(window))


def newest_after(newest: float, times: Floats) -> Floats:
    """`Snapshot.newest` after none, one, two and so on of the events at `times`.

    An event without a time is no older than the others, but may be any amount newer.
    """
    minutes = np.append(newest, np.floor(times / 60) * 60)
    return np.where(np.isnan(minutes), np.nan, np.fmax.accumulate(minutes))


def extended_in_steps(clicks: Clicks, items: Ints, gaps: Ints, tags: Tags = NO_TAGS) -> Clicks:
    """A window at a time, so that however many clicks there are, few are held at once."""
    for start in range(0, len(items), clicks.window):
        step = slice(start, start + clicks.window)
        clicks = clicks.extended(items[step], gaps[step], tags_at(tags, step))
    return clicks


def tags_at(tags: Tags, clicks: Ints | slice) -> Tags:
    return {name: column[clicks] for name, column in tags.items()}


def _longest_gap(window: int) -> int:
    return max(int(window * _IDLE_SHARE), 1)


def _check(keys: Sequence[str], items: Ints, times: Floats) -> None:
    if not len(keys) == len(items) == len(times):
        raise UserError(
            f"There are {len(keys)} session keys, {len(items)} items and {len(times)} times. "
            "Give one of each for every event."
        )
    if (items < 1).any():
        raise UserError(f"Items are numbered from 1, so {items.min()} is not an item.")
    if (is_wrong := np.isinf(times) | (times > time.time() + _CLOCK_SLACK)).any():
        raise UserError(
            f"An event's time, {times[is_wrong][0]:.0f} seconds since 1970, is not in the past. "
            "Check the sender's clock, and that times are in seconds and not in milliseconds."
        )
