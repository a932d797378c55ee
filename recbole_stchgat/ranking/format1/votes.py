"""Votes for each candidate from past sessions that share an item with the prefix."""

import numpy as np
from numpy.typing import NDArray

from recbole_stchgat.data.compiled import compiled
from recbole_stchgat.data.history import History
from recbole_stchgat.data.popularity import session_ages
from recbole_stchgat.data.prefixes import Batch
from recbole_stchgat.data.ragged import Floats, Ints

VOTES = (
    "together",  # the share of a prefix item's sessions that hold the candidate
    "together_lately",  # the same sessions, counted by their freshness
    "nearby",  # by closeness to the shared click, and that click's closeness to the prefix's end
    "with_last",  # sessions that hold the last click and the candidate
    "after_last",  # ... directly after it
    "before_last",  # ... directly before it
    "after_last_two",  # ... directly after the last two clicks
    "similar_sessions",  # sessions that share several items with the prefix
    "supporters",  # the prefix's items that have met the candidate at all
    "nearby_later",  # like `nearby`, but only clicks after the shared one
    "nearby_lately",  # like `nearby`, counted by freshness
    "together_just_now",  # like `together_lately`, fading five times as fast
)
# These three bound the work per prefix, however long a session or common an item is.
_ITEMS, _SESSIONS, _REACH = 10, 100, 10
_LIFETIME = 0.1


class Votes:
    def __init__(self, history: History) -> None:
        self.history = history
        self.freshness = np.exp(-session_ages(history) / _LIFETIME)

    def __call__(self, batch: Batch, candidates: Ints) -> Floats:
        """[rows, candidates, votes]. A session never votes from beyond the row's horizon."""
        history = self.history
        steps = np.arange(_ITEMS)
        latest = np.take_along_axis(batch.items, (batch.lengths[:, None] - 1 - steps).clip(0), 1)
        latest[steps >= batch.lengths[:, None]] = 0
        anchors = history.latest_clicks(latest.ravel(), batch.horizons.repeat(_ITEMS), _SESSIONS)
        return _count(
            latest,
            anchors.reshape(len(batch), _ITEMS, _SESSIONS),
            np.ascontiguousarray(candidates),
            history.sessions.items,
            history.sessions.offsets,
            history.session_of_click,
            self.freshness,
            history.item_count,
        )


@compiled
def _count(
    latest: Ints,  # [rows, items]: the prefix's clicks, newest first
    anchors: Ints,  # [rows, items, sessions]: clicks of the history on the same item
    candidates: Ints,
    items: Ints,
    offsets: Ints,
    session_of_click: Ints,
    freshness: Floats,
    item_count: int,
) -> Floats:
    votes = np.zeros((*candidates.shape, len(VOTES)), np.float32)
    column_of = np.full(item_count, -1, np.int16)
    shared = np.zeros(len(freshness), np.int8)  # per session, the items it shares with the prefix
    for row in range(len(latest)):
        for column, item in enumerate(candidates[row]):
            column_of[item] = column
        voters = [back for back in range(_ITEMS) if latest[row, back] not in latest[row, :back]]
        _share(anchors[row], voters, session_of_click, shared, 1)
        last_voter = np.full(candidates.shape[1], -1)
        last_anchor = np.full(candidates.shape[1], -1)
        for back in voters:
            found = anchors[row, back][anchors[row, back] >= 0]
            for anchor in found:
                session = session_of_click[anchor]
                start = max(offsets[session], anchor - _REACH)
                stop = min(offsets[session + 1], anchor + _REACH + 1)
                for click in range(start, stop):
                    column = column_of[items[click]]
                    if column < 0 or click == anchor:
                        continue
                    vote = votes[row, column]
                    nearness = 1 / (abs(click - anchor) * (1 + back))
                    vote[2] += nearness / len(found)
                    vote[9] += nearness / len(found) * (click > anchor)
                    vote[10] += nearness * freshness[session]
                    if back == 0 and click == anchor + 1:
                        vote[4] += 1
                        vote[6] += anchor > start and items[anchor - 1] == latest[row, 1]
                    vote[5] += back == 0 and click == anchor - 1
                    if last_anchor[column] != anchor:  # the rest count a session once
                        vote[0] += 1 / len(found)
                        vote[1] += freshness[session]
                        vote[11] += freshness[session] ** 5
                        vote[3] += back == 0
                        vote[7] += (shared[session] - 1) / np.sqrt(stop - start)
                        vote[8] += last_voter[column] != back
                        last_anchor[column], last_voter[column] = anchor, back
        _share(anchors[row], voters, session_of_click, shared, -1)
        for item in candidates[row]:
            column_of[item] = -1
    return votes


@compiled
def _share(
    anchors: Ints, voters: list[int], session_of_click: Ints, shared: NDArray[np.int8], by: int
) -> None:
    for back in voters:
        for anchor in anchors[back]:
            if anchor >= 0:
                shared[session_of_click[anchor]] += by
