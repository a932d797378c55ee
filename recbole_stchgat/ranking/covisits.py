"""Co-visits: what other sessions clicked beside the items of a request.

An *anchor* is one of the latest clicks in the index on such an item. Its *neighbours* are the
clicks around it in its own session.
"""

import numpy as np

from recbole_stchgat.data.compiled import compiled
from recbole_stchgat.data.ragged import Floats, Ints
from recbole_stchgat.ranking.best import take_best
from recbole_stchgat.ranking.clicks import AFTER, BEFORE, EARLIER, ITEM, latest_click
from recbole_stchgat.ranking.requests import Requests

# These bound the work for a request, however long its session or common its items: the clicks
# that are looked up, the anchors of the last one and of each other, and the neighbours each way.
CLICKS, _LAST_ANCHORS, _ANCHORS, _REACH = 10, 1200, 100, 10
_ROOM = _LAST_ANCHORS * 2 * _REACH
# The lifetimes of an anchor's freshness, in clicks.
_LATELY, _JUST_NOW = 80_000, 6000

# Each vote has the scale that brings its usual small values to about 1.
VOTES = {
    "together": 30.0,  # the share of an item's sessions that hold the candidate
    "together_lately": 10.0,
    "together_just_now": 10.0,
    "nearby": 100.0,  # by closeness to the anchor, and its item's closeness to the request's end
    "nearby_later": 100.0,  # the same, but only clicks after the anchor
    "nearby_lately": 20.0,
    "later_just_now": 20.0,
    "with_last": 100.0,  # the share of the last item's sessions that hold the candidate
    "after_last": 100.0,  # ... directly after it
    "before_last": 100.0,
    "after_last_lately": 3.0,  # `after_last` among that item's very latest anchors
    "after_last_two": 1.0,
    "similar_sessions": 3.0,  # sessions that share several items with the request
    "similar_nearby": 100.0,  # `nearby`, with far more weight on those sessions
    "supporters": 1.0,  # the request's items that have met the candidate at all
}
_VOTE_COUNT = len(VOTES)


def most_covisited(requests: Requests, count: int, depth: int = 300) -> Ints:
    """[rows, count]: the items with most co-visits, by nearness and freshness, padded with 0.

    At most `depth` anchors are read for each of a request's items.
    """
    return _most_covisited(*_view(requests), count, depth)


def votes(requests: Requests, candidates: Ints) -> Floats:
    """[votes, rows, candidates], in the order of `VOTES` and not yet scaled."""
    return _votes(*_view(requests), candidates).transpose(2, 0, 1)


def _view(requests: Requests) -> tuple[Ints, Ints, int, Ints, Ints]:
    clicks = requests.clicks
    return clicks.links, clicks.latest, clicks.window, requests.items, requests.horizons


@compiled
def _walk(
    links: Ints,
    latest: Ints,
    window: int,
    clicked: Ints,
    back: int,
    horizon: int,
    anchors: Ints,
    neighbours: Ints,
) -> int:
    """Look up the click `back` places from a request's end, and return how many anchors it has.

    `anchors` gets each one's age and the range of its rows in `neighbours`, which gets each one's
    item and its signed distance. An item that the request holds twice is looked up once.
    """
    for later in range(back):
        if clicked[later] == clicked[back]:
            return 0
    oldest, count, filled = max(horizon - window, 0), 0, 0
    anchor = latest_click(links, latest, clicked[back], horizon)
    while anchor >= oldest and count < min(len(anchors), _ANCHORS if back else _LAST_ANCHORS):
        anchors[count, 0], anchors[count, 1] = horizon - anchor, filled
        for link, step in ((AFTER, 1), (BEFORE, -1)):
            click, distance = links[anchor, link], 1
            while oldest <= click < horizon and distance <= _REACH:
                neighbours[filled, 0], neighbours[filled, 1] = links[click, ITEM], step * distance
                click, distance, filled = links[click, link], distance + 1, filled + 1
        anchors[count, 2] = filled
        anchor, count = links[anchor, EARLIER], count + 1
    return count


@compiled
def _most_covisited(
    links: Ints, latest: Ints, window: int, items: Ints, horizons: Ints, count: int, depth: int
) -> Ints:
    best = np.zeros((len(items), count), np.int64)
    merits = np.zeros((len(items), count), np.float32)
    totals = np.zeros(len(latest), np.float32)
    anchors, neighbours = np.empty((depth, 3), np.int64), np.empty((_ROOM, 2), np.int64)
    met = np.empty(CLICKS * _ROOM, np.int64)
    for row in range(len(items)):
        filled = 0
        for back in range(CLICKS):
            found = _walk(
                links, latest, window, items[row], back, horizons[row], anchors, neighbours
            )
            for anchor in range(found):
                freshness = 0.2 + np.exp(-anchors[anchor, 0] / _LATELY)
                freshness += 2 * np.exp(-anchors[anchor, 0] / _JUST_NOW)
                weight = freshness / ((1 + back) * np.sqrt(found))
                for neighbour in range(anchors[anchor, 1], anchors[anchor, 2]):
                    item, distance = neighbours[neighbour, 0], neighbours[neighbour, 1]
                    met[filled] = item
                    filled += totals[item] == 0
                    totals[item] += weight / (distance if distance > 0 else 1 - distance)
        take_best(totals, met[:filled], best[row], merits[row])
    return best


@compiled
def _votes(
    links: Ints, latest: Ints, window: int, items: Ints, horizons: Ints, candidates: Ints
) -> Floats:
    rows, width = candidates.shape
    votes = np.zeros((rows, width, _VOTE_COUNT), np.float32)
    anchors, neighbours = np.empty((_LAST_ANCHORS, 3), np.int64), np.empty((_ROOM, 2), np.int64)
    # Both count from 1, so that 0 means that an item is not a candidate, or not in the request.
    column_of, back_of = np.zeros(len(latest), np.int16), np.zeros(len(latest), np.int16)
    last_anchor, last_voter = np.zeros(width, np.int64), np.zeros(width, np.int64)
    anchor_number = voter_number = 0
    for row in range(rows):
        clicked = items[row]
        _mark(column_of, candidates[row], np.int64(1))
        _mark(back_of, clicked[:CLICKS], np.int64(1))
        for back in range(CLICKS):
            found = _walk(links, latest, window, clicked, back, horizons[row], anchors, neighbours)
            share, voter_number = 1 / (found + 1), voter_number + 1
            for anchor in range(found):
                age, start, stop = anchors[anchor, 0], anchors[anchor, 1], anchors[anchor, 2]
                if start == stop:
                    continue
                lately, just_now = np.exp(-age / _LATELY), np.exp(-min(age / _JUST_NOW, 30))
                anchor_number += 1

                # A session that repeats the item has several anchors, which share its one vote.
                copies, shared, seen, follows_two = 1, 0, 0, False
                for neighbour in range(start, stop):
                    other = back_of[neighbours[neighbour, 0]]
                    if other == back + 1:
                        copies += 1
                    elif other and not seen >> other & 1:
                        shared, seen = shared + 1, seen | 1 << other
                    if neighbours[neighbour, 1] == -1:
                        follows_two = neighbours[neighbour, 0] == clicked[1]
                once, size = 1 / copies, np.sqrt(stop - start + 1)

                for neighbour in range(start, stop):
                    column = column_of[neighbours[neighbour, 0]] - 1
                    if column < 0:
                        continue
                    vote, distance = votes[row, column], neighbours[neighbour, 1]
                    nearness = once / (abs(distance) * (1 + back))
                    vote[3] += nearness * share
                    vote[5] += nearness * lately
                    if distance > 0:
                        vote[4] += nearness * share
                        vote[6] += nearness * just_now
                    if back == 0 and distance == 1:
                        vote[8] += share
                        vote[10] += 1 / (1 + anchor / 10)
                        vote[11] += follows_two
                    if back == 0 and distance == -1:
                        vote[9] += share
                    if last_anchor[column] != anchor_number:  # the rest count a session once
                        vote[0] += once * share
                        vote[1] += once * lately
                        vote[2] += once * just_now
                        vote[7] += once * share * (back == 0)
                        vote[12] += once * shared / size
                        vote[13] += nearness * shared**2 * np.sqrt(share) / size
                        vote[14] += last_voter[column] != voter_number
                        last_anchor[column], last_voter[column] = anchor_number, voter_number
        _mark(column_of, candidates[row], np.int64(0))
        _mark(back_of, clicked[:CLICKS], np.int64(0))
    return votes


@compiled
def _mark(places: Ints, items: Ints, on: int) -> None:
    """Note where each item first stands in `items`, from 1, or with `on` at 0 wipe that again."""
    for place in range(len(items) - 1, -1, -1):
        if items[place] < len(places):
            places[items[place]] = (place + 1) * on
