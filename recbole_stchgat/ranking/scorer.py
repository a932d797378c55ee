"""From prefixes to scores. Evaluation and recommendation both go through here, and so agree."""

from collections.abc import Iterator

import numpy as np
import torch
from torch import Tensor

from recbole_stchgat.data.dataset import SessionDataset
from recbole_stchgat.data.history import History
from recbole_stchgat.data.popularity import faded_counts
from recbole_stchgat.data.prefixes import Batch, Prefixes
from recbole_stchgat.errors import UserError
from recbole_stchgat.models.contract import SessionModel
from recbole_stchgat.ranking.history.features import Features
from recbole_stchgat.ranking.history.ranker import Ranker
from recbole_stchgat.ranking.top import top_k
from recbole_stchgat.settings.settings import Settings

# A batch has this many scores, which glibc serves without fresh pages, or else this many rows.
_MAX_SCORES, _MIN_ROWS = 8_000_000, 32
_POPULAR_LIFETIME = 0.1


class Scorer:
    """A trained RecBole model, perhaps with a ranker, over the history of `dataset`."""

    def __init__(
        self, model: SessionModel, dataset: SessionDataset, ranker: Ranker | None = None
    ) -> None:
        self.model = model.eval()
        self.dataset = dataset
        self.ranker = ranker
        self.settings: Settings = dataset.config.settings
        self.device = dataset.config["device"]
        history = dataset.visible_history
        self.features = None if ranker is None else Features(history)
        popularity = np.log(faded_counts(history, _POPULAR_LIFETIME) + 1e-9)
        self.popularity = torch.from_numpy(popularity).float().to(self.device)

    def with_history(self, history: History) -> "Scorer":
        """A twin that consults other past sessions. Nothing that this one holds is changed."""
        return Scorer(self.model.with_history(history), self.dataset.over(history), self.ranker)

    def spans(self, count: int) -> list[slice]:
        """`count` rows, cut into stretches that are small enough to score."""
        size = min(
            self.settings.evaluation.eval_batch_size,
            max(_MIN_ROWS, _MAX_SCORES // self.dataset.item_num),
        )
        return [slice(start, start + size) for start in range(0, count, size)]

    def batch(self, prefixes: Prefixes, rows: slice) -> Batch:
        return prefixes.batch(rows, self.dataset.max_item_list_len)

    def batches(self, prefixes: Prefixes, every: int = 1) -> Iterator[Batch]:
        return (self.batch(prefixes, rows) for rows in self.spans(len(prefixes))[::every])

    @torch.no_grad()
    def network(self, batch: Batch) -> Tensor:
        """[rows, items]: the model's scores. A prefix with no known item gets recent popularity."""
        if batch.lengths.all():
            scores = self._predict(batch)
        else:
            scores = self.popularity.repeat(len(batch), 1)
            if len(filled := batch.lengths.nonzero()[0]):
                scores[filled] = self._predict(batch[filled])
        scores[:, 0] = -torch.inf
        return scores

    def _predict(self, batch: Batch) -> Tensor:
        interaction = self.dataset.interaction(batch.without_targets())
        return self.model.full_sort_predict(interaction).view(len(batch), -1).float()

    def candidates(self, scores: Tensor, count: int) -> tuple[Tensor, Tensor]:
        """The best scores and their items, never the padding."""
        values, items = top_k(scores, min(count, scores.shape[1] - 1))
        if not values[:, 0].lt(torch.inf).all():
            raise UserError(
                "The model's scores are NaN or infinite, so its weights have diverged. "
                "Train it again with a lower learning_rate."
            )
        return values, items

    @torch.no_grad()
    def rerank(self, batch: Batch, scores: Tensor) -> Tensor:
        """Let the ranker reorder the best candidates, in place. They stay above all other items."""
        if self.ranker is None or self.features is None:
            return scores
        values, items = self.candidates(scores, self.ranker.candidates)
        judged = self.ranker(self.features(batch, items, values)).to(self.device)
        lifted = judged - judged.amin(1, keepdim=True) + values[:, -1:] + 1e-3
        has_prefix = torch.from_numpy(batch.lengths > 0).to(self.device)
        return scores.scatter_(1, items, lifted.where(has_prefix[:, None], values))
