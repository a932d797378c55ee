"""Why an item was recommended. Lifts come from taking something away, so they suit any model."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from recbole_stchgat.data.prefixes import Batch
from recbole_stchgat.ranking.pipeline import Pipeline
from recbole_stchgat.ranking.query import Query


@dataclass(frozen=True)
class Explanation:
    """Lifts are in natural-log units: +0.7 makes the item about twice as likely.

    Attributes:
        clicks: each clicked item that the network read, with the fall in the network's
            log-probability when it is left out. It is empty for an item that the network lacks.
        signals: each group of the ranker's features, with the fall in the item's score when the
            group is set to the candidates' mean. It is empty for an item that was no candidate.
        sources: the sources that proposed the item as a candidate.
    """

    clicks: dict[str, float]
    signals: dict[str, float]
    sources: list[str]


def explain(pipeline: Pipeline, query: Query, items: Sequence[int]) -> list[Explanation]:
    """`query` has one row."""
    scorer, prefix = query.network.scorer, query.batch
    known = [item for item in items if item < scorer.dataset.item_num]
    log_p = query.scores.log_softmax(1)[0, known]
    clicks: dict[int, dict[str, float]] = {item: {} for item in items}
    for clicked in dict.fromkeys(prefix.items[0, : prefix.lengths[0]].tolist()):
        without = scorer.scores(_without(prefix, clicked)).log_softmax(1)[0, known]
        for item, lift in zip(known, (log_p - without).tolist(), strict=True):
            clicks[item][scorer.dataset.tokens[clicked]] = lift
    reasons = pipeline.reasons(query)
    found = (reasons.get(item, ([], {})) for item in items)
    return [
        Explanation(clicks[item], signals, sources)
        for item, (sources, signals) in zip(items, found, strict=True)
    ]


def _without(prefix: Batch, item: int) -> Batch:
    keep = (prefix.items != item) & (prefix.items != 0)
    order = np.argsort(~keep[0], kind="stable")
    items, times = (prefix.items * keep)[:, order], prefix.times[:, order]
    columns = {name: values[:, order] for name, values in prefix.columns.items()}
    return replace(prefix, items=items, times=times, columns=columns, lengths=keep.sum(1))
