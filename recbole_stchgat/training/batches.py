"""The training batches of an epoch."""

from collections.abc import Iterator

import numpy as np
import torch
from recbole.data.interaction import Interaction
from recbole.utils import InputType

from recbole_stchgat.data.dataset import SessionDataset
from recbole_stchgat.evaluation.processes import ProcessGroup
from recbole_stchgat.settings.settings import Settings


class Batches:
    """Stands in for RecBole's loader, which passes every row through a Python list.

    Each process takes its own part of every batch.
    """

    def __init__(self, dataset: SessionDataset, group: ProcessGroup) -> None:
        self.dataset = dataset
        self.group = group
        self.config = dataset.config
        self.settings: Settings = dataset.config.settings
        self.size = self.settings.training.train_batch_size

    def __len__(self) -> int:
        return -(-len(self.dataset) // self.size)

    def epoch(self, number: int) -> Iterator[Interaction]:
        order = np.arange(len(self.dataset))
        if self.settings.training.shuffle:
            np.random.default_rng([self.settings.protocol.seed, number]).shuffle(order)
        # Of equal size: a last batch of a few rows would take a full step on a noisy gradient.
        for rows in np.array_split(order, len(self)):
            own = np.resize(rows, max(len(rows), self.group.size))[
                self.group.rank :: self.group.size
            ]
            yield self._with_negatives(self.dataset[own])

    def _with_negatives(self, interaction: Interaction) -> Interaction:
        """A pairwise loss gets one uniform negative per row, as it does in RecBole."""
        if self.config["MODEL_INPUT_TYPE"] == InputType.PAIRWISE:
            field, others = self.dataset.iid_field, max(self.dataset.item_num - 2, 1)
            steps = torch.randint(others, (len(interaction),))
            negatives = (interaction[field] + steps) % (self.dataset.item_num - 1) + 1
            interaction[self.config["NEG_PREFIX"] + field] = negatives
        return interaction
