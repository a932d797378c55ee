"""What V-SKNN and STAN share: finding similar sessions, and letting them vote."""

from dataclasses import dataclass
from typing import Annotated, Any, ClassVar, Self

import numpy as np
import torch
from pydantic import Field
from recbole.data.interaction import Interaction
from torch import Tensor

from recbole_stchgat.data.compiled import compiled
from recbole_stchgat.data.dataset import SessionDataset
from recbole_stchgat.data.history import History
from recbole_stchgat.data.ragged import Floats, Ints
from recbole_stchgat.data.sessions import DAY
from recbole_stchgat.data.timeline import Timeline
from recbole_stchgat.models.contract import SessionModel
from recbole_stchgat.settings.models import ModelSettings
from recbole_stchgat.settings.schema import Count


@dataclass(frozen=True)
class Search:
    """Prefixes, each of which sees `past` up to its limit."""

    items: Ints  # [rows, clicks], oldest first and padded with 0
    past: Timeline
    limits: Ints

    @property
    def lengths(self) -> Ints:
        """[rows, 1]."""
        return np.count_nonzero(self.items, axis=1, keepdims=True)

    @property
    def last_positions(self) -> Ints:
        """The position from 1 of each item's last click, and 0 at every other place."""
        items = self.items
        comes_again = np.triu(items[:, :, None] == items[:, None, :], 1).any(2)
        return np.arange(1, items.shape[1] + 1) * ((items > 0) & ~comes_again)


@dataclass(frozen=True)
class Nearest:
    """[rows, k] each. A similarity of 0 fills the rows that have fewer neighbours."""

    similarity: Floats
    steps_back: Ints  # from the prefix's end to its latest item that the neighbour holds
    anchors: Ints  # the neighbour's latest click on an item of the prefix


class NearestSettings(ModelSettings):
    recent_sessions: Count
    nearest_sessions: Annotated[int, Field(ge=1, le=100_000)]


class NearestSessions(SessionModel):
    """Of the m latest sessions that share an item with the prefix, the k most similar vote.

    A repeated item counts once, at its last position, in the prefix and in a neighbour alike.
    """

    Settings: ClassVar[type[NearestSettings]]
    learns = False
    follows_events = True

    def __init__(self, config: Any, dataset: SessionDataset) -> None:
        super().__init__(config, dataset)
        self.config, self.dataset, self.history = config, dataset, dataset.history
        self.settings = self.Settings.read(config)
        self.counts = dataset.clicks_of_item
        clicks, ends = self.history.sessions.clicks, self.history.ends
        days = None if ends is None else ((ends[-1] - ends) / DAY).repeat(clicks.lengths)
        self.past = Timeline(clicks, np.arange(len(clicks.values)), self.n_items, days)
        self._weighed: tuple[Timeline, Floats] | None = None

    def with_history(self, history: History) -> Self:
        return type(self)(self.config, self.dataset.over(history))

    def score(self, search: Search) -> Floats:
        """[rows, the timeline's items]."""
        raise NotImplementedError

    def session_weights(self, past: Timeline) -> Floats:
        """For each click, the weight of its session while that click is its latest."""
        return np.ones(len(past.arrivals))

    def nearest(self, search: Search, weights: Floats) -> Nearest:
        """Similarity is a session's weight times the sum of the shared clicks' `weights`."""
        past, weighed = search.past, self._weighed
        if weighed is None or weighed[0] is not past:
            weighed = self._weighed = past, self.session_weights(past)
        found = _nearest(
            (search.items, weights * (search.items < past.item_count), search.limits),
            (past.postings.values, past.postings.offsets),
            (past.owners, past.sessions.offsets, past.arrivals, past.replaced_at),
            weighed[1],
            self.settings.recent_sessions,
            self.settings.nearest_sessions,
        )
        return Nearest(*found)

    def vote(self, search: Search, anchors: Ints, weights: Floats, reach: float = np.inf) -> Floats:
        """Each neighbour gives its weight to its items, fading by exp(-distance / reach)."""
        past = search.past
        sessions = past.owners, past.sessions.offsets, past.arrivals, past.replaced_at
        voters = anchors, weights, search.limits
        return _vote(voters, sessions, past.sessions.values, past.item_count, reach)

    def full_sort_predict(self, interaction: Interaction) -> Tensor:
        batch = self.dataset.read(interaction)
        limits = self.history.sessions.offsets[batch.horizons]
        scores = self._without_ties(self.score(Search(batch.items, self.past, limits)))
        return torch.from_numpy(scores).to(self.device, torch.float32)

    def live_scores(self, items: Ints, past: Timeline, limits: Ints) -> Floats:
        votes = self.score(Search(items, past, limits))
        votes /= np.maximum(votes.max(1, keepdims=True), 1e-300)  # faded votes may be tiny
        known, new = votes[:, : self.n_items], votes[:, self.n_items :]
        return np.hstack([self._without_ties(known), np.where(new > 0, new, -np.inf)])

    def _without_ties(self, scores: Floats) -> Floats:
        """Popularity breaks ties, also among the items that got no vote."""
        nudge = 1e-5 * self.counts / self.counts.max()
        return scores * (1 + nudge) + 1e-25 * nudge

    def predict(self, interaction: Interaction) -> Tensor:
        items = interaction[self.ITEM_ID].to(self.device)
        return self.full_sort_predict(interaction).gather(1, items[:, None])[:, 0]


@compiled
def _nearest(
    prefixes: tuple[Ints, Floats, Ints],
    postings: tuple[Ints, Ints],
    sessions: tuple[Ints, Ints, Ints, Ints],
    session_weights: Floats,
    m: int,
    k: int,
) -> tuple[Floats, Ints, Ints]:
    (items, weights, limits), (owners, offsets, arrivals, replaced_at) = prefixes, sessions
    similarity = np.zeros((len(items), k))
    steps_back, anchors = np.zeros((len(items), k), np.int64), np.zeros((len(items), k), np.int64)
    shared = np.zeros(len(offsets))
    place_of, anchor_of = np.zeros(len(shared), np.int64), np.zeros(len(shared), np.int64)
    touched = np.empty(len(shared), np.int64)
    for row in range(len(items)):
        count, limit, places = 0, limits[row], np.flatnonzero(weights[row])
        for place in places:
            item, found = items[row, place], 0
            clicks = postings[0][postings[1][item] : postings[1][item + 1]]
            for click in clicks[: _visible(clicks, arrivals, limit)][::-1]:
                if replaced_at[click] < limit:
                    continue
                session = owners[click]
                if shared[session] == 0:
                    touched[count], anchor_of[session] = session, click
                    count += 1
                shared[session] += weights[row, place]
                place_of[session], anchor_of[session] = place, max(anchor_of[session], click)
                if (found := found + 1) == m:
                    break
        latest = offsets[touched[:count] + 1] - 1
        for number in range(count):
            while arrivals[latest[number]] >= limit:
                latest[number] -= 1
        latest = latest[np.argsort(-arrivals[latest])[:m]]
        recent = owners[latest]
        merit = shared[recent] * session_weights[latest]
        for rank, best in enumerate(np.argsort(-merit, kind="mergesort")[:k]):  # newest on a tie
            similarity[row, rank], anchors[row, rank] = merit[best], anchor_of[recent[best]]
            steps_back[row, rank] = np.count_nonzero(items[row]) - 1 - place_of[recent[best]]
        shared[touched[:count]] = 0
    return similarity, steps_back, anchors


@compiled
def _visible(clicks: Ints, arrivals: Ints, limit: int) -> int:
    """How many of `clicks`, which are in the order of their arrival, came before `limit`."""
    low, high = 0, len(clicks)
    while low < high:
        middle = (low + high) // 2
        low, high = (middle + 1, high) if arrivals[clicks[middle]] < limit else (low, middle)
    return low


@compiled
def _vote(
    voters: tuple[Ints, Floats, Ints],
    sessions: tuple[Ints, Ints, Ints, Ints],
    items: Ints,
    item_count: int,
    reach: float,
) -> Floats:
    (anchors, weights, limits), (owners, offsets, arrivals, replaced_at) = voters, sessions
    scores = np.zeros((len(anchors), item_count))
    for row in range(len(anchors)):
        for rank in np.flatnonzero(weights[row]):
            anchor = anchors[row, rank]
            for click in range(offsets[owners[anchor]], offsets[owners[anchor] + 1]):
                if arrivals[click] < limits[row] <= replaced_at[click]:
                    fading = np.exp(-abs(click - anchor) / reach)
                    scores[row, items[click]] += weights[row, rank] * fading
    return scores
