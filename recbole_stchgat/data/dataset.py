"""The RecBole data set over flat session arrays."""

from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from recbole.data.dataset import SequentialDataset
from recbole.data.interaction import Interaction
from recbole.data.transform import construct_transform
from recbole.utils import FeatureSource, FeatureType

from recbole_stchgat.data.categories import (
    Categories,
    TopicSettings,
    cached_categories,
    fit_categories,
)
from recbole_stchgat.data.fields import Fields
from recbole_stchgat.data.history import History
from recbole_stchgat.data.prefixes import Batch, Prefixes
from recbole_stchgat.data.ragged import Ints
from recbole_stchgat.data.sessions import Sessions
from recbole_stchgat.data.split import PADDING


class SessionDataset(SequentialDataset):
    """Every prefix of `sessions`, built when it is asked for.

    `tokens` is the vocabulary, and `history` the sessions among which neighbours are found. Of
    those, these rows see at most the first `frozen_at`; for training rows, which are themselves
    the start of the history, it is None and each sees the sessions before its own.
    """

    def __init__(
        self,
        config: Any,
        sessions: Sessions,
        tokens: list[str],
        history: History,
        frozen_at: int | None = None,
        topic_cache: Path | None = None,
    ) -> None:
        self.fields = Fields(config)
        self.sessions = sessions
        self.tokens = tokens
        self.history = history
        self.frozen_at = frozen_at
        self.topic_cache = topic_cache
        self.fitted_categories: Categories | None = None  # those of a saved model
        # BERT4Rec's and SHAN's transforms add settings that those models read as they are built.
        self.transform = construct_transform(config)
        super().__init__(config)

    def _from_scratch(self) -> None:
        """Describe the columns to RecBole, in place of its loading of atomic files."""
        self._get_preset()
        self._get_field_from_config()
        self.user_feat = self.item_feat = None
        fields, limit = self.fields, self.max_item_list_len
        for name, kind, length in [
            (fields.user, FeatureType.TOKEN, 1),
            (fields.item, FeatureType.TOKEN, 1),
            (fields.length, FeatureType.TOKEN, 1),
            (fields.items, FeatureType.TOKEN_SEQ, limit),
            (fields.times, FeatureType.FLOAT_SEQ, limit),
        ]:
            self.set_field_property(name, kind, FeatureSource.INTERACTION, length)
        self.field2id_token = {fields.user: [PADDING, "anonymous"], fields.item: self.tokens}

    def later(self, sessions: Sessions, frozen_at: int) -> "SessionDataset":
        """Sessions to score with this vocabulary, seeing `frozen_at` sessions of the history."""
        return SessionDataset(self.config, sessions, self.tokens, self.history, frozen_at)

    def over(self, history: History) -> "SessionDataset":
        """The same rows and vocabulary, with a history that has grown."""
        return SessionDataset(self.config, self.sessions, self.tokens, history)

    @cached_property
    def visible_history(self) -> History:
        """The history as these rows know it: what counts and votes may be taken from."""
        if self.frozen_at in (None, len(self.history)):
            return self.history
        return History(self.history.source.between(0, self.frozen_at), self.item_num)

    @cached_property
    def prefixes(self) -> Prefixes:
        cap = np.arange(len(self.sessions)) if self.frozen_at is None else self.frozen_at
        horizons = np.minimum(self.history.horizons(self.sessions.starts), cap)
        return Prefixes.before_each_click(self.sessions, len(self.tokens), horizons)

    @cached_property
    def clicks_of_item(self) -> Ints:
        """For a training set, in which every item is known."""
        return np.bincount(self.sessions.items, minlength=self.item_num)

    def batch(self, rows: Ints | slice) -> Batch:
        return self.prefixes.batch(rows, self.max_item_list_len)

    def categories(self, settings: TopicSettings) -> Categories:
        if self.fitted_categories is not None:
            return self.fitted_categories
        if self.topic_cache is None:
            return fit_categories(self.sessions, self.item_num, settings)
        return cached_categories(self.sessions, self.item_num, settings, self.topic_cache)

    def interaction(self, batch: Batch) -> Interaction:
        return self.transform(self, self.fields.interaction(batch))

    def read(self, interaction: Interaction) -> Batch:
        return self.fields.batch(interaction, len(self.history))

    @cached_property
    def inter_feat(self) -> Interaction:
        """All rows at once. Only a few of RecBole's models, such as FEARec, ask for that."""
        return self[:]

    def __getitem__(self, index: Ints | slice, join: bool = True) -> Interaction:
        return self.interaction(self.batch(index))

    def __len__(self) -> int:
        return self.sessions.prefix_count
