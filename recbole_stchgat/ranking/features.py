"""What the ranker knows of a candidate, as named features in named groups.

A group is a function that returns its features by name, each [rows, candidates] or [rows, 1]. A
ranker stores the names that it was fitted on, and is given only those. So features may be added
freely, but one whose meaning changes needs a new name.
"""

from collections.abc import Callable, Sequence

import numpy as np

from recbole_stchgat.data.compiled import compiled
from recbole_stchgat.data.ragged import Floats, Ints
from recbole_stchgat.errors import UserError
from recbole_stchgat.ranking import optional_features
from recbole_stchgat.ranking.evidence import Columns, Evidence

_OWN = (
    "clicks",
    "is_last",
    "is_second_last",
    "is_third_last",
    "is_first",
    "closeness",
    "dwell",
    "followed_last",
    "preceded_last",
)


def model_score(evidence: Evidence) -> Columns:
    log_p = evidence.log_p
    return {
        "log_p": log_p,
        "p": np.exp(log_p),
        "rank": evidence.closeness("model"),
        "is_known": evidence.is_known,
    }


def similar_items(evidence: Evidence) -> Columns:
    """Cosines between the network's vectors of the candidate and of the session's items."""
    if evidence.network.vectors is None:
        return {}
    return evidence.cosines(evidence.requests.items)


def popularity(evidence: Evidence) -> Columns:
    history = evidence.item_history
    columns = {name: column[:, 1:] for name, column in history.items()}
    return columns | {"age_gap": np.abs(columns["since_first"] - history["since_first"][:, :1])}


def covisits(evidence: Evidence) -> Columns:
    columns = dict(evidence.votes)
    for name in "nearby", "later_just_now", "similar_nearby":
        columns[f"{name}_of_best"] = columns[name] / (columns[name].max(1, keepdims=True) + 0.1)
    return columns | {
        "rank": evidence.closeness("co-visits"),
        "two_step_rank": evidence.closeness("two-step co-visits"),
    }


def clicked_before(evidence: Evidence) -> Columns:
    own = _own(evidence.requests.items, evidence.pauses, evidence.candidates.items)
    return dict(zip(_OWN, own, strict=True)) | {"rank": evidence.closeness("own items")}


def context(evidence: Evidence) -> Columns:
    """The same for all of a row's candidates, so that it only changes what the others mean."""
    requests, history = evidence.requests, evidence.item_history
    items, ages = requests.items, requests.ages[:, None]
    length = np.maximum((items > 0).sum(1, keepdims=True), 1)
    own, p = evidence.candidates.ranks["own items"], np.exp(evidence.log_p)
    later = np.expm1(evidence.votes["nearby_later"])
    return {
        "length": np.log(length),
        "is_one_click": length == 1,
        "variety": own.max(1, keepdims=True) / length,
        "last_is_repeat": (items[:, 1:] == items[:, :1]).any(1, keepdims=True),
        "last_is_double": items[:, 1:2] == items[:, :1],
        "last_pause": evidence.pauses[:, :1],
        "pause_before": evidence.pauses[:, 1:2],
        "confidence": evidence.log_p.max(1, keepdims=True),
        "last_is_known": evidence.network.knows(items[:, :1]),
        "last_clicks_6000": history["clicks_6000"][:, :1],
        "last_clicks_400000": history["clicks_400000"][:, :1],
        "last_onward_clicks_400000": history["onward_clicks_400000"][:, :1],
        "model_on_own": p.sum(1, keepdims=True, where=own > 0),
        "model_on_last": p.sum(1, keepdims=True, where=own == 1),
        "covisits_on_own": later.sum(1, keepdims=True, where=own > 0)
        / (later.sum(1, keepdims=True) + 1e-6),
        "best_after_last": evidence.votes["after_last"].max(1, keepdims=True),
        "best_just_now": evidence.votes["later_just_now"].max(1, keepdims=True),
        "is_live": requests.is_live[:, None],
        "has_age": ~np.isnan(ages),
        "age_of_counts": np.log1p(np.fmax(ages, 0) / 600),
    }


# Explanations show these names.
GROUPS: dict[str, Callable[[Evidence], Columns]] = {
    "model score": model_score,
    "similar items": similar_items,
    "popularity": popularity,
    "co-visits": covisits,
    "clicked before": clicked_before,
    "attributes": optional_features.attributes,
    "event types": optional_features.event_types,
    "local popularity": optional_features.local_popularity,
    "visitor": optional_features.visitor,
    "context": context,
}


def group_of(feature: str) -> str:
    return feature.partition("/")[0]


def describe(evidence: Evidence, names: Sequence[str] | None = None) -> tuple[list[str], Floats]:
    """The names, as "group/feature", and their [features, rows, candidates]. None is for all."""
    groups = GROUPS if names is None else dict.fromkeys(map(group_of, names))
    columns = {
        f"{group}/{name}": column
        for group in groups
        if group in GROUPS
        for name, column in GROUPS[group](evidence).items()
    }
    names = list(columns if names is None else names)
    if missing := [name for name in names if name not in columns]:
        raise UserError(
            f"The ranker reads the feature '{missing[0]}', which is not to be had here. Use it "
            "with the model that it was fitted over, in the version that trained it or a later one."
        )
    features = np.empty((len(names), *evidence.candidates.items.shape), np.float32)
    for place, name in enumerate(names):
        features[place] = columns[name]
    return names, features


@compiled
def _own(items: Ints, pauses: Floats, candidates: Ints) -> Floats:
    rows, width = candidates.shape
    own = np.zeros((len(_OWN), rows, width), np.float32)
    for row in range(rows):
        length = 0
        while length < items.shape[1] and items[row, length]:
            length += 1
        for back in range(length):
            for column in range(width):
                if candidates[row, column] == items[row, back]:
                    cell = own[:, row, column]
                    cell[0] = np.log1p(np.exp(cell[0]))  # log(1 + clicks), one click more
                    if back < 3:
                        cell[1 + back] = 1
                    cell[4] = back == length - 1
                    cell[5] += 1 / (1 + back)
                    if back:
                        cell[6] = max(cell[6], pauses[row, back - 1])
                    cell[7] += back + 1 < length and items[row, back + 1] == items[row, 0]
                    cell[8] += back > 1 and items[row, back - 1] == items[row, 0]
                    break
    return own
