"""Recommendations from a trained model, in the user's own ids."""

import threading
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from itertools import pairwise
from os import PathLike
from pathlib import Path
from typing import Any, Self

import numpy as np
import torch

from recbole_stchgat.data.history import History
from recbole_stchgat.data.logs.options import LogOptions
from recbole_stchgat.data.prefixes import Prefixes
from recbole_stchgat.data.ragged import Ints
from recbole_stchgat.data.sessions import Sessions
from recbole_stchgat.errors import check_count, explaining_permissions
from recbole_stchgat.evaluation.frozen import evaluate
from recbole_stchgat.evaluation.newer import newer_than
from recbole_stchgat.evaluation.processes import ProcessGroup
from recbole_stchgat.models.memory import keep_freed_memory
from recbole_stchgat.ranking.explain import Explanation, explain
from recbole_stchgat.ranking.scorer import Scorer
from recbole_stchgat.serving.inputs import Clicks, Id, Times, id_list, read_session, read_sessions
from recbole_stchgat.serving.recommendations import Recommendations
from recbole_stchgat.serving.vocabulary import Vocabulary
from recbole_stchgat.storage.models import SavedModel


class Recommender:
    def __init__(self, scorer: Scorer, log_options: Mapping[str, Any]) -> None:
        keep_freed_memory()
        self.scorer, self.log_options = scorer, dict(log_options)
        self.vocabulary = Vocabulary(scorer.dataset.tokens)
        self._observing = threading.Lock()

    @classmethod
    @explaining_permissions()
    def load(
        cls,
        folder: str | PathLike[str],
        rerank: bool = True,
        use_gpu: bool = False,
        model: str | type | None = None,
    ) -> Self:
        saved = SavedModel.read(Path(folder))
        scorer = saved.scorer(saved.spec(model), use_gpu)
        if not rerank:
            scorer = Scorer(scorer.model, scorer.dataset)
        return cls(scorer, saved.facts["log_options"])

    def recommend(
        self, items: Any, k: int = 20, *, times: Times | None = None, **filters: Any
    ) -> Recommendations:
        return next(self._answers(read_session(items, times, self._reading({})), k, **filters))

    def recommend_many(
        self, sessions: Any, k: int = 20, *, times: Iterable[Times] | None = None, **filters: Any
    ) -> list[Recommendations]:
        return list(self.recommend_each(sessions, k, times=times, **filters))

    def recommend_each(
        self,
        sessions: Any,
        k: int = 20,
        *,
        times: Iterable[Times] | None = None,
        log_options: Any = None,
        **filters: Any,
    ) -> Iterator[Recommendations]:
        return self._answers(
            read_sessions(sessions, times, self._reading(log_options or {})), k, **filters
        )

    def _reading(self, given: Mapping[str, Any]) -> LogOptions:
        return LogOptions(**self.log_options | dict(given))

    def _numbered(self, clicks: Clicks) -> tuple[Sessions, list[str]]:
        numbers, unknown = self.vocabulary.number(clicks.items)
        return clicks.sessions.renumbered(numbers), unknown

    def _answers(
        self,
        clicks: Clicks,
        k: int,
        exclude_clicked: bool = False,
        allow: Iterable[Id] | None = None,
        deny: Iterable[Id] = (),
    ) -> Iterator[Recommendations]:
        sessions, unknown_names = self._numbered(clicks)
        tokens = self.vocabulary.tokens
        is_banned = np.full(len(tokens), allow is not None)
        is_banned[self.vocabulary.known(id_list(() if allow is None else allow))] = False
        is_banned[self.vocabulary.known(id_list(deny))] = True
        rankings = self._rank(
            sessions, check_count("k", k), exclude_clicked, is_banned.nonzero()[0]
        )
        for name, (items, scores), (start, stop) in zip(
            clicks.names, rankings, pairwise(sessions.offsets), strict=True
        ):
            pairs = zip(items, scores, strict=True)
            result = Recommendations((tokens[item], s) for item, s in pairs if s > -np.inf)
            own = sessions.items[start:stop].tolist()
            skipped = [item - len(tokens) for item in own if item >= len(tokens)]
            result.unknown = [unknown_names[number] for number in dict.fromkeys(skipped)]
            result.popular, result.session = len(skipped) == len(own), name
            yield result

    def _rank(
        self, sessions: Sessions, k: int, exclude_clicked: bool, banned: Ints
    ) -> Iterator[tuple[list[int], list[float]]]:
        scorer = self.scorer
        prefixes, done = self._prefixes(scorer, sessions), 0
        for batch in scorer.batches(prefixes):
            scores = scorer.rerank(batch, scorer.network(batch))
            if len(banned):
                scores[:, banned] = -torch.inf
            if exclude_clicked:  # all of them, even beyond the length limit
                clicked = prefixes.known.between(done, done + len(batch)).clicks
                scores[clicked.owners, clicked.values] = -torch.inf
            values, items = scorer.candidates(scores, k)
            done += len(batch)
            yield from zip(items.tolist(), values.tolist(), strict=True)

    def explain(
        self,
        items: Any,
        recommended: Iterable[Id | tuple[str, float]],
        *,
        times: Times | None = None,
    ) -> Mapping[str, Explanation]:
        scorer, tokens = self.scorer, self.vocabulary.tokens
        session, _ = self._numbered(read_session(items, times, self._reading({})))
        batch = next(scorer.batches(self._prefixes(scorer, session)))
        wanted = self.vocabulary.known(
            id_list([r[0] if isinstance(r, tuple) else r for r in recommended])
        )
        explanations = explain(scorer, batch, wanted)
        return {tokens[item]: found for item, found in zip(wanted, explanations, strict=True)}

    def evaluate(self, clicks: Any, **log_options: Any) -> dict[str, Any]:
        scorer = self.scorer
        sessions, _ = self._numbered(read_sessions(clicks, None, self._reading(log_options)))
        sessions = newer_than(scorer.dataset.history, sessions)
        rows = scorer.dataset.later(sessions, frozen_at=len(scorer.dataset.history))
        found, spec = (
            evaluate(scorer, rows.prefixes, ProcessGroup(), "Evaluating"),
            scorer.dataset.config.spec,
        )
        return found.final | {
            "model": spec.name,
            "label": spec.label(sessions.has_times),
            "test": found.final,
            "test_network": found.network,
            "reranked": scorer.ranker is not None,
            "prefixes": sessions.prefix_count,
            "unknown_targets": found.unknown_targets,
        }

    def observe(self, sessions: Any, *, times: Iterable[Times] | None = None) -> None:
        new = self._numbered(read_sessions(sessions, times, self._reading({})))[0].at_least(1)
        with self._observing:
            old = self.scorer.dataset.history
            past = old.source.followed_by(new)
            if old.ends is not None:
                # Sessions without times count as having ended with the latest that has them.
                seconds = np.where(np.isnan(past.times), np.nanmax(past.times), past.times)
                past = replace(past, times=seconds).in_order()
            self.scorer = self.scorer.with_history(History(past, old.item_count))

    @staticmethod
    def _prefixes(scorer: Scorer, sessions: Sessions) -> Prefixes:
        horizons = scorer.dataset.history.horizons(sessions.starts)
        return Prefixes.whole(sessions, scorer.dataset.item_num, horizons)
