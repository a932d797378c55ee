"""The settings of the recipe and of STC-HGAT, typed. Their files in `properties/` explain each."""

from dataclasses import dataclass, fields
from typing import Any, Literal, Self

from recbole_stchgat.settings.properties import read_properties
from recbole_stchgat.settings.rules import check_setting


@dataclass(frozen=True, kw_only=True)
class Recipe:
    """The values given here leave the recipe off."""

    embedding_size: int
    cosine_scale: float | None = None
    input_dropout: float = 0.0
    eras: int = 0
    era_weight: float = 0.0
    negatives: int | None = None
    negative_power: float = 0.0
    successor_items: int = 0
    successor_weight: float = 0.0
    reversed_share: float = 0.0

    @classmethod
    def of_baseline(cls, config: Any, size: int) -> Self:
        names = [field.name for field in fields(cls)] if config["recipe"] else []
        return cls(**{name: config[name] for name in names} | {"embedding_size": size})


@dataclass(frozen=True, kw_only=True)
class ModelSettings(Recipe):
    causal: bool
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
    gate_size: int | None
    last_click_query: bool
    use_dwell: bool
    use_adaptive_weight: bool
    gamma: float
    use_contrastive: bool
    contrastive_weight: float

    @classmethod
    def from_config(cls, config: Any) -> Self:
        """RecBole's own `Config` does not know our defaults, so absent keys take them here."""
        defaults = read_properties("recipe", "STCHGAT")
        names = [field.name for field in fields(cls)]
        given = {name: (config if name in config else defaults)[name] for name in names}
        return cls(**{name: check_setting(name, given[name], defaults[name]) for name in names})
