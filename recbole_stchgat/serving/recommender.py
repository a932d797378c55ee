"""Recommendations from a saved model, in the user's own ids."""

import threading
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import pairwise
from os import PathLike
from pathlib import Path
from typing import Any, Self

import numpy as np
import torch

from recbole_stchgat.data.dataset import SessionDataset
from recbole_stchgat.data.history import History
from recbole_stchgat.data.prefixes import Prefixes
from recbole_stchgat.data.ragged import Ints
from recbole_stchgat.data.sessions import Sessions
from recbole_stchgat.errors import UserError
from recbole_stchgat.models.hardware import keep_freed_memory
from recbole_stchgat.ranking.explain import Explanation, explain
from recbole_stchgat.ranking.history.ranker import Ranker
from recbole_stchgat.ranking.scorer import Scorer
from recbole_stchgat.serving.vocabulary import Id, Times, Vocabulary
from recbole_stchgat.storage.models import load_model


class Recommendations(list[tuple[str, float]]):
    """`(item, score)` pairs, best first.

    `unknown` lists the session's items that were skipped because the model does not know them.
    `popular` is true if it knew none, so that these are simply the recently popular items.
    """

    unknown: Sequence[str] = ()
    popular = False


class Recommender:
    """A saved model, ready to recommend. All methods may be called from several threads.

    Example::

        Recommender.load("out").recommend(["81766", "31331"], k=20)
    """

    def __init__(self, model: Any, dataset: SessionDataset, head: Ranker | None = None) -> None:
        keep_freed_memory()
        self.vocabulary = Vocabulary(dataset.tokens)
        self.scorer = Scorer(model, dataset, head)
        self._observing = threading.Lock()

    @classmethod
    def load(
        cls,
        folder: str | PathLike[str],
        rerank: bool = True,
        use_gpu: bool = False,
        model: str | type | None = None,
    ) -> Self:
        """Open a run's output folder. With `rerank=False`, the network scores alone.

        `model` is needed only for a class of your own: the class, or its import path.
        """
        network, dataset, head = load_model(Path(folder), use_gpu, model)
        return cls(network, dataset, head if rerank else None)

    def recommend(
        self,
        items: Iterable[Id],
        k: int = 20,
        *,
        times: Times | None = None,
        exclude_clicked: bool = False,
        allow: Iterable[Id] | None = None,
        deny: Iterable[Id] = (),
    ) -> Recommendations:
        """The `k` likeliest next clicks after `items`, which are given oldest first.

        `times` are the clicks' times, as `datetime`s or seconds since 1970. The filters remove
        items from the ranking and never reorder it, so fewer than `k` may be left.
        """
        timed = None if times is None else [times]
        options = {"exclude_clicked": exclude_clicked, "allow": allow, "deny": deny}
        return self.recommend_many([items], k, times=timed, **options)[0]

    def recommend_many(
        self,
        sessions: Iterable[Iterable[Id]],
        k: int = 20,
        *,
        times: Iterable[Times] | None = None,
        **filters: Any,
    ) -> list[Recommendations]:
        """`recommend` for each of many sessions, and much faster than one at a time."""
        encoded, names = self.vocabulary.encode(sessions, times)
        return list(self.stream(encoded, names, k, **filters))

    def stream(
        self,
        sessions: Sessions,
        unknown_names: Sequence[str],
        k: int,
        exclude_clicked: bool = False,
        allow: Iterable[Id] | None = None,
        deny: Iterable[Id] = (),
    ) -> Iterator[Recommendations]:
        """The same for sessions as `Vocabulary` numbers them, one batch in memory at a time."""
        if isinstance(k, bool) or not isinstance(k, int | np.integer) or k < 1:
            raise UserError(f"k must be a whole number, 1 or more, not {k!r}.")
        rankings = self._rank(
            sessions, int(k), exclude_clicked, self.vocabulary.banned(allow, deny)
        )
        tokens = self.vocabulary.tokens
        for (items, scores), (start, stop) in zip(
            rankings, pairwise(sessions.offsets), strict=True
        ):
            pairs = zip(items, scores, strict=True)
            result = Recommendations((tokens[item], s) for item, s in pairs if s > -np.inf)
            clicks = sessions.items[start:stop].tolist()
            skipped = [item - len(tokens) for item in clicks if item >= len(tokens)]
            result.unknown = [unknown_names[number] for number in dict.fromkeys(skipped)]
            result.popular = len(skipped) == len(clicks)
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
        items: Iterable[Id],
        recommended: Iterable[Id | tuple[str, float]],
        *,
        times: Times | None = None,
    ) -> Mapping[str, Explanation]:
        """What each of the session's clicks and each signal added, for each known item.

        `recommended` is ids, or the result of `recommend`.
        """
        scorer, tokens = self.scorer, self.vocabulary.tokens
        session, _ = self.vocabulary.encode([items], None if times is None else [times])
        batch = next(scorer.batches(self._prefixes(scorer, session)))
        wanted = self.vocabulary.known([r[0] if isinstance(r, tuple) else r for r in recommended])
        explanations = explain(scorer, batch, wanted)
        return {tokens[item]: found for item, found in zip(wanted, explanations, strict=True)}

    def observe(
        self, sessions: Iterable[Iterable[Id]], *, times: Iterable[Times] | None = None
    ) -> None:
        """Take finished sessions, oldest first, into the neighbours and counts.

        No weight changes and nothing is written to disk. It rebuilds the index of all past
        sessions, so pass many at once.
        """
        self.observe_sessions(self.vocabulary.encode(sessions, times)[0])

    def observe_sessions(self, sessions: Sessions) -> None:
        """`observe` for sessions as `Vocabulary` numbers them."""
        sessions = sessions.at_least(1)
        with self._observing:
            old = self.scorer
            past = old.dataset.history.source.followed_by(sessions)
            if old.dataset.history.ends is not None:
                # Sessions without times count as having ended with the latest that has them.
                times = np.where(np.isnan(past.times), np.nanmax(past.times), past.times)
                past = replace(past, times=times).in_order()
            history = History(past, old.dataset.item_num)
            # Calls under way finish on the old scorer; nothing that it holds is changed.
            model = (
                old.model.with_history(history) if hasattr(old.model, "with_history") else old.model
            )
            self.scorer = Scorer(model, old.dataset.over(history), old.head)

    @staticmethod
    def _prefixes(scorer: Scorer, sessions: Sessions) -> Prefixes:
        horizons = scorer.dataset.history.horizons(sessions.starts)
        return Prefixes.whole(sessions, scorer.dataset.item_num, horizons)
