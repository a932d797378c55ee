"""The training batches of an epoch."""

from collections.abc import Iterator

import numpy as np
import torch
from recbole.data.interaction import Interaction
from recbole.utils import InputType

from recbole_stchgat.data.dataset import SessionDataset
from recbole_stchgat.data.ragged import Ints
from recbole_stchgat.training.team import Team

_SMALLEST_BATCH = 32


def tilted_rows(count: int, tilt: float, offset: float) -> Ints:
    """`count` rows out of as many, the newest drawn e^tilt times as often as the oldest.

    >>> tilted_rows(6, tilt=0, offset=0.5).tolist(), tilted_rows(6, tilt=2, offset=0.5).tolist()
    ([0, 1, 2, 3, 4, 5], [1, 2, 3, 4, 5, 5])
    """
    if tilt == 0:
        return np.arange(count)
    shares = (np.arange(count) + offset) / count
    rows = count * np.log1p(shares * np.expm1(tilt)) / tilt
    return rows.astype(np.int64).clip(max=count - 1)


class Batches:
    """Stands in for RecBole's loader, which passes every row through a Python list.

    Each member of the team takes its own part of every batch.
    """

    def __init__(self, dataset: SessionDataset, team: Team) -> None:
        self.dataset = dataset
        self.team = team
        self.config = config = dataset.config
        for_small_data = max(_SMALLEST_BATCH, len(dataset) // config["min_steps_per_epoch"])
        self.size = min(config["train_batch_size"], for_small_data)

    def __len__(self) -> int:
        return -(-len(self.dataset) // self.size)

    def epoch(self, number: int) -> Iterator[Interaction]:
        rng = np.random.default_rng([self.config["seed"], number])
        order = tilted_rows(len(self.dataset), self.config["recency_tilt"], rng.random())
        if self.config["shuffle"]:
            rng.shuffle(order)
        # Of equal size: a last batch of a few rows would take a full step on a noisy gradient.
        for rows in np.array_split(order, len(self)):
            own = np.resize(rows, max(len(rows), self.team.size))[self.team.rank :: self.team.size]
            yield self._with_negatives(self.dataset[own])

    def _with_negatives(self, interaction: Interaction) -> Interaction:
        """A pairwise loss gets one uniform negative per row, as it does in RecBole."""
        if self.config["MODEL_INPUT_TYPE"] == InputType.PAIRWISE:
            field, others = self.dataset.iid_field, max(self.dataset.item_num - 2, 1)
            steps = torch.randint(others, (len(interaction),))
            negatives = (interaction[field] + steps) % (self.dataset.item_num - 1) + 1
            interaction[self.config["NEG_PREFIX"] + field] = negatives
        return interaction
