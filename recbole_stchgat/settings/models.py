"""The settings that models have in common, and what the settings need to know of a model."""

from dataclasses import dataclass
from enum import Enum, auto
from typing import Annotated, Any, Self

from pydantic import Field

from recbole_stchgat.settings.schema import (
    Count,
    CountOrZero,
    Exponent,
    Needs,
    Positive,
    Rate,
    Schema,
    Size,
    UpTo1000,
    Weight,
)


class ModelSettings(Schema):
    """Each model's own schema extends this one."""

    embedding_size: Size
    MAX_ITEM_LIST_LENGTH: UpTo1000

    def check_divides(self, key: str, parts: int) -> Self:
        """For a validator, where a setting cuts an embedding into equal parts."""
        if self.embedding_size % parts:
            raise ValueError(
                f"{key} is {parts}, and must divide embedding_size, {self.embedding_size}."
            )
        return self


class RecipeSettings(Schema):
    """`properties/recipe.yaml` explains these. The defaults here leave the recipe off."""

    cosine_scale: Positive | None = None
    input_dropout: Rate = 0.0
    eras: Annotated[int, Field(ge=0, le=100)] = 0
    era_weight: Annotated[Weight, Needs("eras")] = 0.0
    successor_items: CountOrZero = 0
    successor_weight: Annotated[Weight, Needs("successor_items")] = 0.0
    negatives: Count | None = None
    early_negative_share: Annotated[float, Field(gt=0, le=1), Needs("negatives")] = 1.0
    negative_power: Annotated[Exponent, Needs("negatives")] = 0.0
    hard_negatives: Annotated[int, Field(ge=0, le=100), Needs("negatives")] = 0
    reversed_share: Rate = 0.0
    item_learning_rate: Positive | None = None


class Recipe(RecipeSettings):
    """The recipe as it applies to one network."""

    embedding_size: Size

    @classmethod
    def of_baseline(cls, config: Any, size: int) -> Self:
        """For a network that has the recipe only if the setting `recipe` is on."""
        chosen = RecipeSettings.read(config if config["recipe"] else {})
        return cls(embedding_size=size, **dict(chosen))


class RecipeSwitch(Schema):
    recipe: bool


class RecipeUse(Enum):
    NEVER = auto()
    ON_REQUEST = auto()
    ALWAYS = auto()


@dataclass(frozen=True, kw_only=True, eq=False)
class ModelOptions:
    """The settings that one model adds to those of a run."""

    name: str
    schema: type[Schema]
    defaults: dict[str, Any]
    recipe: RecipeUse = RecipeUse.NEVER
    with_recipe: dict[str, Any]  # its exceptions to recipe.yaml
    replaced_by_recipe: tuple[str, ...] = ()  # the settings of its own loss and scores
    learns: bool = True
    takes_any_setting: bool = False  # we cannot know what a user's own class reads

    @property
    def short_name(self) -> str:
        return short_name(self.name)


def short_name(name: str) -> str:
    """A model's name without the import path of a user's class.

    >>> short_name("lab/models.py:Mine"), short_name("STAMP")
    ('Mine', 'STAMP')
    """
    return name.replace(":", ".").rpartition(".")[2]
