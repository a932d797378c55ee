"""Sessions, ids and times in each form that a caller may give them."""

import logging
import reprlib
from collections.abc import Iterable, Mapping, Set
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from itertools import chain
from numbers import Integral, Real
from os import PathLike
from typing import Any

import numpy as np

from recbole_stchgat.data.logs.clicks import read_log
from recbole_stchgat.data.logs.options import LogOptions
from recbole_stchgat.data.sessions import Sessions
from recbole_stchgat.errors import UserError

logger = logging.getLogger(__name__)
Id = str | int
Times = Iterable[float | datetime]


@dataclass(frozen=True)
class Clicks:
    """Item `i` of the sessions is called `items[i]`."""

    sessions: Sessions
    items: list[str]
    names: Iterable[str]  # of the sessions, to be read once


def is_log(value: Any) -> bool:
    paths = value if isinstance(value, list) and value else [value]
    return isinstance(value, str) or all(isinstance(path, PathLike) for path in paths)


def read_sessions(sessions: Any, times: Iterable[Times] | None, options: LogOptions) -> Clicks:
    """From a frame, the path of a log, or a list of lists of ids."""
    if not is_log(sessions):
        return _from_lists(sessions, times)
    if times is not None:
        raise UserError("A log has its times in a column. Leave out `times`.")
    log = read_log(
        sessions[0] if isinstance(sessions, list) else sessions, options, needs_time=False
    )
    logger.info("\n".join(log.describe()))
    return Clicks(log.sessions, log.items, log.session_names())


def read_session(items: Any, times: Times | None, options: LogOptions) -> Clicks:
    return _from_lists([items], None if times is None else [times])


def id_list(ids: Any) -> list[str]:
    if isinstance(ids, str | bytes) or not isinstance(ids, Iterable):
        raise UserError(f"Expected a list of item ids, not {ids!r}.")
    return [_id(item) for item in ids]


def _id(item: Any) -> str:
    if not isinstance(item, str | Integral):
        raise UserError(f"An item id is text or a whole number, not {item!r}.")
    return str(item).strip()


def _from_lists(sessions: Any, times: Iterable[Times] | None) -> Clicks:
    lists = [id_list(_ordered(items, "item ids")) for items in _ordered(sessions, "sessions")]
    items, lengths = list(chain.from_iterable(lists)), list(map(len, lists))
    encoded = Sessions.untimed(np.arange(len(items)), np.array(lengths, np.int64))
    if times is not None:
        seconds = [list(map(_seconds, _ordered(own, "times"))) for own in _ordered(times, "times")]
        if list(map(len, seconds)) != lengths:
            raise UserError("Give one time for each click, or no times at all.")
        if any(session != sorted(session) for session in seconds):
            raise UserError("A session's times go backwards. Give its clicks oldest first.")
        encoded = replace(encoded, times=np.fromiter(chain.from_iterable(seconds), float))
    return Clicks(encoded, items, map(str, range(len(lists))))


def _ordered(values: Any, what: str) -> Iterable[Any]:
    """`values`, if it is a collection with an order."""
    if isinstance(values, str | bytes | Set | Mapping) or not isinstance(values, Iterable):
        raise UserError(
            f"Expected a list of {what}, not {reprlib.repr(values)}. "
            "One session is a list, and many are a list of lists."
        )
    return values


def _seconds(time: Any) -> float:
    if isinstance(time, np.datetime64):
        time = time.astype("datetime64[us]").item()
    if isinstance(time, datetime) and time == time:  # pandas' NaT is not equal to itself
        return (time if time.tzinfo else time.replace(tzinfo=UTC)).timestamp()
    if not isinstance(time, Real) or not abs(float(time)) < 1e11:
        raise UserError(
            f"A time is a datetime, or seconds (not milliseconds) since 1970, not {time!r}."
        )
    return float(time)
