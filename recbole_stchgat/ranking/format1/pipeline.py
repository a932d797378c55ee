"""A head re-orders the network's best items, from counts over whole past sessions."""

import threading
from dataclasses import replace

import numpy as np
import torch
from torch import Tensor

from recbole_stchgat.data.history import History
from recbole_stchgat.data.sessions import Sessions
from recbole_stchgat.ranking.format1.features import SIGNALS, Features
from recbole_stchgat.ranking.format1.head import Head
from recbole_stchgat.ranking.pipeline import Pipeline
from recbole_stchgat.ranking.query import Best, Filters, Query
from recbole_stchgat.ranking.scorer import Scorer
from recbole_stchgat.ranking.top import best_scores


class Format1Pipeline(Pipeline):
    def __init__(self, scorer: Scorer, head: Head | None) -> None:
        super().__init__(scorer)
        self.head = head
        self.features = Features(scorer.dataset.history)
        self._observing = threading.Lock()

    @property
    def is_reranked(self) -> bool:
        return self.rerank and self.head is not None

    def over(self, scorer: Scorer, index: object) -> Pipeline:
        return Format1Pipeline(scorer, self.head)

    def observe(
        self, sessions: Sessions, keys: object, pause: float, in_order: bool = False
    ) -> None:
        """It takes every session as finished, and indexes all of its past again."""
        with self._observing:
            old = self.scorer.dataset.history
            past = old.source.followed_by(sessions.at_least(1))
            if old.ends is not None:
                # Sessions without times count as having ended with the latest that has them.
                times = np.where(np.isnan(past.times), np.nanmax(past.times), past.times)
                past = replace(past, times=times).in_order()
            history = History(past, old.item_count)
            # The features come first, since a call under way may pair them with the old horizons.
            self.features = Features(history)
            self.scorer = self.scorer.with_history(history)

    @torch.no_grad()
    def best(self, query: Query, k: int, filters: Filters) -> Best:
        """The head's candidates stay above all other items."""
        scores = query.scores
        if self.rerank and self.head is not None:
            values, items, features = self._head_inputs(query, self.head)
            judged = self.head(features).to(scores.device)
            lifted = judged - judged.amin(1, keepdim=True) + values[:, -1:] + 1e-3
            has_prefix = torch.from_numpy(query.batch.lengths > 0).to(scores.device)
            scores = scores.scatter(1, items, lifted.where(has_prefix[:, None], values))
        return query.best_of(scores, k, filters)

    @torch.no_grad()
    def reasons(self, query: Query) -> dict[int, tuple[list[str], dict[str, float]]]:
        if not self.rerank or self.head is None or not query.batch.lengths[0]:
            return {}
        _, items, features = self._head_inputs(query, self.head)
        full, start, lifts = self.head(features), 0, {}
        for name, width in SIGNALS.items():
            group, levelled = slice(start, start := start + width), features.clone()
            levelled[..., group] = features[..., group].mean(1, keepdim=True)
            if name != "context":
                lifts[name] = (full - self.head(levelled))[0].tolist()
        return {
            item: (["model"], {name: lift[place] for name, lift in lifts.items()})
            for place, item in enumerate(items[0].tolist())
        }

    def _head_inputs(self, query: Query, head: Head) -> tuple[Tensor, Tensor, Tensor]:
        values, items = best_scores(query.scores, head.candidates)
        return values, items, self.features(query.batch, items, values)
