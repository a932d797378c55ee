"""STC-HGAT.

Yang and Peng, "Spatio-Temporal Contrastive Heterogeneous Graph Attention Networks for
Session-Based Recommendation", Mathematics 12(8) 1193, 2024. Numbers in brackets are its equations;
docs/method.md says how each is read.
"""

import copy
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from recbole.data.interaction import Interaction
from recbole.model.abstract_recommender import SequentialRecommender
from recbole.utils import InputType
from torch import Tensor

from recbole_stchgat.data.categories import TopicSettings
from recbole_stchgat.data.dataset import SessionDataset
from recbole_stchgat.data.history import History
from recbole_stchgat.data.ragged import Ints, Ragged
from recbole_stchgat.data.stock import StockSessions
from recbole_stchgat.data.transform import Graph, GraphTransform
from recbole_stchgat.model.eras import Eras
from recbole_stchgat.model.items import ItemTable
from recbole_stchgat.model.links import Links, to_device
from recbole_stchgat.model.losses import adaptive_weight, contrastive_loss, full_loss
from recbole_stchgat.model.neighbours import AttendedSessions, Neighbours, SessionTable
from recbole_stchgat.model.ops import dropout, unit
from recbole_stchgat.model.readout import Readout
from recbole_stchgat.model.sampling import NegativeSampler, sampled_log_probability
from recbole_stchgat.model.settings import ModelSettings
from recbole_stchgat.model.spatial import SpatialBranch
from recbole_stchgat.model.temporal import TemporalBranch

_NONE = np.empty(0, np.int64)


@dataclass(frozen=True)
class Encoding:
    sessions: Tensor  # [prefixes, d], already scaled
    spatial: Tensor  # [nodes, d]
    temporal: Tensor | None  # [nodes, d]
    prefixes: Links  # each prefix's nodes
    extras: tuple[Tensor, ...]  # the vectors of other items that the caller asked for


class STCHGAT(SequentialRecommender):
    """Takes its categories and neighbours from `dataset`, which must be the training part."""

    # The model draws its own negatives. If RecBole is left to draw some too, a pairwise model gets
    # them in a column that it can ignore, where a pointwise one would get them as false targets.
    input_type = InputType.PAIRWISE
    # Tells our trainer and scorer to leave batches on the host, where the graph is built.
    reads_on_host = True

    def __init__(self, config: Any, dataset: Any) -> None:
        super().__init__(config, dataset)
        self.settings = settings = ModelSettings.from_config(config)
        if not isinstance(dataset, SessionDataset):
            dataset = StockSessions(config, dataset)
        self.dataset = dataset
        size = settings.embedding_size

        self.items = ItemTable(self.n_items, size, unit_length=settings.cosine_scale is not None)
        self.spatial = self.temporal = self.categories = self.sampler = None
        if settings.use_spatial:
            self.spatial = SpatialBranch(size, settings.spatial_layers)
        if settings.use_spatial and settings.use_categories:
            self.categories = dataset.categories(
                TopicSettings(
                    settings.category_count, settings.category_top_items, settings.topic_sessions
                )
            )
        if settings.use_temporal:
            self.temporal = TemporalBranch(size, settings.temporal_layers, settings.neighbours)
        self.readout = Readout(
            size, self.max_seq_length, settings.last_click_query, settings.use_dwell
        )
        if settings.cosine_scale is not None:
            self.readout.start_positive()
        self.eras = Eras(size, settings.eras) if settings.eras else None
        if settings.negatives is not None and settings.negatives < self.n_items:
            counts = np.bincount(dataset.sessions.items, minlength=self.n_items)
            self.sampler = NegativeSampler(counts, settings.negatives, settings.negative_power)
        self._use_history(dataset.history)

    def with_history(self, history: History) -> "STCHGAT":
        """A twin that shares these weights and finds its neighbours in `history`."""
        twin = copy.copy(self)
        twin._modules = dict(self._modules)
        twin.dataset = self.dataset.over(history)
        twin._use_history(history)
        return twin

    def _use_history(self, history: History) -> None:
        settings = self.settings
        self.transform = GraphTransform(
            history,
            self.categories,
            max_window=settings.max_window if settings.use_spatial else None,
            neighbour_count=settings.neighbours if settings.use_temporal else None,
        )
        self.neighbours: Neighbours
        if settings.neighbour_vectors == "attention":
            self.neighbours = AttendedSessions(history, self.max_seq_length)
        else:
            lifetime = max(1, len(self.dataset) // settings.table_refreshes)
            self.neighbours = SessionTable(history, self.max_seq_length, lifetime)
        self.neighbours.train(self.training)

    def encode(self, graph: Graph, *extra_items: Ints) -> Encoding:
        """Each prefix's vector s. `extra_items` are looked up in the same read of the table."""
        hypergraph, neighbourhood = graph.hypergraph, None
        if graph.neighbours is not None:
            neighbourhood = self.neighbours(graph.neighbours, self.items, len(graph.items))
        nodes, top_vectors, neighbour_vectors, *extras = self.items(
            graph.items.values,
            hypergraph.top_items.ravel() if hypergraph else _NONE,
            neighbourhood.items if neighbourhood else _NONE,
            *extra_items,
        )
        if self.training:
            nodes = dropout(nodes, self.settings.input_dropout)
        count, device = len(nodes), nodes.device
        prefixes = Links(Ragged(np.arange(count), graph.items.offsets), count, device)

        spatial, temporal = nodes, None
        if self.spatial is not None:  # [1-5]
            spatial = self.spatial(nodes, top_vectors, hypergraph)
        if self.temporal is not None and neighbourhood is not None:  # [6-11]
            vectors_for = partial(neighbourhood.vectors, neighbour_vectors)
            temporal = self.temporal(nodes, prefixes, neighbourhood.slots, vectors_for)

        weight = self.settings.temporal_weight
        fused = spatial if temporal is None else spatial + weight * temporal  # [12]
        sessions = self.readout(fused, graph)  # [13-15]
        if self.settings.cosine_scale is not None:
            sessions = self.settings.cosine_scale * unit(sessions)
        if self.eras is not None:
            moments = graph.horizons / len(self.dataset.sessions)
            sessions = sessions + self.settings.era_weight * self.eras(moments)
        return Encoding(sessions, spatial, temporal, prefixes, tuple(extras))

    def calculate_loss(self, interaction: Interaction) -> Tensor:
        """L_r + λ L_c [20]."""
        settings, batch = self.settings, self.dataset.read(interaction)
        graph = self.transform(batch)
        gamma = settings.gamma if settings.use_adaptive_weight else None
        if self.sampler is None:
            encoding = self.encode(graph)
            scores = (encoding.sessions @ self.items.all()[1:].T).to(encoding.sessions.dtype)
            loss = full_loss(scores, to_device(batch.targets - 1, scores.device), gamma)
        else:
            negatives, exact = self.sampler(), _target_and_own_items(batch.targets, graph.items)
            encoding = self.encode(graph, exact.values, negatives.items)
            log_p = sampled_log_probability(
                encoding.sessions, exact, encoding.extras[0], negatives, encoding.extras[1]
            )
            loss = adaptive_weight(log_p, gamma or 0).mean()
        if settings.use_contrastive and settings.use_spatial and encoding.temporal is not None:
            views = (encoding.prefixes.mean(view) for view in (encoding.spatial, encoding.temporal))
            loss = loss + settings.contrastive_weight * contrastive_loss(*views)
        return loss

    def full_sort_predict(self, interaction: Interaction) -> Tensor:
        """[prefixes, items]: s·embedding(item) [17]."""
        sessions = self.encode(self.transform(self.dataset.read(interaction))).sessions
        return sessions @ self.items.all().T

    def predict(self, interaction: Interaction) -> Tensor:
        """[prefixes]: the score of each row's own item."""
        batch = self.dataset.read(interaction)
        encoding = self.encode(self.transform(batch), batch.targets)
        return (encoding.sessions * encoding.extras[0]).sum(1)


def _target_and_own_items(targets: Ints, items: Ragged) -> Ragged:
    values = np.insert(items.values, items.offsets[:-1], targets)
    return Ragged.from_lengths(values, items.lengths + 1).distinct()[0]
