"""Pop: the most clicked items, whatever the prefix."""

from typing import Any

import torch
from recbole.data.interaction import Interaction
from torch import Tensor

from recbole_stchgat.data.dataset import SessionDataset
from recbole_stchgat.models.contract import SessionModel


class Pop(SessionModel):
    """score_j = clicks_j / max clicks, as in RecBole's `Pop`.

    That class counts an item only once per batch, and on RecBole 1.2.0 cannot be imported without
    an undeclared package.
    """

    learns = False
    reads_sessions = False

    def __init__(self, config: Any, dataset: SessionDataset) -> None:
        super().__init__(config, dataset)
        counts = dataset.clicks_of_item
        self.shares = torch.from_numpy(counts / counts.max()).to(self.device, torch.float32)

    def full_sort_predict(self, interaction: Interaction) -> Tensor:
        return self.shares.repeat(len(interaction), 1)

    def predict(self, interaction: Interaction) -> Tensor:
        return self.shares[interaction[self.ITEM_ID]]
