"""The items that are most like an item. Unlike a recommendation, this gives popularity no say."""

from dataclasses import replace

import numpy as np

from recbole_stchgat.ranking.evidence import Evidence
from recbole_stchgat.ranking.pipeline import best_candidates
from recbole_stchgat.ranking.query import Best, Filters, Query
from recbole_stchgat.ranking.sources import Candidates, Ranking


def nearest_items(query: Query, k: int, filters: Filters) -> Best:
    """Each row is one click. The score is the sum of three similarities of at most 1 each.

    They are that of the network's vectors, the share of the item's sessions that hold the other,
    and that of their attributes.
    """
    filters = replace(filters, exclude_clicked=True)
    if (requests := query.requests) is None:
        return query.best_of(query.scores, k, filters)
    known = requests.attributes
    known = replace(known, useful=known.useful or tuple(known.columns))
    requests, network = replace(requests, attributes=known), query.network.for_ranker()
    depth = max(100, 2 * k) * (1 if filters.is_banned is None else 5)
    quotas = dict.fromkeys(["model", "co-visits", "attributes"], min(depth, 5000))
    evidence = Evidence(requests, network, Candidates.proposed(requests, network, quotas))
    items, own = evidence.candidates.items, requests.items[:, :1]

    scores = np.expm1(evidence.votes["with_last"]) / 100
    if network.vectors is not None:
        scores += evidence.cosines(requests.items)["last"]
    for name in known.useful:
        alike = known.columns[name].similarity(
            known.rows(own), np.ones(own.shape), known.rows(items)
        )
        scores += alike / len(known.useful)
    return best_candidates(
        query, Ranking(evidence.candidates, np.where(items > 0, scores, -np.inf)), k, filters
    )
