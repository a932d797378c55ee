"""The network's part of ranking: from prefixes to a score for every item that it knows."""

from dataclasses import replace
from functools import cached_property

import numpy as np
import torch
from torch import Tensor

from recbole_stchgat.data.dataset import SessionDataset
from recbole_stchgat.data.history import History
from recbole_stchgat.data.popularity import faded_counts
from recbole_stchgat.data.prefixes import Batch, Prefixes
from recbole_stchgat.data.ragged import Floats, Ints
from recbole_stchgat.data.sessions import Sessions
from recbole_stchgat.models.contract import SessionModel
from recbole_stchgat.ranking import vector_index
from recbole_stchgat.ranking.network_scores import AllScores
from recbole_stchgat.ranking.vector_index import IndexedScores, VectorIndex
from recbole_stchgat.settings.settings import Settings

# A batch has this many scores, which glibc serves without fresh pages, or else this many rows.
_MAX_SCORES, _MIN_ROWS = 8_000_000, 32
_POPULAR_LIFETIME = 0.1


class Scorer:
    """A trained model over the history of `dataset`.

    `popularity` stands in for the scores of a prefix with no known item. By default it is counted
    in that history.
    """

    def __init__(
        self, model: SessionModel, dataset: SessionDataset, popularity: Floats | None = None
    ) -> None:
        self.model, self.dataset = model.eval(), dataset
        self.settings: Settings = dataset.config.settings
        if popularity is None:
            popularity = np.log(faded_counts(dataset.visible_history, _POPULAR_LIFETIME) + 1e-9)
        self.popularity = torch.tensor(popularity).float().to(dataset.config["device"])
        self._index: VectorIndex | None = None

    def with_history(self, history: History) -> "Scorer":
        """A twin that consults other past sessions. Nothing that this one holds is changed."""
        return Scorer(self.model.with_history(history), self.dataset.over(history))

    @cached_property
    def item_vectors(self) -> Floats | None:
        with torch.no_grad():
            vectors = self.model.item_vectors()
        return None if vectors is None else vectors.float().cpu().numpy()

    def prefixes(self, sessions: Sessions) -> Prefixes:
        """One row for each whole session, to predict its next click."""
        dataset = self.dataset
        horizons = dataset.history.horizons(sessions.starts)
        # Times from before all that the model knows can only be meant relative to one another.
        horizons[horizons == 0] = len(dataset.history)
        sessions = sessions.with_columns(dataset.sessions.column_types)
        return Prefixes.whole(sessions, dataset.item_num, horizons)

    def spans(self, count: int, item_count: int = 0) -> list[slice]:
        """`count` rows, cut into stretches that are small enough to score against so many items."""
        most = max(_MIN_ROWS, _MAX_SCORES // max(self.dataset.item_num, item_count))
        size = min(self.settings.evaluation.eval_batch_size, most)
        return [slice(start, start + size) for start in range(0, count, size)]

    def batch(self, prefixes: Prefixes, rows: Ints | slice) -> Batch:
        return prefixes.batch(rows, self.dataset.max_item_list_len)

    @torch.inference_mode()
    def scores(self, batch: Batch) -> Tensor:
        """[rows, items], with -inf for the padding."""
        if batch.lengths.all():
            scores = self._predict(batch)
        else:
            scores = self.popularity.repeat(len(batch), 1)
            if len(filled := batch.lengths.nonzero()[0]):
                scores[filled] = self._predict(batch[filled])
        scores[:, 0] = -torch.inf
        return scores

    def all_scores(self, batch: Batch, scores: Tensor | None = None) -> AllScores:
        """For the ranker. Give the batch's `scores` if they are at hand."""
        scores = self.scores(batch) if scores is None else scores
        return AllScores(scores.cpu().numpy(), batch.lengths > 0, self.item_vectors)

    @torch.inference_mode()
    def indexed_scores(self, batch: Batch) -> IndexedScores | None:
        """None for a small catalogue, and for a model whose scores are not one product."""
        if self.dataset.item_num < vector_index.FEWEST_ITEMS:
            return None
        is_scored = batch.lengths > 0
        # A row without a known click goes through as the padding item, and is not read.
        filled = replace(batch.without_targets(), lengths=batch.lengths.clip(1))
        if (factors := self.model.score_factors(filled)) is None:
            return None
        queries, table = (factor.detach().cpu().numpy() for factor in factors)
        if self._index is None:
            self._index = VectorIndex(table)
        return IndexedScores(self._index, queries, is_scored, self.item_vectors)

    def _predict(self, batch: Batch) -> Tensor:
        interaction = self.dataset.interaction(batch.without_targets())
        return self.model.full_sort_predict(interaction).view(len(batch), -1).float()
