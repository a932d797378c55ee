"""Fitting the re-ranking ranker on sessions that the network has not learned from."""

from typing import Any

import numpy as np
import torch
from recbole.utils import init_seed

from recbole_stchgat.data.dataset import SessionDataset
from recbole_stchgat.ranking.history.features import FEATURE_COUNT, Features
from recbole_stchgat.ranking.history.ranker import Ranker
from recbole_stchgat.ranking.scorer import Scorer

# The ranker has 2,000 weights. More candidates than this would cost memory and teach it little.
_MAX_CANDIDATES = 4_000_000
_UNTIMED_EVERY = 5


def fit_ranker(model: Any, rows: SessionDataset) -> Ranker | None:
    """None if the model never has a target among its candidates."""
    scorer = Scorer(model, rows)
    settings = scorer.settings
    describe = Features(rows.visible_history)
    width = min(settings.ranking.rerank_candidates, rows.item_num - 1)
    capacity = min(len(rows), _MAX_CANDIDATES // width)
    features = torch.empty(capacity, width, FEATURE_COUNT, dtype=torch.float16)
    places = torch.empty(capacity, dtype=torch.int64)
    count = 0
    for batch in scorer.batches(rows.prefixes, every=len(rows) // capacity):
        # Times are optional when recommending, so the ranker must also meet rows without them.
        batch.times[::_UNTIMED_EVERY] = np.nan
        scores, candidates = scorer.candidates(scorer.network(batch), width)
        useful, place = np.nonzero(
            (candidates.cpu().numpy() == batch.targets[:, None]) & (batch.lengths[:, None] > 0)
        )
        useful, place = useful[: capacity - count], place[: capacity - count]
        filled = slice(count, count + len(useful))
        features[filled] = describe(batch[useful], candidates[useful], scores[useful])
        places[filled] = torch.from_numpy(place)
        count = filled.stop
    if count == 0:
        return None
    init_seed(settings.protocol.seed, settings.protocol.reproducibility)
    ranker = Ranker(width)
    ranker.fit(features[:count], places[:count])
    return ranker
