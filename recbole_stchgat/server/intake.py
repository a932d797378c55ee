"""From the bodies of requests to questions, events and changes, refusing what a model would."""

import secrets
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

import numpy as np

from recbole_stchgat.data.attributes import WITHDRAWN
from recbole_stchgat.data.logs.columns import plain
from recbole_stchgat.data.logs.ids import as_id, means_none
from recbole_stchgat.data.logs.times import format_time, in_the_future
from recbole_stchgat.data.tags import MARK, text_hash
from recbole_stchgat.errors import UserError
from recbole_stchgat.ranking.index import time_order
from recbole_stchgat.server.live_model import LiveModel, Question
from recbole_stchgat.server.messages import PostedEvent, PostedItem, Range, RecommendRequest
from recbole_stchgat.serving.events import Event, read_tags
from recbole_stchgat.serving.inputs import as_seconds
from recbole_stchgat.serving.journal import LISTED, Change, catalogue_columns

_RETRY_SECONDS, _MOST_ATTRIBUTES = 30, 200


def read_question(request: RecommendRequest, model: LiveModel) -> Question:
    options = model.recommender.log_options
    clicks: Sequence[Event]
    if request.items is None:
        clicks = model.sessions.clicks(_session_hash(request.session))
    else:
        clicks = [Event("", as_id(item)) for item in request.items]
        for click in clicks:
            means_none(click.item, ())  # a rounded id is refused here, and not for the whole batch
    if request.times:
        seconds = [as_seconds(time, options) for time in request.times]
        if seconds != sorted(seconds):
            raise UserError("The times go backwards. Give the clicks oldest first.")
        clicks = [click._replace(time=time) for click, time in zip(clicks, seconds, strict=True)]
    if (shared := read_tags(None, request.user, request.context, options)) or request.events:
        types = request.events or [""] * len(clicks)
        clicks = [
            click._replace(tags={**click.tags, **shared, **read_tags(kind, None, None, options)})
            for click, kind in zip(clicks, types, strict=True)
        ]
    where = {
        name: slice(wanted.min, wanted.max) if isinstance(wanted, Range) else wanted
        for name, wanted in (request.where or {}).items()
    }
    filters = {"allow": request.allow, "deny": request.deny or None, "where": where}
    return Question(clicks, filters | {"k": request.k, "exclude_clicked": request.exclude_clicked})


def read_posted_events(posted: list[PostedEvent], model: LiveModel) -> list[tuple[int, Event]]:
    """In time order, each with a key that a retry of it would have too."""
    keyed, bare, seen = [], defaultdict(list), Counter[str]()
    for place, given in enumerate(posted):
        try:
            event = _event(given, model)
        except UserError as error:
            raise UserError(f"events.{place}: {error} None of the events was stored.") from None
        if given.id is not None:
            key = text_hash(f"{event.session} {as_id(given.id)} {event.item}")
        elif given.time is not None:
            seen[text := repr(event)] += 1
            key = text_hash(f"{text} {seen[text]}")
        else:
            key = secrets.randbits(63)
            bare[event.session].append((key, event))
        keyed.append((key, event))
    retried = {key for own in bare.values() if _is_retry(own, model) for key, _ in own}
    order = time_order(np.array([event.time for _, event in keyed]))
    return [keyed[place] for place in order if keyed[place][0] not in retried]


def _event(given: PostedEvent, model: LiveModel) -> Event:
    recommender, options = model.recommender, model.recommender.log_options
    event = Event.read({k: v for k, v in vars(given).items() if k != "id"}, options)
    for role, name in ("session", event.session), ("item", event.item):
        if name not in recommender.vocabulary.numbers and means_none(name, options.missing_ids):
            raise UserError(f"The {role} '{name}' stands for none.")
    if in_the_future(event.time):
        raise UserError(f"The time {format_time(event.time)} is in the future.")
    return event._replace(session=_session_hash(event.session))


def _is_retry(own: list[tuple[int, Event]], model: LiveModel) -> bool:
    """With neither ids nor times, all that shows is that its session just had the same events."""
    latest = model.sessions.clicks(own[0][1].session, _RETRY_SECONDS)[-len(own) :]
    return [(e.item, e.tags) for e in latest] == [(e.item, e.tags) for _, e in own]


def _session_hash(session: object) -> str:
    return f"{text_hash(as_id(session)):x}"


def read_changes(posted: list[PostedItem], model: LiveModel) -> list[Change]:
    changes = [change for row in posted for change in _cells(row)]
    if not changes:
        return []
    recommender = model.recommender
    recommender.checked_catalogue([{"item": row.item} for row in posted], item_column="item")
    known = (
        recommender.pipeline.snapshot.attributes.columns if recommender.pipeline.snapshot else ()
    )
    if len({*map(plain, known), *(plain(change.column) for change in changes)}) > _MOST_ATTRIBUTES:
        raise UserError(f"A catalogue may have {_MOST_ATTRIBUTES} attributes, and no more.")
    for rows in catalogue_columns(changes):
        recommender.checked_catalogue(rows, item_column="item")
    return changes


def _cells(row: PostedItem) -> Iterator[Change]:
    if means_none(item := as_id(row.item), None):
        raise UserError(f"The item '{item}' stands for none.")
    for name, value in (row.model_extra or {}).items():
        if name.startswith(MARK) or plain(name) in ("", "item"):
            raise UserError(f"{name!a} cannot be an attribute's name. Is it misspelt?")
        if value not in (None, "", []):
            yield Change(item, name, value)
    yield Change(item, LISTED)
    if row.withdrawn is not None:
        yield Change(item, WITHDRAWN, row.withdrawn)
