"""Candidates by their attributes: the items that are like those of a request."""

import numpy as np

from recbole_stchgat.data.attribute_kinds import VECTOR, Attribute, Tokens
from recbole_stchgat.data.compiled import compiled
from recbole_stchgat.data.ragged import Floats, Ints, Mask
from recbole_stchgat.ranking.best import best_columns, take_best
from recbole_stchgat.ranking.clicks import LIFETIMES, NONE, latest_click
from recbole_stchgat.ranking.requests import Requests

_CLICK_WEIGHTS = np.array([1.0, 0.5, 0.35], np.float32)
# These bound the work: a token with less weight is not looked up, nor more of its items read.
_LEAST_WEIGHT, _MOST_ITEMS = 0.2, 1000
_LIFETIME = 400_000
_COUNT = LIFETIMES.index(_LIFETIME)


def most_alike(requests: Requests, count: int) -> Ints:
    """The best `count` items by each useful attribute, taking turns, with repeats and gaps."""
    columns = [requests.attributes.columns[name] for name in requests.attributes.useful]
    columns = [c for c in columns if isinstance(c, Tokens) or c.kind == VECTOR]
    if not columns:
        return np.zeros((len(requests), 1), np.int64)
    lists = [_best_by(column, requests, count) for column in columns]
    return np.stack(lists, 2).reshape(len(requests), -1)


def _best_by(column: Attribute, requests: Requests, count: int) -> Ints:
    attributes, clicks, horizons = requests.attributes, requests.clicks, requests.horizons
    clicked = attributes.rows(requests.items[:, : len(_CLICK_WEIGHTS)])
    if isinstance(column, Tokens):
        past = clicks.links, clicks.latest, clicks.counts, horizons
        offered = attributes.is_listed, attributes.offers_unclicked
        return _sharing_tokens(column.weighted, column.postings, past, offered, clicked, count)
    first = np.pad(clicks.first, (0, len(column)), constant_values=NONE)[: len(column)]
    is_seen = (first != NONE) & (first < horizons[:, None])
    is_seen |= attributes.is_listed & attributes.offers_unclicked
    cosines = (_CLICK_WEIGHTS @ np.nan_to_num(column.values[clicked])) @ column.values.T
    has_vector = column.is_given[clicked].any(1)
    return best_columns(np.where(is_seen & column.is_given, cosines, -np.inf), has_vector, count)


@compiled
def _sharing_tokens(
    weighted: tuple[Ints, Ints, Floats],
    postings: tuple[Ints, Ints, Floats],
    past: tuple[Ints, Ints, Floats, Ints],
    offered: tuple[Mask, bool],
    clicked: Ints,
    count: int,
) -> Ints:
    """Similarity comes first, and popularity and freshness tell the items of one label apart."""
    (offsets, codes, weights), (starts, holders, holder_weights) = weighted, postings
    links, latest, counts, horizons = past
    best = np.zeros((len(clicked), count), np.int64)
    merits = np.zeros((len(clicked), count), np.float32)
    totals = np.zeros(len(offsets), np.float32)
    met = np.empty(int(clicked.shape[1] * _MOST_ITEMS / _LEAST_WEIGHT**2) + 1, np.int64)
    for row in range(len(clicked)):
        filled = 0
        for back, own in enumerate(clicked[row]):
            for token in range(offsets[own], offsets[own + 1]):
                if weights[token] < _LEAST_WEIGHT:
                    continue
                start, stop = starts[codes[token]], starts[codes[token] + 1]
                for place in range(start, stop, -(-(stop - start) // _MOST_ITEMS)):
                    met[filled] = item = holders[place]
                    filled += totals[item] == 0
                    totals[item] += _CLICK_WEIGHTS[back] * weights[token] * holder_weights[place]
        for item in met[:filled]:
            click = latest_click(links, latest, item, horizons[row])
            appeal = 1.0 if click != NONE or (offered[1] and offered[0][item]) else 0.0
            if click >= 0:
                age = (horizons[row] - click) / _LIFETIME
                appeal += np.log1p(counts[click, _COUNT] * np.exp(-age)) + np.exp(-16 * age)
            totals[item] = totals[item] ** 2 * appeal
        take_best(totals, met[:filled], best[row], merits[row])
    return best
