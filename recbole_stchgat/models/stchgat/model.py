"""STC-HGAT.

Yang and Peng, "Spatio-Temporal Contrastive Heterogeneous Graph Attention Networks for
Session-Based Recommendation", Mathematics 12(8) 1193, 2024. Numbers in brackets are its equations;
docs/method.md says how each is read.
"""

import copy
from functools import partial
from typing import Any

import numpy as np
from torch import Tensor

from recbole_stchgat.data.categories import TopicSettings
from recbole_stchgat.data.history import History
from recbole_stchgat.data.prefixes import Batch
from recbole_stchgat.data.ragged import Ints
from recbole_stchgat.data.transform import CausalTransform, GraphTransform
from recbole_stchgat.models.base import Encoding, NextClickModel
from recbole_stchgat.models.layers.links import Links
from recbole_stchgat.models.layers.losses import contrastive_loss
from recbole_stchgat.models.layers.readout import CausalReadout, Readout, start_positive
from recbole_stchgat.models.stchgat.neighbours import AttendedSessions, Neighbours, SessionTable
from recbole_stchgat.models.stchgat.settings import STCHGATSettings
from recbole_stchgat.models.stchgat.spatial import SpatialBranch
from recbole_stchgat.models.stchgat.temporal import TemporalBranch
from recbole_stchgat.settings.models import Recipe, RecipeUse
from recbole_stchgat.settings.properties import read_properties

_NONE = np.empty(0, np.int64)


class STCHGAT(NextClickModel):
    """Takes its categories and neighbours from `dataset`, which must be the training part.

    The base class has the scores [17] and the adaptive-weight loss [18, 19].
    """

    Settings = STCHGATSettings
    recipe_use = RecipeUse.ALWAYS
    reads_table_once = True
    uses_every_weight = True

    def __init__(self, config: Any, dataset: Any) -> None:
        # RecBole's own `Config` does not know our defaults. Ours has a value for every key.
        values = read_properties("recipe", "STCHGAT") | config.final_config_dict
        settings, recipe = STCHGATSettings.read(values), Recipe.read(values)
        super().__init__(config, dataset, recipe)
        self.settings, size = settings, settings.embedding_size
        self.reads_sessions = settings.use_temporal
        self.shares_clicks = settings.causal
        self.gamma = settings.gamma if settings.use_adaptive_weight else None

        self.spatial = self.temporal = self.categories = None
        if settings.use_spatial:
            self.spatial = SpatialBranch(size, settings.spatial_layers)
        if settings.use_spatial and settings.use_categories:
            self.categories = self.dataset.categories(
                TopicSettings(
                    settings.category_count,
                    settings.category_top_items,
                    settings.topic_sessions,
                    settings.shop_categories,
                )
            )
        if settings.use_temporal:
            self.temporal = TemporalBranch(size, settings.temporal_layers, settings.neighbours)
        self.readout = (CausalReadout if settings.causal else Readout)(
            size,
            self.max_seq_length,
            settings.last_click_query,
            settings.use_dwell,
            both_ways=recipe.reversed_share > 0,
            width=settings.gate_size,
        )
        if recipe.cosine_scale is not None:
            start_positive(self.readout.q)
        self._use_history(self.dataset.history)

    def with_history(self, history: History) -> "STCHGAT":
        """A twin that shares these weights and finds its neighbours in `history`."""
        twin = copy.copy(self)
        twin._modules = dict(self._modules)
        twin.dataset = self.dataset.over(history)
        twin._use_history(history)
        return twin

    def _use_history(self, history: History) -> None:
        settings = self.settings
        self.transform = (CausalTransform if settings.causal else GraphTransform)(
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

    def encode(self, batch: Batch, *extra_items: Ints) -> Encoding:
        """Every part is first laid on the batch's graph, so that a GPU gets all in one copy."""
        settings, graph = self.settings, self.transform(batch)
        count, device = graph.node_count, self.readout.q.device
        top_items = neighbour_items = _NONE
        if self.spatial is not None and graph.hypergraph is not None:
            spatial_branch = self.spatial.on(graph.hypergraph, count, device)
            top_items = graph.hypergraph.top_items.ravel()
        if self.temporal is not None and graph.neighbours is not None:
            near = self.neighbours(graph.neighbours, self.items, len(batch))
            temporal_branch = self.temporal.on(graph, near.slots, near.count, device)
            members = Links(graph.items.places_in_order(), count, device)
            neighbour_items = near.items
        readout = self.readout.on(graph)

        nodes, top_vectors, neighbour_vectors, *extras = self.items(
            graph.items.values, top_items, neighbour_items, *extra_items
        )
        nodes = self.dropped_out(nodes)
        spatial = spatial_branch(nodes, top_vectors) if settings.use_spatial else nodes  # [1-5]
        if not settings.use_temporal:
            return Encoding(readout(spatial), extras)
        temporal = temporal_branch(nodes, partial(near.vectors, neighbour_vectors))  # [6-11]
        sessions = readout(spatial + settings.temporal_weight * temporal)  # [12-15]

        def contrast() -> Tensor:  # [16, 20]
            views = members.mean(spatial), members.mean(temporal)
            return settings.contrastive_weight * contrastive_loss(*views)

        has_contrast = settings.use_contrastive and settings.use_spatial
        return Encoding(sessions, extras, contrast if has_contrast else None)
