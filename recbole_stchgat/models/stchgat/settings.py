"""STC-HGAT's own settings. `properties/STCHGAT.yaml` explains them."""

from typing import Annotated, Literal

from recbole_stchgat.settings.models import ModelSettings
from recbole_stchgat.settings.schema import (
    Count,
    Exponent,
    Layers,
    Mark,
    Needs,
    Size,
    UpTo100,
    UpTo1000,
    Weight,
)

_SPATIAL, _TEMPORAL, _CATEGORIES = map(Needs, ["use_spatial", "use_temporal", "use_categories"])


class STCHGATSettings(ModelSettings):
    causal: bool = False

    use_categories: Annotated[bool, _SPATIAL]
    shop_categories: Annotated[bool, _SPATIAL, _CATEGORIES] = False
    category_count: Annotated[UpTo1000, _SPATIAL, _CATEGORIES]
    category_top_items: Annotated[UpTo1000, _SPATIAL, _CATEGORIES]
    topic_sessions: Annotated[Count | None, _SPATIAL, _CATEGORIES]

    use_spatial: bool
    spatial_layers: Annotated[Layers, _SPATIAL]
    max_window: Annotated[UpTo100, _SPATIAL]

    use_temporal: bool
    temporal_layers: Annotated[Layers, _TEMPORAL]
    temporal_weight: Annotated[Weight, _TEMPORAL]
    neighbours: Annotated[UpTo100, _TEMPORAL]
    neighbour_vectors: Annotated[Literal["attention", "table"], _TEMPORAL]
    table_refreshes: Annotated[Count, _TEMPORAL, Needs("neighbour_vectors", "table")]

    gate_size: Size | None = None
    last_click_query: bool
    use_dwell: Annotated[bool, Mark.NEEDS_TIMES]

    use_adaptive_weight: bool
    gamma: Annotated[Exponent, Needs("use_adaptive_weight")]
    use_contrastive: Annotated[bool, _SPATIAL, _TEMPORAL]
    contrastive_weight: Annotated[Weight, _SPATIAL, _TEMPORAL, Needs("use_contrastive")]
