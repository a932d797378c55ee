"""Events for `observe`, and the keys by which a session goes on from one call to the next."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from types import MappingProxyType
from typing import Any, NamedTuple
from uuid import uuid4

import numpy as np

from recbole_stchgat.data.logs.grouping import LONG_PAUSE
from recbole_stchgat.data.logs.ids import as_id, means_none
from recbole_stchgat.data.logs.options import LogOptions
from recbole_stchgat.data.logs.times import format_time, in_the_future
from recbole_stchgat.data.ragged import Ints, Ragged
from recbole_stchgat.data.sessions import Sessions
from recbole_stchgat.data.tags import CONTEXT, EVENT, VISITOR, tag_column, tag_value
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
_NO_TAGS: Mapping[str, int] = MappingProxyType({})


class Event(NamedTuple):
    session: str
    item: str
    time: float = np.nan
    tags: Mapping[str, int] = _NO_TAGS  # without those that are not known

    @classmethod
    def read(cls, given: Any, options: LogOptions) -> "Event":
        """From a dict with the keys of the docs."""
        if not (isinstance(given, Mapping) and {"session", "item"} <= given.keys() <= _KEYS):
            raise UserError(
                f"An event has the keys session, item and optionally time, event, user and "
                f"context, not {given!r}. Give other columns as a DataFrame."
            )
        session, item, time = as_id(given["session"]), as_id(given["item"]), given.get("time")
        if not (session and item):
            raise UserError("An event's session and item may not be empty. Nothing was observed.")
        tags = read_tags(given.get("event"), given.get("user"), given.get("context"), options)
        return cls(session, item, np.nan if time is None else as_seconds(time, options), tags)

    def is_wanted(self, options: LogOptions) -> bool:
        """Whether it is of one of the `event_types`, if it has a type."""
        if not options.event_types or EVENT not in self.tags:
            return True
        return any(self.tags[EVENT] == tag_value(EVENT, name) for name in options.event_types)


def read_tags(event: Any, user: Any, context: Any, options: LogOptions) -> Mapping[str, int]:
    if event is None and user is None and context is None:
        return _NO_TAGS
    given = {CONTEXT + name: value for name, value in context_of(context, options).items()}
    given |= {EVENT: event, VISITOR: user}
    return {tag: number for tag, value in given.items() if (number := given_tag(tag, value))}


def as_clicks(events: Sequence[Event], lengths: Ints | None = None) -> Clicks:
    """Sessions of these `lengths`. By default each event is one, which its key ties to others."""
    tags: dict[str, Ints] = defaultdict(lambda: np.zeros(len(events), np.int64))
    for place, event in enumerate(events):
        for tag, value in event.tags.items():
            tags[tag][place] = value
    lengths = np.ones(len(events), np.int64) if lengths is None else lengths
    times = np.array([event.time for event in events], float)
    sessions = Sessions(Ragged.from_lengths(np.arange(len(events)), lengths), times, dict(tags))
    return Clicks(sessions, [event.item for event in events])


def read_events(
    given: Any, times: Iterable[Times] | None, options: LogOptions
) -> tuple[Clicks, list[str], float]:
    """The clicks, a key for each of their sessions, and the pause in seconds that ends one."""
    if isinstance(given, Mapping):
        given = [given]
    elif isinstance(given, Iterable) and not is_log(given):
        given = list(given)
    if isinstance(given, list) and given and isinstance(given[0], Mapping) and times is None:
        given = [Event.read(event, options) for event in given]
    if are_events(given):
        events = [event for event in given if event.is_wanted(options)]
        clicks, owners = as_clicks(events), [event.session for event in events]
    else:
        clicks = read_sessions(given, times, options)
        owners = clicks.log.owners.to_pylist() if clicks.log and clicks.log.has_own_ids else []
    if (is_wrong := in_the_future(clicks.sessions.times)).any():
        wrong = format_time(clicks.sessions.times[is_wrong][0])
        raise UserError(f"The time {wrong} is in the future. Nothing was observed.")

    sessions, gap = clicks.sessions, 60 * options.session_gap_minutes
    if not owners:  # finished sessions, which nothing will continue
        call = uuid4().hex
        return clicks, [f"{call} {number}" for number in range(len(sessions))], np.inf
    is_none = {owner: means_none(owner, options.missing_ids) for owner in set(owners)}
    is_owned = ~np.array([is_none[owner] for owner in owners])
    # Visitors may share a session id, which a log of them all would write as USER/ID.
    visitors = tag_column(sessions, VISITOR)[sessions.offsets[1:] - 1].tolist()
    keys = [
        f"{o.rpartition('/')[2]} {v}" if v else o for o, v in zip(owners, visitors, strict=True)
    ]
    pause = gap if clicks.log and clicks.log.columns.by_user else max(gap, LONG_PAUSE)
    if not is_owned.all():
        clicks = replace(clicks, sessions=sessions.where(is_owned[sessions.clicks.owners]))
    return clicks, keys, pause


def are_events(given: Any) -> bool:
    return isinstance(given, list) and bool(given) and isinstance(given[0], Event)
