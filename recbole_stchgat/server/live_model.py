"""One saved model, kept level with the event log."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Any

import numpy as np

from recbole_stchgat.errors import UserError
from recbole_stchgat.server.options import ServerOptions
from recbole_stchgat.server.sessions import FollowedSessions
from recbole_stchgat.serving.events import Event, as_clicks
from recbole_stchgat.serving.journal import FORGOTTEN, Journal, apply_changes, is_held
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
        self.saved_at = model_files(folder)[0].stat().st_mtime
        self.sessions = FollowedSessions()
        self._last_event = self._last_change = 0
        # This compiles and builds what a first request would wait for, and shows that it ranks.
        self.recommender.recommend(self.recommender.vocabulary.tokens[1:2])

    def catch_up(self, journal: Journal) -> None:
        """Only one thread at a time may call it."""
        recommender = self.recommender
        for page in journal.events(self._last_event):
            wanted = [entry for entry in page if entry.event.is_wanted(recommender.log_options)]
            new = [e.event for e in wanted if not is_held(e, recommender.trained, self.saved_at)]
            self._last_event = page[-1].position
            self.sessions.add(wanted)
            if new and recommender.pipeline.index is not None:
                recommender.observe(new)
        for changes in journal.changes(self._last_change):
            self._last_change = max(changes)
            apply_changes(changes, recommender)
            if visitors := {c.subject for c in changes.values() if c.column == FORGOTTEN}:
                self.sessions.forget(visitors)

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
