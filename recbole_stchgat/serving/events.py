"""Events for `observe`, and the keys by which a session goes on from one call to the next."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any
from uuid import uuid4

import numpy as np

from recbole_stchgat.data.logs.grouping import LONG_PAUSE
from recbole_stchgat.data.logs.ids import as_id, means_none
from recbole_stchgat.data.logs.options import LogOptions
from recbole_stchgat.data.logs.times import format_time, in_the_future
from recbole_stchgat.data.ragged import Ints, Ragged
from recbole_stchgat.data.sessions import Sessions
from recbole_stchgat.data.tags import CONTEXT, EVENT, VISITOR, event_type, tag_column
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


def read_events(
    given: Any, times: Iterable[Times] | None, options: LogOptions
) -> tuple[Clicks, list[str], float]:
    """The clicks, a key for each of their sessions, and the pause in seconds that ends one."""
    if isinstance(given, Mapping):
        given = [given]
    elif isinstance(given, Iterable) and not is_log(given):
        given = list(given)
    if isinstance(given, list) and given and isinstance(given[0], Mapping) and times is None:
        clicks, owners = _from_events(given, options)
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
    times = [
        np.nan if event.get("time") is None else as_seconds(event["time"], options)
        for event in events
    ]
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
