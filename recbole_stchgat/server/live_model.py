"""One saved model, kept level with the event log."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Any

import numpy as np

from recbole_stchgat.data.tags import VISITOR
from recbole_stchgat.errors import UserError
from recbole_stchgat.server.options import ServerOptions
from recbole_stchgat.server.sessions import FollowedSessions
from recbole_stchgat.serving.events import Event, as_clicks
from recbole_stchgat.serving.journal import FORGOTTEN, Journal, Logged, apply_changes, held_by
from recbole_stchgat.serving.recommendations import Recommendations
from recbole_stchgat.serving.recommender import ServingRecommender
from recbole_stchgat.storage.models import model_digest, model_files


@dataclass(frozen=True)
class Question:
    clicks: Sequence[Event]
    options: dict[str, Any]  # `k` and the filters


class LiveModel:
    def __init__(self, options: ServerOptions) -> None:
        folder = options.folder
        self.digest = model_digest(folder)
        self.recommender = ServingRecommender.load(folder, model=options.model, exact=options.exact)
        self.recommender.restrict(options.allow, options.deny)
        self._is_held = held_by(self.recommender.trained, model_files(folder)[0].stat().st_mtime)
        self._forgotten_at: dict[int | None, int] = {}
        self.sessions = FollowedSessions()
        self._last_event = self._last_change = 0
        # This compiles and builds what a first request would wait for, and shows that it ranks.
        self.recommender.recommend(self.recommender.vocabulary.tokens[1:2])

    def catch_up(self, journal: Journal) -> None:
        """Only one thread at a time may call it."""
        recommender = self.recommender
        # Changes come first, so that forgetting a visitor spares their later events.
        for changes in journal.changes(self._last_change):
            self._last_change = max(changes)
            apply_changes(changes, recommender)
            if visitors := {c.subject: at for at, c in changes.items() if c.column == FORGOTTEN}:
                self.sessions.forget(set(visitors))
                self._forgotten_at |= visitors
        for page in journal.events(self._last_event):
            wanted = list(filter(self._is_wanted, page))
            new = [entry.event for entry in wanted if not self._is_held(entry)]
            self._last_event = page[-1].position
            self.sessions.add(wanted)
            if new and recommender.pipeline.index is not None:
                recommender.observe(new)

    def _is_wanted(self, entry: Logged) -> bool:
        """A forgotten visitor's events may be read while they are being deleted."""
        is_kept = entry.position > self._forgotten_at.get(entry.event.tags.get(VISITOR), 0)
        return is_kept and entry.event.is_wanted(self.recommender.log_options)

    def answer(self, questions: list[Question]) -> list[Recommendations | UserError]:
        """Those with the same options are ranked together."""
        groups, answers = defaultdict(list), dict[int, Any]()
        for place, question in enumerate(questions):
            groups[repr(question.options)].append(place)
        for places in groups.values():
            sessions = [questions[place].clicks for place in places]
            clicks = as_clicks(list(chain(*sessions)), np.array(list(map(len, sessions))))
            try:
                lists = self.recommender.recommend_many(clicks, **questions[places[0]].options)
            except UserError as error:
                lists = [error] * len(places)
            answers |= zip(places, lists, strict=True)
        return [answers[place] for place in range(len(questions))]
