"""RecTools' SASRec with its sampled softmax, cosine scores, and sizes that suit short sessions."""

import numpy as np
import pandas as pd
import torch
from curve import TRAIN, Curve
from pytorch_lightning import Trainer
from rectools.dataset import Dataset
from rectools.models import SASRecModel
from torch.nn.functional import normalize

LENGTH = 10  # it pays for padding, and few sessions are longer


@torch.no_grad()
def score(prefixes: list[list[int]]) -> np.ndarray:
    network = model.torch_model.eval()
    padded = torch.tensor([([0] * LENGTH + row)[-LENGTH:] for row in prefixes])
    sessions = network.encode_sessions({"x": padded}, items)[:, -1]
    return (sessions @ candidates.T).index_fill_(1, torch.tensor(0), -torch.inf).numpy()


torch.manual_seed(0)
rows = [(s, item, time) for s, clicks in enumerate(TRAIN) for time, item in enumerate(clicks)]
table = pd.DataFrame(rows, columns=["user_id", "item_id", "datetime"]).assign(weight=1.0)
dataset = Dataset.construct(table.assign(datetime=pd.to_datetime(table["datetime"], unit="s")))
model = SASRecModel(
    n_blocks=1,
    n_heads=2,
    n_factors=128,
    session_max_len=LENGTH,
    loss="sampled_softmax",
    n_negatives=64,
    lr=0.005,
    batch_size=512,
    similarity_module_kwargs={"distance": "cosine"},
    lightning_module_kwargs={"logits_t": 1 / 12},
    get_trainer_func=lambda: Trainer(
        logger=False, enable_checkpointing=False, enable_progress_bar=False
    ),
)
curve = Curve({}, score)
while True:
    model.fit_partial(dataset, 1, 1)
    curve.column_of = model.data_preparator.item_id_map.to_internal.to_dict()
    items = model.torch_model.item_model.get_all_embeddings().detach()
    candidates = normalize(items)
    if curve.is_finished_after_epoch():
        break
