"""A batch of prefixes on its way through ranking, and what comes out."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from recbole_stchgat.data.prefixes import Batch
from recbole_stchgat.data.ragged import Floats, Ints, Mask, Ragged
from recbole_stchgat.data.sessions import Sessions
from recbole_stchgat.ranking.network_scores import NetworkScores
from recbole_stchgat.ranking.requests import Requests
from recbole_stchgat.ranking.scorer import Scorer
from recbole_stchgat.ranking.top import best_scores


@dataclass(frozen=True)
class Filters:
    """They remove items from a ranking, and never reorder it."""

    exclude_clicked: bool = False
    is_banned: Mask | None = None  # for every item number that the prefixes or the index may hold

    def __bool__(self) -> bool:
        return self.exclude_clicked or self.is_banned is not None


@dataclass(frozen=True)
class Best:
    """[rows, at most k] each, best first. A score of -inf pads a row that has too few."""

    items: Ints
    scores: Floats

    def ranks(self, targets: Ints, miss: int) -> Ints:
        """Each target's rank from 1, or `miss` if it is not listed. Ties count against it."""
        is_target = self.items == targets[:, None]
        own = np.where(is_target, self.scores, -np.inf).max(1, keepdims=True)
        return np.where(own[:, 0] > -np.inf, (self.scores >= own).sum(1), miss)


class NetworkPass:
    """The network's scores for a batch. They are worked out once, if anything asks for them."""

    def __init__(self, scorer: Scorer, batch: Batch, is_exact: bool = True) -> None:
        self.scorer, self.batch, self.is_exact = scorer, batch, is_exact
        self._scores: Tensor | None = None
        self._for_ranker: NetworkScores | None = None

    def scores(self) -> Tensor:
        # Not a `cached_property`, whose lock in Python 3.11 would let one thread score at a time.
        if self._scores is None:
            self._scores = self.scorer.scores(self.batch)
        return self._scores

    def for_ranker(self) -> NetworkScores:
        if self._for_ranker is None:
            indexed = None if self.is_exact else self.scorer.indexed_scores(self.batch)
            self._for_ranker = indexed or self.scorer.all_scores(self.batch, self.scores())
        return self._for_ranker


@dataclass(frozen=True)
class Query:
    """Row `i` is the clicks of `sessions` from flat index `starts[i]` to just before `stops[i]`."""

    sessions: Sessions
    starts: Ints
    stops: Ints
    network: NetworkPass
    requests: Requests | None = None  # the rows' view of the index, if there is one

    @property
    def batch(self) -> Batch:
        return self.network.batch

    @property
    def scores(self) -> Tensor:
        """The network's, [rows, items]. They may be shared, so they must not be changed."""
        return self.network.scores()

    @property
    def follows_events(self) -> bool:
        """Whether the model's own scores change with the events that these rows see."""
        is_live = self.requests is not None and self.requests.is_live.any()
        return bool(is_live and self.network.scorer.model.follows_events)

    def best_alone(self, k: int, filters: Filters) -> Best:
        """The best items by the model, with no ranker."""
        requests, model = self.requests, self.network.scorer.model
        if requests is None or not self.follows_events:
            return self.best_of(self.scores, k, filters)
        items, past = requests.oldest_first(model.max_seq_length), requests.clicks.timeline
        is_live = requests.is_live & ((items > 0) & (items < past.item_count)).any(1)
        scores = np.full((len(items), past.item_count), -np.inf, np.float32)
        scores[is_live] = model.live_scores(items[is_live], past, requests.horizons[is_live])
        if not is_live.all():
            scores[~is_live, : model.n_items] = self.scores.cpu().numpy()[~is_live]
        scores[:, 0] = -np.inf
        return self.best_of(torch.from_numpy(scores), k, filters)

    @property
    def clicked(self) -> Ragged:
        """All of each row's items, even beyond the length that is read."""
        return Ragged.ranges(self.starts, self.stops).lookup(self.sessions.items)

    def passes(self, items: Ints, filters: Filters) -> Mask:
        """Which of `items`, [rows, columns], the filters let through."""
        passes = np.ones(items.shape, bool)
        if filters.is_banned is not None:
            passes &= ~filters.is_banned[items]
        if filters.exclude_clicked:
            clicked = self.clicked
            bound = max(items.max(initial=0), clicked.values.max(initial=0)) + 1
            keys = np.arange(len(items))[:, None] * bound + items
            passes &= ~np.isin(keys, clicked.owners * bound + clicked.values)
        return passes

    def best_of(self, scores: Tensor, k: int, filters: Filters) -> Best:
        """The best of a score for every item, [rows, items]."""
        if filters:
            scores, width = scores.clone(), scores.shape[1]
            if filters.is_banned is not None:
                is_banned = torch.from_numpy(filters.is_banned[:width]).to(scores.device)
                scores.masked_fill_(is_banned, -torch.inf)
            if filters.exclude_clicked:
                clicked = self.clicked
                clicked = clicked.where(clicked.values < width)
                scores[clicked.owners, clicked.values] = -torch.inf
        values, items = best_scores(scores, k)
        return Best(items.cpu().numpy(), values.cpu().numpy())
