"""Sessions, events, ids and times in each form that a caller may give them."""

import logging
import reprlib
from collections.abc import Container, Iterable, Mapping, Set
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from itertools import chain
from numbers import Real
from os import PathLike
from typing import Any

import numpy as np
import pyarrow as pa

from recbole_stchgat.data.logs import is_frame
from recbole_stchgat.data.logs.clicks import ClickLog, read_log
from recbole_stchgat.data.logs.columns import plain, usual_columns
from recbole_stchgat.data.logs.id_lists import read_ids
from recbole_stchgat.data.logs.ids import as_id, means_none
from recbole_stchgat.data.logs.options import LogOptions
from recbole_stchgat.data.logs.tables import frame_table
from recbole_stchgat.data.logs.times import parse_times
from recbole_stchgat.data.sessions import Sessions
from recbole_stchgat.data.tags import CONTEXT, EVENT, VISITOR, tag_value
from recbole_stchgat.errors import UserError
from recbole_stchgat.serving.vocabulary import Numbering, Vocabulary

logger = logging.getLogger(__name__)
Id = str | int
Times = Iterable[float | datetime | str]


@dataclass(frozen=True)
class Clicks:
    """Item `i` of the sessions is called `items[i]`."""

    sessions: Sessions
    items: list[str]
    log: ClickLog | None = None  # if they were read from a frame or a file

    @property
    def descriptions(self) -> pa.Table | None:
        return self.log.descriptions if self.log else None

    def without_placeholders(self, known: Container[str], options: LogOptions) -> "Clicks":
        """A few clicks cannot show that an id such as NULL is none, so it must be `known`."""
        is_none = [
            name not in known and means_none(name, options.missing_ids) for name in self.items
        ]
        if not any(is_none):
            return self
        return replace(self, sessions=self.sessions.where(~np.array(is_none)[self.sessions.items]))

    def tagged(self, events: Any, user: Id | None, context: Mapping[str, Any] | None) -> "Clicks":
        """With the event type of each click, and a visitor and a context that they all share."""
        count, tags = len(self.sessions.items), {}
        if events is not None:
            types = [tag_value(EVENT, str(name or "")) for name in _ordered(events, "event types")]
            if len(types) != count:
                raise UserError("Give one of the `events` for each click, or none at all.")
            tags[EVENT] = np.array(types, np.int64)
        shared = {VISITOR: user} | {
            CONTEXT + name: value for name, value in (context or {}).items()
        }
        tags |= {
            tag: np.full(count, given_tag(tag, value))
            for tag, value in shared.items()
            if value is not None
        }
        sessions = replace(self.sessions, columns={**self.sessions.columns, **tags})
        return replace(self, sessions=sessions) if tags else self

    def numbered(self, vocabulary: Vocabulary | Numbering) -> Sessions:
        """A log may list ids that none of its sessions holds, and those get no number."""
        used = np.unique(self.sessions.items)
        numbers = np.zeros(len(self.items), np.int64)
        numbers[used] = vocabulary.add([self.items[item] for item in used.tolist()])
        return self.sessions.renumbered(numbers)

    def names(self) -> Iterable[str]:
        return self.log.session_names() if self.log else map(str, range(len(self.sessions)))


def read_sessions(sessions: Any, times: Iterable[Times] | None, options: LogOptions) -> Clicks:
    """From a frame, one or more paths, or a list of lists of ids."""
    if isinstance(sessions, Clicks):
        return sessions
    if not is_log(sessions):
        return _from_lists(sessions, times, options)
    if times is not None:
        raise UserError("A log has its times in a column. Leave out `times`.")
    if is_frame(sessions) and not len(sessions := frame_table(sessions).sample):
        return _from_lists([], None, options)
    log = read_log(sessions, options)
    logger.info("\n".join(log.describe()))
    return Clicks(log.sessions, log.items, log)


def read_session(items: Any, times: Times | None, options: LogOptions) -> Clicks:
    """From a list of ids, or a frame that needs no session column."""
    if not is_frame(items):
        return _from_lists([items], None if times is None else [times], options)
    table = frame_table(items).sample
    named = {options.session_column, options.user_column} & set(table.column_names)
    if not (named or any(usual_columns(table.column_names, role) for role in ("session", "user"))):
        table = table.append_column("session", pa.repeat("session", len(table)))
        options = replace(options, session_column="session", user_column=None)
    clicks = read_sessions(table, None if times is None else [times], options)
    if len(clicks.sessions) != 1:
        raise UserError(
            f"The DataFrame holds {len(clicks.sessions):,} sessions. Give one, or use "
            "recommend_many."
        )
    return clicks


def is_log(value: Any) -> bool:
    """A list of texts is more likely one session in the wrong place than a list of paths."""
    paths = value if isinstance(value, list | tuple) and value else [value]
    return is_frame(value) or isinstance(value, str) or all(isinstance(p, PathLike) for p in paths)


def filter_ids(ids: Any, encoding: str) -> list[str]:
    """From a collection of ids, a frame, or the `Path` of a file."""
    if isinstance(ids, Mapping) and any(isinstance(value, list) for value in ids.values()):
        ids = pa.table(ids)
    if is_frame(ids) or isinstance(ids, PathLike):
        return read_ids(ids, encoding)
    return id_list(ids)


def id_list(ids: Any) -> list[str]:
    if isinstance(ids, str | bytes) or not isinstance(ids, Iterable):
        raise UserError(f"Expected a list of item ids, not {ids!r}.")
    return list(map(as_id, _plain(ids)))


def given_tag(tag: str, value: Any) -> int:
    is_missing = value is None or value != value
    return 0 if is_missing else tag_value(tag, as_id(value if tag == VISITOR else str(value)))


def context_of(given: Mapping[str, Any] | None, options: LogOptions) -> dict[str, Any]:
    """Under the names by which the model knows its context columns."""
    if not isinstance(given, Mapping | None):
        raise UserError(f"`context` is a dict such as {{'region': 'north'}}, not {given!r}.")
    known = {plain(name): name for name in options.context_columns or ()}
    for name in given or {}:
        if plain(name) not in known:
            raise UserError(
                f"`context`: the model has no column '{name}'. "
                f"It has: {', '.join(known.values()) or 'none'}."
            )
    return {known[plain(name)]: value for name, value in (given or {}).items()}


def as_seconds(time: Any, options: LogOptions) -> float:
    if isinstance(time, np.datetime64):
        time = time.astype("datetime64[us]").item()
    if isinstance(time, datetime) and time == time:  # pandas' NaT is not equal to itself
        return (time if time.tzinfo else time.replace(tzinfo=UTC)).timestamp()
    if isinstance(time, str):
        return as_seconds(parse_texts([time], options.time_format)[0], options)
    if not isinstance(time, Real) or not abs(float(time)) < 1e11:
        raise UserError(
            f"A time is a datetime, or seconds (not milliseconds) since 1970, not {time!r}."
        )
    return float(time)


def parse_texts(times: list[str], time_format: str | None) -> list[float]:
    """Times that are spelt as in a log."""
    seconds = parse_times(pa.chunked_array([times]), time_format)
    if np.isnan(seconds).any():
        raise UserError(
            f"Cannot read '{times[np.isnan(seconds).argmax()]}' as a time. Write it as in "
            "2024-01-31T12:00:00Z or, where there is that option, give `time_format`."
        )
    return list(seconds)


def _from_lists(sessions: Any, times: Iterable[Times] | None, options: LogOptions) -> Clicks:
    lists = [id_list(_ordered(items, "item ids")) for items in _ordered(sessions, "sessions")]
    items, lengths = list(chain.from_iterable(lists)), list(map(len, lists))
    numbered = Sessions.untimed(np.arange(len(items)), np.array(lengths, np.int64))
    if times is None:
        return Clicks(numbered, items)
    seconds = [
        [as_seconds(time, options) for time in _ordered(own, "times")]
        for own in _ordered(times, "times")
    ]
    if list(map(len, seconds)) != lengths:
        raise UserError("Give one time for each click, or no times at all.")
    if any(session != sorted(session) for session in seconds):
        raise UserError("A session's times go backwards. Give its clicks oldest first.")
    return Clicks(replace(numbered, times=np.fromiter(chain.from_iterable(seconds), float)), items)


def _ordered(values: Any, what: str) -> Iterable[Any]:
    """`values`, if it is a collection with an order. A frame would give its column names."""
    is_unordered = isinstance(values, str | bytes | Set | Mapping) or is_frame(values)
    if is_unordered or not isinstance(values, Iterable):
        raise UserError(
            f"Expected a list of {what}, not {reprlib.repr(values)}. "
            "One session is a list, and many are a list of lists or one DataFrame."
        )
    return _plain(values)


def _plain(values: Iterable[Any]) -> Iterable[Any]:
    return values.to_pylist() if isinstance(values, pa.Array | pa.ChunkedArray) else values
