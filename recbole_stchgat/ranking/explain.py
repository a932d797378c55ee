"""Why an item was recommended. Both parts work by taking something away, so they suit any model."""

from dataclasses import dataclass, replace

import numpy as np
import torch
from torch import Tensor

from recbole_stchgat.data.prefixes import Batch
from recbole_stchgat.data.ragged import Ints
from recbole_stchgat.ranking.history.features import SIGNALS
from recbole_stchgat.ranking.scorer import Scorer


@dataclass(frozen=True)
class Explanation:
    """Lifts are in natural-log units: +0.7 makes the item about twice as likely.

    `clicks` has each clicked item that the model read, with the fall in the network's
    log-probability when it is left out; without any click, that is recent popularity.
    `signals` has each group of the re-ranker's inputs, with the fall in the item's score when
    the group is set to the candidates' mean. It is empty for an item that was not re-ranked.
    """

    clicks: dict[str, float]
    signals: dict[str, float]


@torch.no_grad()
def explain(scorer: Scorer, prefix: Batch, items: Ints) -> list[Explanation]:
    """`prefix` is a batch of one row."""
    scores = scorer.network(prefix)
    log_p = scores.log_softmax(1)[0, items]
    lifts = {}
    for clicked in dict.fromkeys(prefix.items[0, : prefix.lengths[0]].tolist()):
        without = scorer.network(_without(prefix, clicked)).log_softmax(1)[0, items]
        lifts[scorer.dataset.tokens[clicked]] = (log_p - without).tolist()
    signals = _signal_lifts(scorer, prefix, scores)
    return [
        Explanation({name: lift[place] for name, lift in lifts.items()}, signals.get(item, {}))
        for place, item in enumerate(items.tolist())
    ]


def _without(prefix: Batch, item: int) -> Batch:
    keep = (prefix.items != item) & (prefix.items != 0)
    order = np.argsort(~keep[0], kind="stable")
    items, times = (prefix.items * keep)[:, order], prefix.times[:, order]
    columns = {name: values[:, order] for name, values in prefix.columns.items()}
    return replace(prefix, items=items, times=times, columns=columns, lengths=keep.sum(1))


def _signal_lifts(scorer: Scorer, prefix: Batch, scores: Tensor) -> dict[int, dict[str, float]]:
    if scorer.ranker is None or scorer.features is None or not prefix.lengths[0]:
        return {}
    values, candidates = scorer.candidates(scores, scorer.ranker.candidates)
    features = scorer.features(prefix, candidates, values)
    full, start, lifts = scorer.ranker(features), 0, {}
    for name, width in SIGNALS.items():
        group, levelled = slice(start, start := start + width), features.clone()
        levelled[..., group] = features[..., group].mean(1, keepdim=True)
        if name != "context":
            lifts[name] = (full - scorer.ranker(levelled))[0].tolist()
    return {
        item: {name: lift[place] for name, lift in lifts.items()}
        for place, item in enumerate(candidates[0].tolist())
    }
