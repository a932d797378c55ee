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
from recbole_stchgat.data.prefixes import Batch
from recbole_stchgat.data.ragged import Floats, Ints
from recbole_stchgat.models.contract import SessionModel
from recbole_stchgat.settings.models import ModelSettings
from recbole_stchgat.settings.schema import Count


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

    def __init__(self, config: Any, dataset: SessionDataset) -> None:
        super().__init__(config, dataset)
        self.config, self.dataset, self.history = config, dataset, dataset.history
        self.settings = self.Settings.read(config)
        clicks = self.history.sessions.clicks
        is_last = np.zeros(len(clicks.values), bool)
        is_last[self.history.postings.values] = True
        self.last_clicks = clicks.places_in_order().where(is_last)
        self.counts = dataset.clicks_of_item

    def with_history(self, history: History) -> Self:
        return type(self)(self.config, self.dataset.over(history))

    def score(self, batch: Batch) -> Floats:
        """[rows, items]."""
        raise NotImplementedError

    def nearest(self, batch: Batch, weights: Floats, session_weights: Floats) -> Nearest:
        """Similarity is a session's weight times the sum of the shared clicks' `weights`."""
        history = self.history
        found = _nearest(
            batch.items,
            weights,
            history.sessions.offsets[batch.horizons],
            (history.postings.values, history.postings.offsets),
            history.session_of_click,
            session_weights,
            self.settings.recent_sessions,
            self.settings.nearest_sessions,
        )
        return Nearest(*found)

    def vote(self, anchors: Ints, weights: Floats, reach: float = np.inf) -> Floats:
        """Each neighbour gives its weight to its items, fading by exp(-distance / reach)."""
        sessions, clicks = self.history.session_of_click[anchors], self.last_clicks
        voters = (anchors, sessions, weights)
        items = self.history.sessions.items
        return _vote(voters, clicks.values, clicks.offsets, items, self.n_items, reach)

    def full_sort_predict(self, interaction: Interaction) -> Tensor:
        # Popularity breaks ties, also among the items that got no vote.
        nudge = 1e-5 * self.counts / self.counts.max()
        scores = self.score(self.dataset.read(interaction)) * (1 + nudge) + 1e-25 * nudge
        return torch.from_numpy(scores).to(self.device, torch.float32)

    def predict(self, interaction: Interaction) -> Tensor:
        items = interaction[self.ITEM_ID].to(self.device)
        return self.full_sort_predict(interaction).gather(1, items[:, None])[:, 0]


def last_positions(batch: Batch) -> Ints:
    """[rows, limit]: the position from 1 of each item's last click, and 0 at every other place."""
    comes_again = np.triu(batch.items[:, :, None] == batch.items[:, None, :], 1).any(2)
    return np.arange(1, batch.items.shape[1] + 1) * ((batch.items > 0) & ~comes_again)


@compiled
def _nearest(
    items: Ints,
    weights: Floats,
    limits: Ints,
    postings: tuple[Ints, Ints],
    session_of_click: Ints,
    session_weights: Floats,
    m: int,
    k: int,
) -> tuple[Floats, Ints, Ints]:
    similarity = np.zeros((len(items), k))
    steps_back, anchors = np.zeros((len(items), k), np.int64), np.zeros((len(items), k), np.int64)
    shared = np.zeros(len(session_weights))
    place_of, anchor_of = np.zeros(len(shared), np.int64), np.zeros(len(shared), np.int64)
    touched = np.empty(len(shared), np.int64)
    for row in range(len(items)):
        count, places = 0, np.flatnonzero(weights[row])
        for place in places:
            clicks = postings[0][
                postings[1][items[row, place]] : postings[1][items[row, place] + 1]
            ]
            for click in clicks[: np.searchsorted(clicks, limits[row])][-m:]:
                session = session_of_click[click]
                if shared[session] == 0:
                    touched[count], anchor_of[session] = session, click
                    count += 1
                shared[session] += weights[row, place]
                place_of[session], anchor_of[session] = place, max(anchor_of[session], click)
        recent = np.sort(touched[:count])[::-1][:m]
        merit = shared[recent] * session_weights[recent]
        for rank, best in enumerate(np.argsort(-merit, kind="mergesort")[:k]):  # newest on a tie
            similarity[row, rank], anchors[row, rank] = merit[best], anchor_of[recent[best]]
            steps_back[row, rank] = places[-1] - place_of[recent[best]]
        shared[touched[:count]] = 0
    return similarity, steps_back, anchors


@compiled
def _vote(
    voters: tuple[Ints, Ints, Floats],
    clicks: Ints,
    offsets: Ints,
    items: Ints,
    item_count: int,
    reach: float,
) -> Floats:
    anchors, sessions, weights = voters
    scores = np.zeros((len(anchors), item_count))
    for row in range(len(anchors)):
        for rank in np.flatnonzero(weights[row]):
            session = sessions[row, rank]
            for click in clicks[offsets[session] : offsets[session + 1]]:
                fading = np.exp(-abs(click - anchors[row, rank]) / reach)
                scores[row, items[click]] += weights[row, rank] * fading
    return scores
