"""Ranking from end to end. Evaluation and recommendation both go through here, and so agree."""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
import torch
from torch import Tensor

from recbole_stchgat.data.sessions import Sessions
from recbole_stchgat.ranking.clicks import LIFETIMES
from recbole_stchgat.ranking.index import ClickIndex, Snapshot
from recbole_stchgat.ranking.query import Best, Filters, NetworkPass, Query
from recbole_stchgat.ranking.ranker import Ranker
from recbole_stchgat.ranking.requests import Requests
from recbole_stchgat.ranking.rules import Rule
from recbole_stchgat.ranking.scorer import Scorer
from recbole_stchgat.ranking.sources import Ranking

logger = logging.getLogger(__name__)
_GAP = 1e-3  # between the last candidate's score and the next item's
_LATELY = LIFETIMES.index(25_000)


class Pipeline:
    """A network and, over an index of clicks, perhaps a ranker or a rule in the ranker's place.

    There is one ranking for each prefix, whatever its length or filters: the candidates by their
    scores, then the network's other items by its own, then the other new items by popularity,
    and last those that are only in the catalogue.
    """

    def __init__(
        self, scorer: Scorer, index: ClickIndex | None = None, ranker: Ranker | Rule | None = None
    ) -> None:
        self.scorer, self.index, self.ranker = scorer, index, ranker
        self.rerank = True  # False lets the network rank alone
        self.is_exact = False  # True keeps a large catalogue's requests from the vector index

    @property
    def is_reranked(self) -> bool:
        return self.rerank and self.ranker is not None

    @property
    def snapshot(self) -> Snapshot | None:
        return self.index.snapshot if self.index else None

    def over(self, scorer: Scorer, index: ClickIndex | None) -> "Pipeline":
        """The same ranker over another network and other counts."""
        return Pipeline(scorer, index, self.ranker)

    def observe(
        self, sessions: Sessions, keys: Sequence[str], pause: float, in_order: bool = False
    ) -> None:
        """Each of `sessions` goes on from its key's earlier clicks, unless `pause` has passed."""
        if not (self.ranker or self.scorer.model.follows_events):
            logger.warning("This model ranks by its network alone, so events change nothing.")
        if self.index is None:
            return
        of_click = [keys[session] for session in sessions.clicks.owners.tolist()]
        events = sessions.items, sessions.times, sessions.columns
        self.index.observe(of_click, *events, pause, in_order)

    def queries(self, sessions: Sessions, snapshot: Snapshot | None) -> Iterator[Query]:
        """Batches that ask for the next click of each whole session."""
        scorer = self.scorer
        prefixes = scorer.prefixes(sessions)
        for rows in scorer.spans(len(sessions), len(snapshot.attributes) if snapshot else 0):
            starts, stops = sessions.offsets[:-1][rows], sessions.offsets[1:][rows]
            requests = Requests.between(sessions, starts, stops, snapshot) if snapshot else None
            network = NetworkPass(scorer, scorer.batch(prefixes, rows), self.is_exact)
            yield Query(sessions, starts, stops, network, requests)

    def best(self, query: Query, k: int, filters: Filters) -> Best:
        if (ranking := self._candidates(query)) is None:
            return query.best_alone(k, filters)
        best = best_candidates(query, ranking, k, filters)
        if best.scores.shape[1] == k and best.scores[:, -1].min() > -np.inf:
            return best
        return query.best_of(_whole_ranking(query, ranking), k, filters)

    def reasons(self, query: Query) -> dict[int, tuple[list[str], dict[str, float]]]:
        """For each candidate of the first row, its sources and the lift from each signal."""
        if (ranking := self._candidates(query)) is None:
            return {}
        candidates, lifts = ranking.candidates, {}
        if isinstance(self.ranker, Ranker) and query.requests is not None:
            lifts = self.ranker.lifts(query.requests, query.network.for_ranker())
        return {
            item: (
                candidates.sources(0, column),
                {signal: float(lift[0, column]) for signal, lift in lifts.items()},
            )
            for column, item in enumerate(candidates.items[0].tolist())
        }

    def _candidates(self, query: Query) -> Ranking | None:
        if not self.rerank or self.ranker is None or query.requests is None:
            return None
        if isinstance(self.ranker, Rule):
            return self.ranker.rank(query.requests)
        return self.ranker.rank(query.requests, query.network.for_ranker())


def best_candidates(query: Query, ranking: Ranking, k: int, filters: Filters) -> Best:
    if filters:
        passes = query.passes(ranking.candidates.items, filters)
        ranking = replace(ranking, scores=np.where(passes, ranking.scores, -np.inf))
    return Best(*ranking.best(k))


def _whole_ranking(query: Query, ranking: Ranking) -> Tensor:
    """[rows, items]: scores for when the candidates are too few."""
    assert query.requests is not None
    network, items = query.scores.cpu().numpy(), ranking.candidates.items
    known = network - network.max(1, keepdims=True)
    clicks, horizons = query.requests.clicks, query.requests.horizons
    others = np.arange(network.shape[1], clicks.item_count(horizons.max()))
    counts, since_first, _ = clicks.of_items(np.tile(others, (len(items), 1)), horizons)
    lowest = _lowest(known)
    new = np.where(since_first > 0, lowest - 1 - 1 / (1 + counts[_LATELY]), -np.inf)
    listed, count = query.requests.attributes, max(items.max() + 1, network.shape[1] + len(others))
    scores = np.full((len(items), max(count, len(listed))), -np.inf, np.float32)
    if listed.offers_unclicked:
        scores[:, np.flatnonzero(listed.is_listed)] = lowest - 3
    scores[:, : network.shape[1]] = known
    scores[:, others] = np.maximum(scores[:, others], new)
    scores += _lowest(ranking.scores) - _GAP
    np.put_along_axis(scores, items, ranking.scores, 1)
    return torch.from_numpy(scores)


def _lowest(scores: np.ndarray) -> np.ndarray:
    return np.where(scores > -np.inf, scores, 0).min(1, keepdims=True, initial=0)
