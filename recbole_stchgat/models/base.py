"""What our trained models share: the way from a prefix's vector to scores and a loss."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

from recbole.data.interaction import Interaction
from recbole.utils import InputType
from torch import Tensor, nn

from recbole_stchgat.data.prefixes import Batch
from recbole_stchgat.data.ragged import Ints, Ragged
from recbole_stchgat.data.stock import as_sessions
from recbole_stchgat.models.contract import SessionModel
from recbole_stchgat.models.layers.eras import Eras
from recbole_stchgat.models.layers.items import ItemTable
from recbole_stchgat.models.layers.links import take
from recbole_stchgat.models.layers.losses import adaptive_weight, full_loss
from recbole_stchgat.models.layers.ops import Dropout, unit
from recbole_stchgat.models.layers.sampling import HardNegatives, NegativeSampler, SampledSoftmax
from recbole_stchgat.models.layers.successors import Successors
from recbole_stchgat.models.layers.uploads import to_device
from recbole_stchgat.settings.models import Recipe, RecipeUse


@dataclass(frozen=True)
class Encoding:
    sessions: Tensor  # [prefixes, d], or [interests, prefixes, d] where an item takes its best
    extras: list[Tensor]  # the vectors of the other items that the caller asked for
    side_loss: Callable[[], Tensor] | None = None  # called only when the loss is wanted
    table: Tensor | None = None  # [items, d], if the candidates are not the item table itself
    score_terms: Tensor | None = None  # [prefixes, items], added to the scores

    @classmethod
    def against(
        cls,
        table: Tensor,
        sessions: Tensor,
        extra_items: Sequence[Ints],
        side_loss: Callable[[], Tensor] | None = None,
    ) -> Self:
        return cls(sessions, [take(table, items) for items in extra_items], side_loss, table)


class NextClickModel(SessionModel):
    """score(item) = s·embedding(item). A subclass says in `encode` how a prefix becomes s.

    The training recipe lives here, so that it is the same for every model that takes it.
    """

    # The model draws its own negatives. If RecBole is left to draw some too, a pairwise model gets
    # them in a column that it can ignore, where a pointwise one would get them as false targets.
    input_type = InputType.PAIRWISE
    recipe_use = RecipeUse.ON_REQUEST
    reads_whole_table = False  # if so, the table's gradient is dense
    reads_table_once = False  # if so, its gradient has no row twice
    gamma: float | None = None  # of the adaptive weight; None for plain cross-entropy

    def __init__(self, config: Any, dataset: Any, recipe: Recipe) -> None:
        dataset = as_sessions(config, dataset)
        super().__init__(config, dataset)
        self.dataset, self.recipe, size = dataset, recipe, recipe.embedding_size
        self.items = ItemTable(self.n_items, size, unit_length=recipe.cosine_scale is not None)
        self.eras = Eras(size, recipe.eras) if recipe.eras else None
        self.dropped_out = Dropout(recipe.input_dropout)
        self.successors = self.sampler = None
        if recipe.successor_items:
            self.successors = Successors(
                size, dataset.clicks_of_item, recipe.successor_items, recipe.reversed_share > 0
            )
        if recipe.negatives is not None and recipe.negatives < self.n_items:
            self.sampler = NegativeSampler(
                dataset.clicks_of_item, recipe.negatives, recipe.negative_power
            )

    def start_epoch(self, number: int, epochs: int) -> None:
        """Early steps only place the items roughly, for which a few negatives are enough."""
        recipe = self.recipe
        if self.sampler is not None and recipe.negatives is not None:
            share = recipe.early_negative_share if number < epochs // 2 else 1
            draws = math.ceil(share * recipe.negatives)
            self.sampler = NegativeSampler(
                self.dataset.clicks_of_item, draws, recipe.negative_power
            )

    def encode(self, batch: Batch, *extra_items: Ints) -> Encoding:
        """Each prefix's vector. `extra_items` are looked up in the same read of the table."""
        raise NotImplementedError

    def start_uniform(self) -> None:
        """Every weight in ±1/√d, as in SR-GNN and its line. Successor vectors stay at 0."""
        bound = self.recipe.embedding_size**-0.5
        for name, weight in self.named_parameters():
            if not name.startswith("successors."):
                nn.init.uniform_(weight, -bound, bound)

    def inherit(self, older: Self) -> None:
        super().inherit(older)
        if self.successors is not None and older.successors is not None:
            self.successors.inherit(older.successors)

    def item_vectors(self) -> Tensor:
        return self.items.all() if self.items.unit_length else unit(self.items.all())

    def as_candidates(self, table: Tensor) -> Tensor:
        return table if self.recipe.cosine_scale is None else unit(table)

    def calculate_loss(self, interaction: Interaction) -> Tensor:
        batch = self.dataset.read(interaction)
        if self.sampler is None:
            queries, encoding = self.queries(batch)
            scores = self._scores(queries, encoding, first_item=1)
            loss = full_loss(scores, to_device(batch.targets - 1, scores.device), self.gamma)
        else:
            device, negatives = self.items.embedding.weight.device, self.sampler()
            softmax = SampledSoftmax(self._exact(batch), negatives, device, self.shares_clicks)
            queries, encoding = self.queries(batch, softmax.exact_items, negatives.items)
            vectors, negative_vectors = encoding.extras
            log_p = softmax.log_probability(
                queries, vectors, negative_vectors, encoding.score_terms
            )
            loss = adaptive_weight(log_p, self.gamma or 0).mean()
        return loss if encoding.side_loss is None else loss + encoding.side_loss()

    @cached_property
    def _hard_negatives(self) -> HardNegatives:
        sessions = self.dataset.sessions.clicks
        return HardNegatives(sessions, self.n_items, self.recipe.hard_negatives)

    def _exact(self, batch: Batch) -> Ragged:
        """Each row's target, own items and hard negatives."""
        items = clicks = batch.clicks
        if self.recipe.hard_negatives:
            items = clicks.joined(self._hard_negatives(clicks))
        return items.headed_by(batch.targets).distinct()[0]

    def full_sort_predict(self, interaction: Interaction) -> Tensor:
        """[prefixes, items]."""
        return self._scores(*self.queries(self.dataset.read(interaction)))

    def predict(self, interaction: Interaction) -> Tensor:
        """[prefixes]: the score of each row's own item."""
        batch = self.dataset.read(interaction)
        queries, encoding = self.queries(batch, batch.targets)
        scores = (queries * encoding.extras[0]).sum(-1)
        return scores.view(-1, len(batch)).amax(0)

    def score_factors(self, batch: Batch) -> tuple[Tensor, Tensor] | None:
        queries, encoding = self.queries(batch)
        is_product = queries.ndim == 2 and encoding.table is None and encoding.score_terms is None
        return (queries, self.items.all()) if is_product else None

    def _scores(self, queries: Tensor, encoding: Encoding, first_item: int = 0) -> Tensor:
        table = self.items.columns() if encoding.table is None else encoding.table.T
        scores = (queries @ table[:, first_item:]).to(table.dtype)
        scores = scores if scores.ndim == 2 else scores.amax(0)
        terms = encoding.score_terms
        return scores if terms is None else scores + terms[:, first_item:]

    def queries(self, batch: Batch, *extra_items: Ints) -> tuple[Tensor, Encoding]:
        """The vectors that meet the item table, and the encoding from which they are made."""
        recipe, terms = self.recipe, []
        if self.eras is not None:
            moments = batch.horizons / len(self.dataset.sessions)
            terms.append((recipe.era_weight, self.eras.at(moments)))
        if self.successors is not None:
            terms.append((recipe.successor_weight, self.successors.after(batch)))
        encoding = self.encode(batch, *extra_items)
        queries = encoding.sessions
        if recipe.cosine_scale is not None:
            queries = recipe.cosine_scale * unit(queries)
        for weight, term in terms:
            queries = queries + weight * term()
        return queries, encoding
