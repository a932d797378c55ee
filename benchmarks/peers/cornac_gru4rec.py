"""Cornac's GRU4Rec, with our sizes, and cross-entropy corrected for its sampling."""

from typing import Any

import torch
from cornac.data import SequentialDataset
from cornac.models import GRU4Rec
from curve import TRAIN, Curve


class Watched(GRU4Rec):
    def early_stop(self, *_: Any, **__: Any) -> bool:
        """`fit` calls this after every epoch."""
        with torch.no_grad():
            return curve.is_finished_after_epoch()


rows = [(s, item, time) for s, clicks in enumerate(TRAIN) for time, item in enumerate(clicks)]
dataset = SequentialDataset.from_sit(rows, seed=0)
model = Watched(
    layers=[128],
    batch_size=1024,
    n_sample=2048,
    logq=1.0,
    learning_rate=0.1,
    dropout_p_embed=0.45,
    dropout_p_hidden=0.15,
    n_epochs=100,
    seed=0,
)
curve = Curve(dataset.iid_map, lambda prefixes: model.score_batch(None, prefixes))
model.fit(dataset)
