"""All the settings of one run, checked."""

from collections.abc import Mapping
from typing import Any, Self

from recbole_stchgat.errors import Problems
from recbole_stchgat.settings.models import ModelOptions, RecipeSettings, RecipeSwitch, RecipeUse
from recbole_stchgat.settings.properties import read_properties, recbole_defaults
from recbole_stchgat.settings.run import (
    DataSettings,
    EvaluationSettings,
    HardwareSettings,
    ProtocolSettings,
    RankingSettings,
    RecBoleSettings,
    TrainingSettings,
)
from recbole_stchgat.settings.schema import Mark, Needs, Schema
from recbole_stchgat.settings.text import setting_text

RUN_SCHEMAS: tuple[type[Schema], ...] = (
    DataSettings,
    RecBoleSettings,
    HardwareSettings,
    ProtocolSettings,
    TrainingSettings,
    EvaluationSettings,
    RankingSettings,
)


class Settings:
    """Each owner reads its own part, as in `settings.training.epochs`.

    `values` has them all under their flat keys, as users write them and as they are stored.
    """

    def __init__(self, model: ModelOptions, values: Mapping[str, Any]) -> None:
        self.model, self.values = model, dict(values)
        self.schemas = schemas_of(model, has_recipe(model, values))
        parts, problems = dict[Any, Any](), Problems()
        for schema in self.schemas:
            with problems.noted():
                parts[schema] = schema.read(values)
        problems.raise_all()
        self.data: DataSettings = parts[DataSettings]
        self.hardware: HardwareSettings = parts[HardwareSettings]
        self.protocol: ProtocolSettings = parts[ProtocolSettings]
        self.training: TrainingSettings = parts[TrainingSettings]
        self.evaluation: EvaluationSettings = parts[EvaluationSettings]
        self.ranking: RankingSettings = parts[RankingSettings]
        self.recipe: RecipeSettings | None = parts.get(RecipeSettings)
        for part in parts.values():  # a saved model may be older than one of the settings
            self.values = part.model_dump(exclude=set(self.values)) | self.values

    def __eq__(self, other: object) -> bool:
        is_same_model = isinstance(other, Settings) and other.model.name == self.model.name
        return is_same_model and self.values == vars(other)["values"]

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.model, self.values)

    def replace(self, **changes: Any) -> Self:
        return type(self)(self.model, self.values | changes)

    def marked(self, wanted: Mark) -> dict[str, Any]:
        marks = (pair for schema in self.schemas for pair in schema.marks())
        return {key: self.values[key] for key, mark in marks if mark is wanted}

    def essential(self) -> dict[str, Any]:
        """Those on which a run's result depends."""
        incidental = self.marked(Mark.INCIDENTAL)
        return {key: value for key, value in self.values.items() if key not in incidental}

    def changes(self) -> dict[str, Any]:
        """The essential settings that are not the model's defaults."""
        defaults = default_values(self.model, self.recipe is not None) | {"recipe": False}
        return {k: v for k, v in self.essential().items() if k not in defaults or v != defaults[k]}

    def without_effect(self, has_times: bool = True) -> dict[str, str]:
        """The settings whose value makes no difference to this run's result, each with why."""
        idle = dict.fromkeys(self.marked(Mark.INCIDENTAL), "it does not change a run's result")
        if not has_times:
            idle |= dict.fromkeys(self.marked(Mark.NEEDS_TIMES), "the data has no click times")
        if not self.model.learns:
            weights = [*TrainingSettings.model_fields, "embedding_size"]
            idle |= dict.fromkeys(weights, f"{self.model.name} has no weights to train")
        if self.recipe is not None:
            replaced = self.model.replaced_by_recipe
            idle |= dict.fromkeys(replaced, "the recipe replaces the model's loss and scores")
        for key, mark in (pair for schema in self.schemas for pair in schema.marks()):
            if isinstance(mark, Needs) and not mark.is_met_by(self.values[mark.switch]):
                idle[key] = f"{mark.switch} is {setting_text(self.values[mark.switch])}"
        return idle


def has_recipe(model: ModelOptions, values: Mapping[str, Any]) -> bool:
    if model.recipe is RecipeUse.ON_REQUEST:
        return RecipeSwitch.read({"recipe": False, **values}).recipe
    return model.recipe is RecipeUse.ALWAYS


def schemas_of(model: ModelOptions, recipe: bool) -> list[type[Schema]]:
    return [*RUN_SCHEMAS, *[RecipeSettings] * recipe, model.schema]


def default_values(model: ModelOptions, recipe: bool) -> dict[str, Any]:
    """Every setting that a run of this model has: RecBole's value, unless we have our own."""
    values = recbole_defaults("overall", "dataset/sample") | read_properties("run") | model.defaults
    if recipe:
        values |= read_properties("recipe") | model.with_recipe
    keys = (key for schema in schemas_of(model, recipe) for key in schema.model_fields)
    switch = {"recipe": recipe} if model.recipe is RecipeUse.ON_REQUEST else {}
    return {key: values[key] for key in keys if key in values} | switch
