"""COTREC.

Xia et al., "Self-Supervised Graph Co-Training for Session-based Recommendation", CIKM 2021. This
follows the authors' code, except that the session view has a gradient and no row's samples are
mixed with another's.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import torch
from scipy.sparse import coo_array, csr_array, eye_array
from torch import Tensor, nn

from recbole_stchgat.data.dataset import SessionDataset
from recbole_stchgat.data.prefixes import Batch
from recbole_stchgat.data.ragged import Ints, Ragged
from recbole_stchgat.data.transform import GraphTransform
from recbole_stchgat.models.base import Encoding, NextClickModel
from recbole_stchgat.models.layers.caching import Caching
from recbole_stchgat.models.layers.links import Links, take
from recbole_stchgat.models.layers.losses import LogPartition
from recbole_stchgat.models.layers.ops import unit
from recbole_stchgat.models.layers.readout import Readout, start_positive
from recbole_stchgat.models.layers.uploads import to_device
from recbole_stchgat.settings.models import ModelSettings, Recipe
from recbole_stchgat.settings.schema import Count, Layers, Weight

SCALE, TEMPERATURE = 10, 0.2
SAMPLES, DEEPEST_RANK = 10, 5000
PUBLISHED_BATCH = 100  # the weights of the two extra losses suit a sum over this many rows


class COTRECSettings(ModelSettings):
    n_layers: Layers
    contrastive_weight: Weight
    divergence_weight: Weight
    perturbation: Weight
    co_training_rows: Count | None


class COTREC(NextClickModel, Caching):
    """Item view, which scores:  X = mean(E, unit(X1), .., unit(XL)),  Xl = A X(l-1) Wl
                              sI = 10 unit(readout(X));  Y = unit(X);  score_j = sI·Y_j
    Session view, for training:  sS likewise from T0 = mean_t e_t, over the batch's Jaccard graph

    Under the sampled softmax, the two extra losses see only the items that the step has drawn.
    """

    Settings = COTRECSettings
    reads_whole_table = True

    def __init__(self, config: Any, dataset: SessionDataset) -> None:
        settings = COTRECSettings.read(config)
        size, layers = settings.embedding_size, settings.n_layers
        super().__init__(config, dataset, Recipe.of_baseline(config, size))
        self.transform = GraphTransform(self.dataset.history, None, None, None)
        self.beta, self.alpha = settings.contrastive_weight, settings.divergence_weight
        self.epsilon, self.co_training_rows = settings.perturbation, settings.co_training_rows
        self.followers = follower_graph(self.dataset.sessions.clicks, self.n_items)
        self.all_items, self.spread_to_all = np.arange(self.n_items), self._spread(self.followers)
        self.item_maps, self.session_maps = (
            nn.Sequential(*(nn.Linear(size, size, bias=False) for _ in range(layers)))
            for _ in range(2)
        )
        self.readout = Readout(size, self.max_seq_length, last_click=False, dwell=False)
        self.start_uniform()
        start_positive(self.readout.q)

    def encode(self, batch: Batch, *extra_items: Ints) -> Encoding:
        graph, items = self.transform(batch), self.all_items
        if self.training and extra_items:  # the sampled softmax reads no other rows
            items = np.unique(np.concatenate([graph.items.values, *extra_items]))
        e, x, y = self.cached("tables", lambda: self._tables(items))
        nodes, *extras = (items.searchsorted(i) for i in (graph.items.values, *extra_items))
        item_view = SCALE * unit(self.readout(self.dropped_out(take(x, nodes)), graph))

        def co_training() -> Tensor:
            rows = batch[: self.co_training_rows]  # a random few, since batches are shuffled
            (pool,) = items.nonzero()
            last, targets = (items[pool].searchsorted(i) for i in (rows.last_items, rows.targets))
            session_view = self._session_view(e, graph.clicks.head(len(rows)).lookup(nodes))
            views = (item_view[: len(rows)], take(y, pool)), (session_view, take(e, pool))
            deepest = DEEPEST_RANK * len(pool) // (self.n_items - 1)
            contrast = _contrast(*views[0], *views[1], last, deepest)
            contrast = contrast + _contrast(*views[1], *views[0], last, deepest)
            divergence = _divergence([s for s, _ in views], views[0][1], targets, self.epsilon)
            return PUBLISHED_BATCH * (self.beta * contrast + self.alpha * divergence).mean()

        return Encoding.against(y, item_view, extras, co_training)

    def _tables(self, items: Ints) -> tuple[Tensor, Tensor, Tensor]:
        """The rows of E, X and Y for `items`."""
        powers, spread = [self.items.all()], self.spread_to_all
        for _ in range(len(self.item_maps) - 1):
            powers.append(spread(powers[-1]))
        if len(items) < self.n_items:
            spread = self._spread(self.followers[items])
        e = take(powers[0], items)
        x = _mean_of_layers(e, [spread(power) for power in powers], self.item_maps)
        return e, x, unit(x)

    def _spread(self, matrix: Any) -> Callable[[Tensor], Tensor]:
        links = Links(Ragged.of_matrix(matrix), self.n_items, self.device)
        return partial(links.sum, weights=to_device(matrix.data, self.device))

    def _session_view(self, e: Tensor, clicks: Ragged) -> Tensor:
        """It mixes the batch's rows, so it must never be used for scoring."""
        nodes, _ = clicks.distinct()
        sets = csr_array((np.ones(len(nodes.values)), nodes.values, nodes.offsets))
        shared = (sets @ sets.T).toarray()
        jaccard = shared / (nodes.lengths[:, None] + nodes.lengths - shared)
        shares = to_device(jaccard / jaccard.sum(1, keepdims=True), e.device).to(e.dtype)
        powers = [Links(clicks, len(e), e.device).mean(e)]
        for _ in self.session_maps:
            powers.append(shares @ powers[-1])
        return _mean_of_layers(powers[0], powers[1:], self.session_maps)


def follower_graph(clicks: Ragged, item_count: int) -> Any:
    """A_ij counts i directly followed by j, plus the identity; each column then sums to 1."""
    pairs = clicks.pairs(1)
    counts = coo_array((np.ones(len(pairs[0])), pairs), (item_count, item_count))
    counts = (counts + eye_array(item_count)).tocsr()
    counts.data /= counts.sum(0)[counts.indices]
    return counts


def _mean_of_layers(start: Tensor, powers: list[Tensor], maps: nn.Sequential) -> Tensor:
    """Layers are linear, so Xl = (A^l X0) W1 .. Wl, and the maps meet only the wanted rows."""
    layers = (maps[:depth](power).to(start.dtype) for depth, power in enumerate(powers, 1))
    return sum(map(unit, layers), start) / (len(maps) + 1)


def _contrast(
    s: Tensor, table: Tensor, other_s: Tensor, other_table: Tensor, last: Ints, deepest: int
) -> Tensor:
    """[rows]: -log(Σ_pos f / Σ_all f), with f(j) = exp(cos(B_last + s, B_j + s) / 0.2).

    The other view's best items are the positives, and some of its next best the negatives.
    """
    count = max(1, min(SAMPLES, len(table) // 2))
    deepest = min(max(deepest, 2 * count), len(table))
    ranked = (other_s @ other_table.T).detach().topk(deepest).indices
    places = torch.randint(min(count, deepest - 1), deepest, (len(s), count), device=s.device)
    samples = torch.embedding(table, torch.cat([ranked[:, :count], ranked.gather(1, places)], 1))
    log_f = (unit(take(table, last) + s)[:, None] * unit(samples + s[:, None])).sum(2) / TEMPERATURE
    return log_f.logsumexp(1) - log_f[:, :count].logsumexp(1)


def _divergence(views: list[Tensor], y: Tensor, targets: Ints, epsilon: float) -> Tensor:
    """[rows]: Σ_views P log(P / P'), the target's probability before and after a push of Y.

    Each view's push is the direction in which Y would most hurt the other view.
    """
    no_cells = (y.new_empty(0, dtype=torch.int64),) * 2

    def log_p(s: Tensor, table: Tensor) -> Tensor:
        log_total = LogPartition.apply(s, table, y.new_zeros(len(y)), no_cells)
        return (s * take(table, targets)).sum(1) - log_total

    plain = [log_p(s, y) for s in views]
    pushes = [unit(torch.autograd.grad(-p.sum(), y, retain_graph=True)[0]) for p in plain]
    terms = zip(views, plain, reversed(pushes), strict=True)
    return torch.stack([p.exp() * (p - log_p(s, y + epsilon * d)) for s, p, d in terms]).sum(0)
