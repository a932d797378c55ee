"""Batches as RecBole interactions, and back."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import torch
from recbole.data.interaction import Interaction

from recbole_stchgat.data.prefixes import Batch

HORIZON, SESSION, BACKWARDS = "horizon", "session_number", "backwards"
# Every session plays the same user. A model with user vectors (FPMC, say) then has one that is
# trained, where a vector per session would still be noise for each new session.
ANONYMOUS = 1


class Fields:
    """The names under which a configuration expects each column."""

    def __init__(self, config: Any, columns: Iterable[str] = ()) -> None:
        self.user = config["USER_ID_FIELD"]
        self.item = config["ITEM_ID_FIELD"]
        self.time = config["TIME_FIELD"]
        self.items = self.item + config["LIST_SUFFIX"]
        self.times = self.time + config["LIST_SUFFIX"]
        self.length = config["ITEM_LIST_LENGTH_FIELD"]
        self.columns = {name: name + config["LIST_SUFFIX"] for name in columns}

    def interaction(self, batch: Batch) -> Interaction:
        """The target's own time is left out on purpose: nobody knows it when predicting."""
        columns = {self.columns[name]: values for name, values in batch.columns.items()} | {
            self.user: np.full(len(batch), ANONYMOUS),
            self.items: batch.items,
            self.times: batch.times,
            self.length: batch.lengths,
            self.item: batch.targets,
            HORIZON: batch.horizons,
            SESSION: batch.sessions,
            BACKWARDS: batch.backwards,
        }
        return Interaction({name: torch.from_numpy(column) for name, column in columns.items()})

    def batch(self, interaction: Interaction, default_horizon: int) -> Batch:
        """Only the items and their number are needed; the other columns may be absent."""

        def column(name: str, shape: tuple[int, ...], default: float) -> Any:
            if name in interaction:
                return interaction[name].cpu().numpy()
            return np.full(shape, default)

        items = interaction[self.items].cpu().numpy()
        return Batch(
            items=items,
            times=column(self.times, items.shape, np.nan),
            lengths=interaction[self.length].cpu().numpy(),
            horizons=column(HORIZON, items.shape[:1], default_horizon),
            targets=column(self.item, items.shape[:1], 0),
            sessions=column(SESSION, items.shape[:1], 0),
            backwards=column(BACKWARDS, items.shape[:1], False),
            columns={name: column(field, items.shape, 0) for name, field in self.columns.items()},
        )
