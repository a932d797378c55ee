"""The training batches of an epoch."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import torch
from recbole.data.interaction import Interaction
from recbole.utils import InputType

from recbole_stchgat.data.dataset import SessionDataset
from recbole_stchgat.data.prefixes import Prefixes
from recbole_stchgat.data.ragged import Ints, Mask, Ragged
from recbole_stchgat.data.tags import wanted_targets
from recbole_stchgat.evaluation.processes import ProcessGroup
from recbole_stchgat.settings.settings import Settings


class Batches:
    """Stands in for RecBole's loader, which passes every row through a Python list.

    Each process takes its own part of every batch. With `whole_sessions`, the rows of a session
    stay together, for a model that encodes them in one pass. `is_chosen` marks the only
    sessions to learn from.
    """

    def __init__(
        self,
        dataset: SessionDataset,
        group: ProcessGroup,
        whole_sessions: bool = False,
        is_chosen: Mask | None = None,
    ) -> None:
        self.dataset = dataset
        self.group = group
        self.whole_sessions = whole_sessions
        self.config = dataset.config
        self.settings: Settings = dataset.config.settings
        self.size = self.settings.training.train_batch_size
        is_chosen = np.ones(len(dataset.sessions), bool) if is_chosen is None else is_chosen
        self.is_used = is_chosen[dataset.prefixes.session] & wanted_targets(dataset.sessions)

    def __len__(self) -> int:
        return -(-int(self.is_used.sum()) // self.size)

    def epoch(self, number: int, is_last: bool = False) -> Iterator[Interaction]:
        """The last epoch reads every session forwards, as all will be read from then on."""
        random = np.random.default_rng([self.settings.protocol.seed, number])
        prefixes, limit = self.dataset.prefixes, self.dataset.max_item_list_len
        lengths = stepped_lengths(prefixes, limit) if self.whole_sessions else None
        order = self._order(lengths, random)
        order, recipe = order[self.is_used[order]], self.settings.recipe
        share = 0 if is_last or recipe is None else recipe.reversed_share
        backwards = random.random(len(self.dataset.sessions)) < share
        if backwards.any():
            sessions = self.dataset.sessions.reversed(backwards)
            prefixes = Prefixes.before_each_click(
                sessions, self.dataset.item_num, prefixes.horizons
            )
        # Of equal size: a last batch of a few rows would take a full step on a noisy gradient.
        for rows in map(self._own_part, np.array_split(order, len(self))):
            batch = prefixes.batch(rows, limit, None if lengths is None else lengths[rows])
            batch = replace(batch, backwards=backwards[batch.sessions])
            yield self._with_negatives(self.dataset.interaction(batch))

    def _order(self, lengths: Ints | None, random: np.random.Generator) -> Ints:
        """Given their `lengths`, rows that extend one another are shuffled as one."""
        count = len(self.dataset)
        if not self.settings.training.shuffle:
            return np.arange(count)
        if lengths is None:
            return random.permutation(count)
        bounds = np.append((np.diff(lengths, prepend=lengths[0]) != 1).nonzero()[0], count)
        shuffled = random.permutation(len(bounds) - 1)
        return Ragged.ranges(bounds[shuffled], bounds[shuffled + 1]).values

    def _own_part(self, rows: Ints) -> Ints:
        rank, size = self.group.rank, self.group.size
        rows = np.resize(rows, max(len(rows), size))
        return np.array_split(rows, size)[rank] if self.whole_sessions else rows[rank::size]

    def _with_negatives(self, interaction: Interaction) -> Interaction:
        """A pairwise loss gets one uniform negative per row, as it does in RecBole."""
        if self.config["MODEL_INPUT_TYPE"] == InputType.PAIRWISE:
            field, others = self.dataset.iid_field, max(self.dataset.item_num - 2, 1)
            steps = torch.randint(others, (len(interaction),))
            negatives = (interaction[field] + steps) % (self.dataset.item_num - 1) + 1
            interaction[self.config["NEG_PREFIX"] + field] = negatives
        return interaction


def stepped_lengths(prefixes: Prefixes, limit: int) -> Ints:
    """How many of its latest clicks each row reads, when a session's rows are to share a pass.

    A window that slid by one click would give every row of a long session its own first click,
    and so its own pass. This one drops half of its clicks whenever it is full.

    >>> from recbole_stchgat.data.sessions import Sessions
    >>> rows = Prefixes.before_each_click(Sessions.from_lists([[1] * 10]), 2, np.zeros(1))
    >>> stepped_lengths(rows, limit=4).tolist()
    [1, 2, 3, 4, 3, 4, 3, 4, 3]
    """
    lengths, step = prefixes.stop - prefixes.known.offsets[prefixes.session], -(-limit // 2)
    return np.where(lengths > limit, limit - (limit - lengths) % step, lengths)
