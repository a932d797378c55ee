"""The first stage: sources that each propose a short list of items, and the union of those."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from recbole_stchgat.data.compiled import compiled
from recbole_stchgat.data.ragged import Floats, Ints
from recbole_stchgat.data.tags import VISITOR
from recbole_stchgat.ranking.alike import most_alike
from recbole_stchgat.ranking.best import take_best
from recbole_stchgat.ranking.clicks import ITEM
from recbole_stchgat.ranking.covisits import CLICKS, most_covisited
from recbole_stchgat.ranking.network_scores import NetworkScores
from recbole_stchgat.ranking.requests import Requests

# A source gives [rows, at most so many] distinct items, best first and padded with 0.
Source = Callable[[Requests, NetworkScores | None, int], Ints]

_POPULAR_CLICKS, _TWO_STEP_DEPTH = 3000, 30


def network_best(requests: Requests, network: NetworkScores | None, count: int) -> Ints:
    if network is None:
        return np.zeros((len(requests), count), np.int64)
    return network.best(count)


def own_items(requests: Requests, network: NetworkScores | None, count: int) -> Ints:
    """The session's own items, the latest first."""
    return distinct(requests.items, count)


def covisited(requests: Requests, network: NetworkScores | None, count: int) -> Ints:
    return most_covisited(requests, count)


def covisited_twice(requests: Requests, network: NetworkScores | None, count: int) -> Ints:
    """The co-visits of the best co-visits, which reach further where clicks are sparse."""
    steps = most_covisited(requests, CLICKS, _TWO_STEP_DEPTH)
    steps[(steps[:, :, None] == requests.items[:, None, :CLICKS]).any(2)] = 0
    return most_covisited(replace(requests, items=steps), count, _TWO_STEP_DEPTH)


def popular_now(requests: Requests, network: NetworkScores | None, count: int) -> Ints:
    """The items with most of the latest clicks, of which the newer weigh more."""
    clicks = requests.clicks
    reach = min(_POPULAR_CLICKS, clicks.window)
    return _most_clicked(clicks.links, len(clicks.latest), requests.horizons, reach, count)


def alike(requests: Requests, network: NetworkScores | None, count: int) -> Ints:
    return distinct(most_alike(requests, count), count)


def visited_before(requests: Requests, network: NetworkScores | None, count: int) -> Ints:
    return distinct(requests.visitor_items, count)


SOURCES: dict[str, Source] = {
    "model": network_best,
    "own items": own_items,
    "co-visits": covisited,
    "two-step co-visits": covisited_twice,
    "popular now": popular_now,
    "attributes": alike,
    "visitor": visited_before,
}
# How many items each source proposes to a new ranker. A stored ranker keeps its own numbers.
QUOTAS = {
    "model": 100,
    "own items": 30,
    "co-visits": 80,
    "two-step co-visits": 40,
    "popular now": 50,
    "attributes": 100,
    "visitor": 20,
}


def usable(quotas: Mapping[str, int], requests: Requests) -> dict[str, int]:
    """Without the sources whose input is not there."""
    has_input = {"attributes": requests.attributes.useful, "visitor": VISITOR in requests.tags}
    return {name: count for name, count in quotas.items() if has_input.get(name, True)}


@dataclass(frozen=True)
class Candidates:
    """Each row's distinct items, in the order of their sources and then of their ranks."""

    items: Ints  # [rows, width], padded with 0
    ranks: dict[str, Ints]  # for each source, [rows, width]: the item's rank from 1, or 0

    @classmethod
    def proposed(
        cls, requests: Requests, network: NetworkScores | None, quotas: Mapping[str, int]
    ) -> Self:
        quotas = usable(quotas, requests)
        lists = [SOURCES[name](requests, network, max(count, 1)) for name, count in quotas.items()]
        stops = np.cumsum([items.shape[1] for items in lists])
        joined = np.concatenate(lists, 1)
        items, ranks, width = _union(joined, stops, joined.max(initial=0) + 1)
        return cls(items[:, :width].copy(), dict(zip(quotas, ranks[..., :width], strict=True)))

    def sources(self, row: int, column: int) -> list[str]:
        """The names of the sources that proposed a candidate."""
        return [name for name, ranks in self.ranks.items() if ranks[row, column]]


@dataclass(frozen=True)
class Ranking:
    """Candidates with their scores, as a ranker or a rule gives them."""

    candidates: Candidates
    scores: Floats  # [rows, width]; -inf for the padding

    def best(self, count: int | None = None) -> tuple[Ints, Floats]:
        """Items and scores, best first. Item 0 at -inf pads a row that has too few."""
        order = np.argsort(-self.scores, axis=1, kind="stable")[:, :count]
        scores = np.take_along_axis(self.scores, order, 1)
        return np.take_along_axis(self.candidates.items, order, 1) * (scores > -np.inf), scores

    def ranks(self, targets: Ints, miss: int) -> Ints:
        """Each target's rank from 1, at most `miss`. Ties count against the target."""
        is_target = self.candidates.items == targets[:, None]
        own = np.where(is_target, self.scores, -np.inf).max(1, keepdims=True)
        return np.where(own[:, 0] > -np.inf, (self.scores >= own).sum(1).clip(max=miss), miss)


@compiled
def _union(lists: Ints, stops: Ints, item_count: int) -> tuple[Ints, Ints, int]:
    rows, room = lists.shape
    items, ranks = np.zeros((rows, room), np.int64), np.zeros((len(stops), rows, room), np.int64)
    column_of = np.zeros(item_count, np.int16)  # from 1
    widest = 1
    for row in range(rows):
        width, start = 0, 0
        for source in range(len(stops)):
            for place in range(start, stops[source]):
                item = lists[row, place]
                if item == 0:
                    break
                if column_of[item] == 0:
                    items[row, width] = item
                    column_of[item] = width = width + 1
                ranks[source, row, column_of[item] - 1] = place - start + 1
            start = stops[source]
        for column in range(width):
            column_of[items[row, column]] = 0
        widest = max(widest, width)
    return items, ranks, widest


@compiled
def distinct(items: Ints, count: int) -> Ints:
    """Each row's first items, without repeats or gaps."""
    kept = np.zeros((len(items), count), np.int64)
    for row in range(len(items)):
        for item in items[row]:
            for column in range(count):
                if kept[row, column] == 0 or kept[row, column] == item:
                    kept[row, column] = item
                    break
    return kept


@compiled
def _most_clicked(links: Ints, item_count: int, horizons: Ints, reach: int, count: int) -> Ints:
    best = np.zeros((len(horizons), count), np.int64)
    merits = np.zeros((len(horizons), count), np.float32)
    totals, met = np.zeros(item_count, np.float32), np.empty(reach, np.int64)
    for row in range(len(horizons)):
        if row and horizons[row] == horizons[row - 1]:
            best[row] = best[row - 1]
            continue
        depth = min(reach, horizons[row])
        for age in range(depth):
            met[age] = links[horizons[row] - 1 - age, ITEM]
            totals[met[age]] += reach - age
        take_best(totals, met[:depth], best[row], merits[row])
    return best
