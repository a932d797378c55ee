"""The RecBole data set over flat session arrays."""

from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np
from recbole.data.dataset import SequentialDataset
from recbole.data.interaction import Interaction
from recbole.data.transform import construct_transform
from recbole.utils import FeatureSource, FeatureType

from recbole_stchgat.data.categories import (
    Categories,
    TopicSettings,
    fit_categories,
)
from recbole_stchgat.data.fields import Fields
from recbole_stchgat.data.history import History
from recbole_stchgat.data.prefixes import Batch, Prefixes
from recbole_stchgat.data.ragged import Ints
from recbole_stchgat.data.sessions import Sessions
from recbole_stchgat.data.split import PADDING

FitTopics = Callable[[Sessions, int, TopicSettings], Categories]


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
        fit_topics: FitTopics = fit_categories,
    ) -> None:
        self.fields = Fields(config, sessions.columns)
        self.sessions = sessions
        self.tokens = tokens
        self.history = history
        self.frozen_at = frozen_at
        self.fit_topics = fit_topics
        self.fitted_categories: Categories | None = None  # saved with the model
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
        tokens = {fields.user: [PADDING, "anonymous"], fields.item: self.tokens}
        self.field2id_token = {field: np.array(names, object) for field, names in tokens.items()}
        del self.field2token_id  # large, so it is made only for a model that asks

    def _benchmark_presets(self) -> None:
        """RecBole would add the lengths of pre-split rows, which these rows have."""

    @cached_property
    def field2token_id(self) -> dict[str, dict[str, int]]:
        return {
            field: {token: number for number, token in enumerate(tokens)}
            for field, tokens in self.field2id_token.items()
        }

    def later(self, sessions: Sessions, frozen_at: int) -> "SessionDataset":
        """Sessions to score with this vocabulary, seeing `frozen_at` sessions of the history."""
        sessions = sessions.with_columns(self.sessions.column_types)
        return SessionDataset(self.config, sessions, self.tokens, self.history, frozen_at)

    def over(self, history: History) -> "SessionDataset":
        """The same rows and vocabulary, with a history that has grown."""
        grown = SessionDataset(self.config, self.sessions, self.tokens, history)
        grown.fitted_categories = self.fitted_categories
        return grown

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

    @property
    def unknown_targets(self) -> int:
        """How many of the targets are not in the vocabulary."""
        return int((self.prefixes.targets == 0).sum())

    def batch(self, rows: Ints | slice) -> Batch:
        return self.prefixes.batch(rows, self.max_item_list_len)

    def categories(self, settings: TopicSettings) -> Categories:
        if self.fitted_categories is None:
            self.fitted_categories = self.fit_topics(self.sessions, self.item_num, settings)
        return self.fitted_categories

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
