"""Events for `observe`, and the keys by which a session goes on from one call to the next."""

import threading
from collections import OrderedDict, defaultdict
from collections.abc import Iterable, Mapping
from typing import Any
from uuid import uuid4

import numpy as np

from recbole_stchgat.data.logs.ids import as_id
from recbole_stchgat.data.logs.options import LogOptions
from recbole_stchgat.data.logs.times import format_time, in_the_future
from recbole_stchgat.data.ragged import Ints, Ragged
from recbole_stchgat.data.sessions import Sessions
from recbole_stchgat.data.tags import CONTEXT, EVENT, VISITOR, event_type
from recbole_stchgat.errors import UserError
from recbole_stchgat.serving.inputs import (
    Clicks,
    Times,
    as_seconds,
    context_of,
    given_tag,
    is_log,
    read_sessions,
)

_KEYS = {"session", "item", "time", "event", "user", "context"}
_MAX_VISITORS = 200_000


class EventReader:
    def __init__(self) -> None:
        # Where a log has only users: each recent one's latest time and session key.
        self._visits: OrderedDict[str, tuple[float, str]] = OrderedDict()
        self._lock = threading.Lock()

    def read(
        self, given: Any, times: Iterable[Times] | None, options: LogOptions
    ) -> tuple[Clicks, list[str]]:
        """The clicks, and a key for each of their sessions."""
        if isinstance(given, Mapping):
            given = [given]
        elif isinstance(given, Iterable) and not is_log(given):
            given = list(given)
        if isinstance(given, list) and given and isinstance(given[0], Mapping) and times is None:
            clicks, keys = _from_events(given, options)
        else:
            clicks, keys = read_sessions(given, times, options), None
        if (is_wrong := in_the_future(clicks.sessions.times)).any():
            wrong = format_time(clicks.sessions.times[is_wrong][0])
            raise UserError(f"The time {wrong} is in the future. Nothing was observed.")
        return clicks, keys or self._keys(clicks, options)

    def _keys(self, clicks: Clicks, options: LogOptions) -> list[str]:
        log, sessions, call = clicks.log, clicks.sessions, uuid4().hex
        keys = [f"{call} {number}" for number in range(len(sessions))]
        if log is None or not log.has_own_ids:  # finished sessions, which nothing will continue
            return keys
        gap = 60 * options.session_gap_minutes
        rows = zip(
            log.owners.to_pylist(), log.is_numbered, sessions.starts, sessions.ends, strict=True
        )
        with self._lock:
            for number, (owner, is_cut_by_pauses, start, end) in enumerate(rows):
                if not is_cut_by_pauses:
                    keys[number] = owner
                    continue
                latest, key = self._visits.pop(owner, (-np.inf, keys[number]))
                keys[number] = keys[number] if start - latest > gap else key
                self._visits[owner] = end, keys[number]
                if len(self._visits) > _MAX_VISITORS:
                    self._visits.popitem(last=False)
        return keys


def _from_events(events: list[Any], options: LogOptions) -> tuple[Clicks, list[str]]:
    """Each event is a session of one click, whose key ties it to the others."""
    for event in events:
        if not (isinstance(event, Mapping) and {"session", "item"} <= event.keys() <= _KEYS):
            raise UserError(
                f"An event has the keys session, item and optionally time, event, user and "
                f"context, not {event!r}. "
                "Give other columns as a DataFrame."
            )
    if wanted := set(map(event_type, options.event_types or ())):
        events = [e for e in events if not e.get("event") or event_type(str(e["event"])) in wanted]
    times = [np.nan if event.get("time") is None else as_seconds(event["time"]) for event in events]
    tags: dict[str, Ints] = defaultdict(lambda: np.zeros(len(events), np.int64))
    for place, event in enumerate(events):
        if event.keys() - {"session", "item", "time"}:
            given = {CONTEXT + n: v for n, v in context_of(event.get("context"), options).items()}
            for tag, value in (
                given | {EVENT: event.get("event"), VISITOR: event.get("user")}
            ).items():
                tags[tag][place] = given_tag(tag, value)
    sessions = Sessions(
        Ragged.uniform(np.arange(len(events))[:, None]), np.array(times), dict(tags)
    )
    items, keys = ([as_id(event[name]) for event in events] for name in ("item", "session"))
    if not (all(items) and all(keys)):
        raise UserError("An event's session and item may not be empty. Nothing was observed.")
    return Clicks(sessions, items), keys
