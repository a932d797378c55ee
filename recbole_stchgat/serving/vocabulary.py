"""The user's ids and times, as the model's numbers."""

import reprlib
from collections.abc import Iterable, Mapping, Sequence, Set
from dataclasses import replace
from datetime import UTC, datetime
from numbers import Integral, Real
from typing import Any

import numpy as np

from recbole_stchgat.data.ragged import Ints
from recbole_stchgat.data.sessions import Sessions
from recbole_stchgat.errors import UserError

Id = str | int
Times = Iterable[float | datetime]


class Vocabulary:
    """Ids are text, so 7 and "7" are one item. Unknown ids are numbered on from the known ones."""

    def __init__(self, tokens: list[str]) -> None:
        self.tokens = tokens
        self.numbers = {token: number for number, token in enumerate(tokens) if number}

    def number(self, names: Iterable[str]) -> tuple[Ints, list[str]]:
        """Each name's number, and the unknown names in the order of theirs."""
        unknown: dict[str, int] = {}
        known, size = self.numbers, len(self.tokens)
        numbers = [
            known.get(name) or unknown.setdefault(name, size + len(unknown)) for name in names
        ]
        return np.array(numbers, np.int64), list(unknown)

    def translate(self, sessions: Sessions, names: Sequence[str]) -> tuple[Sessions, list[str]]:
        """Sessions whose item `i` is called `names[i]`, in this vocabulary's numbers."""
        numbers, unknown = self.number(names)
        return sessions.renumbered(numbers), unknown

    def encode(
        self, sessions: Iterable[Iterable[Id]], times: Iterable[Times] | None
    ) -> tuple[Sessions, list[str]]:
        lists = [_ids(_listed(clicks, "item ids")) for clicks in _listed(sessions, "sessions")]
        numbers, unknown = self.number(name for names in lists for name in names)
        lengths = [len(names) for names in lists]
        encoded = Sessions.untimed(numbers, np.array(lengths, np.int64))
        if times is None:
            return encoded, unknown
        seconds = [list(map(_seconds, _listed(own, "times"))) for own in _listed(times, "times")]
        if list(map(len, seconds)) != lengths:
            raise UserError("Give one time for each click, or no times at all.")
        if any(session != sorted(session) for session in seconds):
            raise UserError("A session's times go backwards. Give its clicks oldest first.")
        return replace(
            encoded, times=np.array([t for session in seconds for t in session])
        ), unknown

    def known(self, ids: Iterable[Id]) -> Ints:
        return np.array(
            [self.numbers[name] for name in _ids(ids) if name in self.numbers], np.int64
        )

    def banned(self, allow: Iterable[Id] | None, deny: Iterable[Id]) -> Ints:
        if allow is None:
            return self.known(deny)
        is_banned = np.ones(len(self.tokens), bool)
        is_banned[self.known(allow)] = False
        is_banned[self.known(deny)] = True
        return is_banned.nonzero()[0]


def _listed(values: Any, what: str) -> Iterable[Any]:
    """`values`, if it is a collection with an order."""
    if isinstance(values, str | bytes | Set | Mapping) or not isinstance(values, Iterable):
        raise UserError(
            f"Expected a list of {what}, not {reprlib.repr(values)}. "
            "One session is a list, and many are a list of lists."
        )
    return values


def _ids(ids: Any) -> list[str]:
    if isinstance(ids, str | bytes) or not isinstance(ids, Iterable):
        raise UserError(f"Expected a list of item ids, not {ids!r}.")
    return [_id(item) for item in ids]


def _id(item: Any) -> str:
    if not isinstance(item, str | Integral):
        raise UserError(f"An item id is text or a whole number, not {item!r}.")
    return str(item).strip()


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
