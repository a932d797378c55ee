"""The two kinds of `Config` that know our models."""

from typing import Any, cast

from recbole_stchgat.models.base import NextClickModel
from recbole_stchgat.models.hardware import choose_device
from recbole_stchgat.models.registry import MODEL_NAMES, find_model
from recbole_stchgat.models.spec import ModelSpec
from recbole_stchgat.settings.models import RecipeUse
from recbole_stchgat.settings.properties import read_properties
from recbole_stchgat.settings.recbole_config import CompatibleConfig, SettingsConfig
from recbole_stchgat.settings.settings import Settings


class Config(CompatibleConfig):
    """Takes the place of RecBole's `Config` in a script, and otherwise behaves as it does.

    It works on NumPy 2, finds this package's models by name, and knows their defaults.

    Example::

        config = Config(model="STCHGAT", dataset="ml-100k", config_dict={"epochs": 2})
    """

    def _get_model_and_dataset(self, model: Any, dataset: str | None) -> Any:
        model = model or self.external_config_dict.get("model")
        named = find_model(model).model_class if model in MODEL_NAMES else model
        return super()._get_model_and_dataset(named, dataset)

    def _load_internal_config_dict(self, model: str, model_class: Any, dataset: str) -> None:
        super()._load_internal_config_dict(model, model_class, dataset)
        if model in MODEL_NAMES and issubclass(model_class, NextClickModel):
            # RecBole's own Trainer would switch to bfloat16 whether or not the hardware has it.
            plain = {"train_neg_sample_args": None, "enable_amp": False}
            has_recipe = find_model(model).recipe is RecipeUse.ALWAYS
            defaults = read_properties(*["recipe"] * has_recipe, model)
            self.internal_config_dict |= (
                {"embedding_size": read_properties("run")["embedding_size"]} | defaults | plain
            )


class RunConfig(SettingsConfig):
    """What a run, or a saved model, is built from."""

    def __init__(self, settings: Settings, dataset: str) -> None:
        self.spec = cast(ModelSpec, settings.model)
        super().__init__(settings, self.spec.model_class, dataset, choose_device(settings.hardware))

    def unread_settings(self) -> list[str]:
        """Those meant for the model itself that it has not asked for so far."""
        known = {key for schema in self.settings.schemas for key in schema.model_fields}
        unknown = self.settings.values.keys() - known - {"recipe"}
        return sorted({*unknown, *self.spec.opaque_settings} - self.keys_read)
