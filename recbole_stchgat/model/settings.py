"""The model's settings, typed. `properties/STCHGAT.yaml` explains each."""

from dataclasses import dataclass, fields
from typing import Any, Literal, Self

from recbole_stchgat.defaults import read_properties
from recbole_stchgat.rules import check_setting


@dataclass(frozen=True)
class ModelSettings:
    embedding_size: int
    cosine_scale: float | None
    input_dropout: float
    use_categories: bool
    category_count: int
    category_top_items: int
    topic_sessions: int | None
    use_spatial: bool
    spatial_layers: int
    max_window: int
    use_temporal: bool
    temporal_layers: int
    temporal_weight: float
    neighbours: int
    neighbour_vectors: Literal["attention", "table"]
    table_refreshes: int
    last_click_query: bool
    use_dwell: bool
    eras: int
    era_weight: float
    use_adaptive_weight: bool
    gamma: float
    use_contrastive: bool
    contrastive_weight: float
    negatives: int | None
    negative_power: float

    @classmethod
    def from_config(cls, config: Any) -> Self:
        """RecBole's own `Config` does not know our defaults, so absent keys take them here."""
        defaults = read_properties("STCHGAT")
        names = [field.name for field in fields(cls)]
        given = {name: (config if name in config else defaults)[name] for name in names}
        return cls(**{name: check_setting(name, given[name], defaults[name]) for name in names})
