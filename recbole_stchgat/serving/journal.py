"""What a server writes to its event log, and what those entries mean for a model."""

import json
import logging
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from importlib.util import find_spec
from itertools import pairwise
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd

from recbole_stchgat.data.logs.columns import plain
from recbole_stchgat.data.logs.grouping import LONG_PAUSE
from recbole_stchgat.data.tags import VISITOR, text_hash
from recbole_stchgat.errors import UserError
from recbole_stchgat.serving.events import Event, as_clicks
from recbole_stchgat.serving.inputs import Clicks
from recbole_stchgat.serving.recommender import ServingRecommender
from recbole_stchgat.storage.event_log import CHANGES, EVENTS, Entry, EventLog, SQLiteLog
from recbole_stchgat.storage.models import TrainedModel, model_folder

logger = logging.getLogger(__name__)
LISTED, FORGOTTEN = "@listed", "@forgotten"
_PAGE = 5000


class Logged(NamedTuple):
    position: int
    key: int
    event: Event  # its session is a hash of the id

    @property
    def received(self) -> float:
        return self.position / 1e6


class Change(NamedTuple):
    """One cell of the catalogue, or a visitor's hash with the column `FORGOTTEN`."""

    subject: Any
    column: str
    value: Any = None


class Journal:
    """An event log in the terms of a recommender."""

    def __init__(self, log: EventLog) -> None:
        self.log = log

    @classmethod
    def open(cls, folder: Path, address: Any, keep: int = 1, must_exist: bool = False) -> Self:
        if "://" in str(address):
            if not find_spec("redis"):
                raise UserError(
                    "`events` needs redis. In the project's folder: pip install '.[serve]'"
                )
            from recbole_stchgat.storage.redis_log import RedisLog

            return cls(RedisLog(address, keep))
        path = Path(address or default_event_log(folder))
        if must_exist and not path.is_file():
            raise UserError(f"There is no event log at {path}. Give the server's as `events`.")
        return cls(SQLiteLog(path, keep))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.log.close()

    def add_events(self, events: Iterable[tuple[int, Event]]) -> None:
        """Each comes with its key."""
        self.log.append(EVENTS, [(key, _text(event)) for key, event in events])

    def add_changes(self, changes: Iterable[Change]) -> None:
        keyed = [(text_hash(f"{plain(c.column)} {c.subject}"), json.dumps(c)) for c in changes]
        self.log.append(CHANGES, keyed)

    def forget(self, visitor: int) -> None:
        self.add_changes([Change(visitor, FORGOTTEN)])
        for page in self.events():
            if keys := [entry.key for entry in page if entry.event.tags.get(VISITOR) == visitor]:
                self.log.remove(EVENTS, keys)

    def events(self, after: int = 0) -> Iterator[list[Logged]]:
        for page in self._pages(EVENTS, after):
            rows = json.loads(f"[{','.join(text for *_, text in page)}]")
            # A clock that is ahead must not make the counts look older than they are.
            yield [
                Logged(
                    at,
                    key,
                    Event(session, item, np.nan if time is None else min(time, at / 1e6), *tags),
                )
                for (at, key, _), (session, item, time, *tags) in zip(page, rows, strict=True)
            ]

    def changes(self, after: int = 0) -> Iterator[dict[int, Change]]:
        """By their positions."""
        for page in self._pages(CHANGES, after):
            yield {position: Change(*json.loads(text)) for position, _, text in page}

    def _pages(self, stream: str, after: int) -> Iterator[list[Entry]]:
        while page := self.log.read(stream, after, _PAGE):
            yield page
            if len(page) < _PAGE:
                return
            after = page[-1][0]


def default_event_log(folder: Path) -> Path:
    """It lies beside the model's own folder, which is replaced as a whole."""
    model = model_folder(folder).absolute()
    return model.with_name(f"{model.name}.events.sqlite")


def _text(event: Event) -> str:
    time = None if np.isnan(event.time) else event.time
    return json.dumps([event.session, event.item, time, *([event.tags] if event.tags else [])])


def held_by(trained: TrainedModel, saved_at: float) -> Callable[[Logged], bool]:
    """Whether a model has taken an event already: from the event log, or from an export of it."""
    items, latest = frozenset(trained.tokens), trained.latest_click

    def is_held(entry: Logged) -> bool:
        if entry.event.item not in items:
            return False
        if trained.events_until:
            return entry.position <= trained.events_until
        return entry.received < saved_at and _time(entry) <= latest

    return is_held


def _time(entry: Logged) -> float:
    return entry.received if entry.event.time != entry.event.time else entry.event.time


def begins_anew(earlier: Event, later: Event, pause: float) -> bool:
    """Whether a session id has come back for another visit, or with another visitor."""
    first, second = earlier.tags.get(VISITOR), later.tags.get(VISITOR)
    return pause > LONG_PAUSE or bool(first and second and first != second)


def finished_sessions(entries: Sequence[Logged]) -> Clicks:
    """The events as a log. One without a time has that of its arrival."""
    events = [entry.event._replace(time=_time(entry)) for entry in entries]
    codes = pd.factorize(np.array([event.session for event in events], object))[0]
    events = [events[i] for i in np.lexsort(([event.time for event in events], codes))]
    starts = [
        place
        for place, (earlier, later) in enumerate(pairwise(events), 1)
        if earlier.session != later.session
        or begins_anew(earlier, later, later.time - earlier.time)
    ]
    clicks = as_clicks(events, np.diff([0, *starts, len(events)]))
    return replace(clicks, sessions=clicks.sessions.at_least(1).in_order())


def catalogue_columns(changes: Iterable[Change]) -> list[list[dict[str, Any]]]:
    """A catalogue for each attribute, so that one which a model refuses leaves the others be."""
    columns, names = defaultdict(list), dict[str, str]()
    for item, column, value in changes:
        if column not in (LISTED, FORGOTTEN):
            name = names.setdefault(plain(column), column)
            columns[name].append({"item": item, name: value})
    return list(columns.values())


def apply_changes(page: Mapping[int, Change], recommender: ServingRecommender) -> None:
    if (index := recommender.pipeline.index) is None:
        return
    changes = list(page.values())
    listed = [{"item": c.subject} for c in changes if c.column == LISTED]
    for rows in filter(None, [listed, *catalogue_columns(changes)]):
        try:
            recommender.update_catalogue(rows, item_column="item")
        except UserError as error:  # an earlier model took them
            logger.warning("Some changes to the catalogue are left out. %s", error)
    for change in changes:
        if change.column == FORGOTTEN:
            index.forget(change.subject)
