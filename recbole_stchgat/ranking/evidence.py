"""What the features of a batch's candidates are made from."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import torch

from recbole_stchgat.data.compiled import vectorised
from recbole_stchgat.data.ragged import Floats, Ints, Mask
from recbole_stchgat.ranking.clicks import LIFETIMES, ONWARD_LIFETIMES
from recbole_stchgat.ranking.covisits import CLICKS, VOTES, votes
from recbole_stchgat.ranking.network_scores import NetworkScores
from recbole_stchgat.ranking.requests import Requests
from recbole_stchgat.ranking.sources import Candidates, distinct

Columns = dict[str, Any]

_LOWEST_LOG_P = -16.0
_SIMILAR_CLICKS = 10
_VOTE_SCALES = np.array(list(VOTES.values()), np.float32)[:, None, None]
_COUNTS = [f"clicks_{lifetime}" for lifetime in LIFETIMES]
_COUNTS += [f"onward_clicks_{lifetime}" for lifetime in ONWARD_LIFETIMES]
_COSINES = ("last", "second_last", "third_last", "most", "mean", "recent_mean", "covisits")


@dataclass(frozen=True)
class Evidence:
    """It holds the steps that several groups of features share."""

    requests: Requests
    network: NetworkScores
    candidates: Candidates

    @cached_property
    def is_known(self) -> Mask:
        """Whether the network has scored each candidate."""
        return self.network.knows(self.candidates.items) & self.network.is_scored[:, None]

    @cached_property
    def log_p(self) -> Floats:
        """The network's log-probabilities among the candidates."""
        scores = self.network.of(self.candidates.items * self.is_known)
        scores = np.where(self.is_known, np.fmax(scores, -1e30), np.float32(-1e30))
        log_p = torch.from_numpy(scores).log_softmax(1).numpy()
        return np.where(self.is_known, np.fmax(log_p, _LOWEST_LOG_P), _LOWEST_LOG_P)

    @cached_property
    def item_history(self) -> Columns:
        """Logarithms of counts and ages, for the last click's item and then each candidate."""
        requests = self.requests
        items = np.concatenate([requests.items[:, :1], self.candidates.items], 1)
        counts, *ages = requests.clicks.of_items(items, requests.horizons)
        if requests.attributes.offers_unclicked and "attributes" in self.candidates.ranks:
            # The ranker has met no item that is only listed, so it is shown one clicked long ago.
            is_unclicked = ages[0] == 0
            is_unclicked[:, 0] = False
            is_unclicked[:, 1:] &= self.candidates.ranks["own items"] == 0
            ages = [np.where(is_unclicked, requests.horizons[:, None] // 2, age) for age in ages]
            counts[len(LIFETIMES) - 1] += is_unclicked
        since_first, since_latest = np.log(np.array(ages, np.float32) + 30)
        columns = dict(zip(_COUNTS, np.log(counts + 0.1), strict=True))
        # Items that first appeared together were often published or first browsed together.
        first_gap = np.log1p(np.abs(ages[0] - ages[0][:, :1]), dtype=np.float32)
        return columns | {
            "since_first": since_first,
            "since_latest": since_latest,
            "first_gap": first_gap,
        }

    @cached_property
    def votes(self) -> Columns:
        """log(1 + each scaled vote)."""
        scaled = np.multiply(votes(self.requests, self.candidates.items), _VOTE_SCALES, order="C")
        return dict(zip(VOTES, np.log1p(scaled), strict=True))

    def votes_of(self, items: Ints) -> Floats:
        """The plain votes of other `items` than the session's."""
        return votes(replace(self.requests, items=distinct(items, CLICKS)), self.candidates.items)

    def cosines(self, items: Ints) -> Columns:
        """Between the network's vectors of each candidate and of the first few of `items`."""
        items = items[:, :_SIMILAR_CLICKS]
        cosines = _cosines(
            self.network.vectors,
            items * self.network.knows(items),
            self.candidates.items * self.is_known,
            np.expm1(self.votes["nearby"]),
        )
        return dict(zip(_COSINES, cosines, strict=True))

    def closeness(self, source: str) -> Floats:
        """Falls with the logarithm of a source's rank, and is 0 for what it did not propose."""
        ranks = self.candidates.ranks.get(source, np.zeros_like(self.candidates.items))
        return np.where(ranks > 0, 6 - np.log(np.maximum(ranks, 1), dtype=np.float32), 0)

    @cached_property
    def pauses(self) -> Floats:
        """[rows, clicks - 1]: log(1 + the seconds before each click), or 0 if not known."""
        times = self.requests.times
        return np.log1p(np.fmax(times[:, :-1] - times[:, 1:], 0))


@vectorised
def _cosines(vectors: Floats, clicked: Ints, candidates: Ints, votes: Floats) -> Floats:
    """[`_COSINES`, rows, candidates]. Item 0 is one without a vector."""
    rows, width = candidates.shape
    found = np.zeros((len(_COSINES), rows, width), np.float32)
    # The centre of the co-visits gives a vector even to a session of items that are all new.
    centre = np.empty(vectors.shape[1], np.float32)
    for row in range(rows):
        backs, total = np.flatnonzero(clicked[row]), np.float32(1e-6)
        nearness = (1 / (1 + backs)).sum()
        centre[:] = 0
        for column in range(width):
            if candidates[row, column] and votes[row, column]:
                vector, vote = vectors[candidates[row, column]], votes[row, column]
                total += vote
                for place in range(len(centre)):
                    centre[place] += vote * vector[place]
        for column in range(width):
            if not candidates[row, column]:
                continue
            vector, cell = vectors[candidates[row, column]], found[:, row, column]
            for back in backs:
                cosine = _dot(vector, vectors[clicked[row, back]])
                if back < 3:
                    cell[back] = cosine
                cell[3] = max(cell[3], cosine)
                cell[4] += cosine / len(backs)
                cell[5] += cosine / ((1 + back) * nearness)
            cell[6] = _dot(vector, centre) / total
    return found


@vectorised
def _dot(first: Floats, second: Floats) -> float:
    total = np.float32(0)
    for place in range(len(first)):
        total += first[place] * second[place]
    return total  # type: ignore[return-value]
