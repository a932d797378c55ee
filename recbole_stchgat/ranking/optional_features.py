"""The groups of features that need more than ids and times. Without its input, a group is empty."""

import numpy as np

from recbole_stchgat.data.attribute_kinds import NUMBER, Reals
from recbole_stchgat.data.ragged import Floats, Ints
from recbole_stchgat.data.tags import CONTEXT, EVENT, VISITOR, tag_value
from recbole_stchgat.ranking.clicks import ITEM
from recbole_stchgat.ranking.evidence import Columns, Evidence

_SIMILAR_CLICKS, _REACH = 10, 8000  # the latter in clicks


def attributes(evidence: Evidence) -> Columns:
    """How like the session's items each candidate is, and how like the sources' favourites."""
    known = evidence.requests.attributes
    if not known.useful:
        return {}
    candidates = known.rows(evidence.candidates.items)
    clicked = known.rows(evidence.requests.items[:, :_SIMILAR_CLICKS])
    is_other = evidence.candidates.ranks["own items"] == 0
    likened_to = {
        "last": (clicked[:, :1], np.ones((len(clicked), 1))),
        "second_last": (clicked[:, 1:2], np.ones((len(clicked), 1))),
        "session": (clicked, _shares((clicked > 0) / np.arange(1, _SIMILAR_CLICKS + 1))),
        "covisits": (candidates, _shares(np.expm1(evidence.votes["nearby"]) * is_other)),
        "model": (candidates, _shares(np.exp(evidence.log_p) * evidence.is_known * is_other)),
    }
    if VISITOR in evidence.requests.tags:
        earlier = known.rows(evidence.requests.visitor_items)
        likened_to["visitor"] = earlier, _shares(np.sign(earlier, dtype=float))
    columns = {"rank": evidence.closeness("attributes")}
    for name in known.useful:
        column = known.columns[name]
        for whom, (items, shares) in likened_to.items():
            columns[f"{name}: {whom}"] = column.similarity(items, shares, candidates)
        alike = columns[f"{name}: last"]
        columns[f"{name}: crowd"] = np.log1p((alike * is_other).sum(1, keepdims=True))
        if isinstance(column, Reals) and column.kind == NUMBER:
            own, last = column.magnitudes[candidates], column.magnitudes[clicked[:, :1]]
            columns |= {
                f"{name}: size": np.nan_to_num(own),
                f"{name}: step": np.nan_to_num(own - last),
            }
    return columns


def event_types(evidence: Evidence) -> Columns:
    requests, columns = evidence.requests, Columns()
    if EVENT not in requests.tags:
        return {}
    for kind in "cart", "purchase":
        value = tag_value(EVENT, kind)
        is_of_kind = requests.tags[EVENT] == value
        lately, _, _ = _tallies(evidence, EVENT, np.full(len(requests), value))
        columns |= {
            f"last_is_{kind}": is_of_kind[:, :1],
            f"session_has_{kind}": is_of_kind.any(1, keepdims=True),
            f"own_{kind}": _occurrences(requests.items * is_of_kind, evidence.candidates.items) > 0,
            f"{kind}_lately": np.log1p(lately),
        }
    return columns | {"is_given": requests.tags[EVENT][:, :1] != 0}


def local_popularity(evidence: Evidence) -> Columns:
    """The candidate's recent clicks from the request's own region, device or other context."""
    columns = Columns()
    for tag, values in evidence.requests.tags.items():
        if tag.startswith(CONTEXT):
            alike, total, share = _tallies(evidence, tag, values[:, 0])
            name, share = tag.removeprefix(CONTEXT), share[:, None]
            columns |= {
                f"{name}: clicks": np.log1p(alike),
                f"{name}: lift": np.log((alike + 1) / (total * share + 1)),
                f"{name}: share": np.sqrt(share),
            }
    return columns


def visitor(evidence: Evidence) -> Columns:
    """What the visitor clicked in earlier sessions."""
    requests, items = evidence.requests, evidence.candidates.items
    if VISITOR not in requests.tags:
        return {}
    earlier, history = requests.visitor_items, evidence.item_history
    ages = np.where(earlier > 0, requests.horizons[:, None] - requests.visitor_clicks, 1e9).min(
        1, keepdims=True
    )
    absence = np.log(ages + 30) * (ages < 1e9)
    columns = {
        "is_given": requests.tags[VISITOR][:, :1] != 0,
        "history": np.log1p((earlier > 0).sum(1, keepdims=True)),
        "absence": absence,
        "is_newer_than_visit": (history["since_first"][:, 1:] < absence),
        "clicks": np.log1p(_occurrences(earlier, items)),
        "rank": evidence.closeness("visitor"),
        "covisits": np.log1p(100 * evidence.votes_of(earlier)[0]),
    }
    if evidence.network.vectors is not None:
        columns["similarity"] = evidence.cosines(earlier)["mean"]
    return columns


def _tallies(evidence: Evidence, tag: str, values: Ints) -> tuple[Floats, Floats, Floats]:
    clicks, view = evidence.requests.clicks, (evidence.requests.horizons, _REACH)
    return clicks.tags.tallies(tag, values, clicks.links[:, ITEM], view, evidence.candidates.items)


def _occurrences(items: Ints, candidates: Ints) -> Ints:
    """[rows, candidates]: how often each stands among its row's `items`."""
    items = items[:, items.any(0)]
    return (candidates[:, :, None] == items[:, None]).sum(2) * (candidates > 0)


def _shares(weights: Floats) -> Floats:
    return weights / (weights.sum(1, keepdims=True) + 1e-6)
