"""Merging a run's settings from their sources, and refusing bad ones before any work."""

from collections.abc import Mapping
from os import PathLike, fspath
from typing import Any

from recbole_stchgat.errors import Problems, UserError, did_you_mean
from recbole_stchgat.settings.files import FORMAT_KEY, Files, read_files
from recbole_stchgat.settings.models import ModelOptions, RecipeSettings, RecipeUse, short_name
from recbole_stchgat.settings.properties import PRESETS, read_properties, recbole_defaults
from recbole_stchgat.settings.settings import Settings, default_values, has_recipe, schemas_of
from recbole_stchgat.settings.text import parse_text

# These settings of RecBole's do no harm in a file that was written for it. Any other that no
# schema has would be silently ignored, so it is refused.
_HARMLESS = (
    "load_col unload_col unused_col field_separator seq_separator RATING_FIELD LABEL_FIELD "
    "POSITION_FIELD worker state train_neg_sample_args alias_of_item_id"
).split()


def gather_settings(
    model: ModelOptions,
    preset: str | None = None,
    files: Files = (),
    overrides: Mapping[str, Any] | None = None,
) -> Settings:
    """The model's defaults, under the preset, under the files, under the overrides."""
    given = _read_preset(preset, model) | read_files(files) | dict(overrides or {})
    meant = str(given.pop("model", model.name))
    if _plain(short_name(meant)) != _plain(model.short_name):
        raise UserError(f"These settings are for {meant}. Add `model={meant!r}`.")
    stored_format = given.pop(FORMAT_KEY, None)

    defaults = defaults_given(model, given)
    values = defaults | (_of_older_runs(model, defaults) if stored_format else {})
    stock = recbole_defaults("overall", "dataset/sample")
    problems, idle = Problems(), []
    for name, value in given.items():
        key = own_name(str(name), defaults)
        with problems.noted():
            if key in defaults or (key not in stock and _is_users_own(model, key, value, defaults)):
                values[key] = _as_typed(value, "" if key == "catalogue" else defaults.get(key))
            elif key not in _HARMLESS and value != stock[key]:
                idle.append(f"'{key}'")
    if idle:
        problems.append(
            f"RecBole's {', '.join(idle)} would have no effect here: a run has its own split, "
            "ranking and output folder. Leave that out; docs/training.md lists what can be set."
        )

    # Only the default batch shrinks on small data. Format 1 lists the default as if it were given.
    is_default = stored_format == 1 and values["train_batch_size"] == defaults["train_batch_size"]
    if "train_batch_size" in given and not is_default:
        values["min_steps_per_epoch"] = 1
    if "epochs" in given:
        values["max_fit_prefixes"] = None
    with problems.noted():
        settings = Settings(model, values)
    problems.raise_all()
    return settings


def defaults_given(model: ModelOptions, given: Mapping[str, Any]) -> dict[str, Any]:
    """The model's defaults, with the recipe if `given` switches it on."""
    switch = {"recipe": _as_typed(given.get("recipe", False), False)}
    return default_values(model, has_recipe(model, switch))


def own_name(key: str, defaults: Mapping[str, Any]) -> str:
    """RecBole's transformers call their embedding size `hidden_size`."""
    return "hidden_size" if key == "embedding_size" and key not in defaults else key


def _plain(name: str) -> str:
    return name.lower().replace("-", "")


def _of_older_runs(model: ModelOptions, defaults: Mapping[str, Any]) -> dict[str, Any]:
    """A run's own file lists all that it had. What it lacks did not exist, and stays off."""
    return {
        key: field.default
        for schema in schemas_of(model, has_recipe(model, defaults))
        for key, field in schema.model_fields.items()
        if not field.is_required()
    }


def _is_users_own(model: ModelOptions, key: str, value: Any, defaults: Mapping[str, Any]) -> bool:
    """True for a key that only a user's class could know. Any other unknown key is refused."""
    if key == "dataset":
        raise UserError(f"The data set is not a setting. Give it as `dataset={value!r}`.")
    if key == "recipe" and model.recipe is RecipeUse.ALWAYS:
        raise UserError(f"{model.name} has the recipe by default; `preset='paper'` is without it.")
    if key == "recipe":
        raise UserError(
            f"{model.name} cannot take the recipe, which needs a network that scores by one "
            "vector per prefix; docs/baselines.md lists them. Leave it out."
        )
    if model.takes_any_setting and not did_you_mean(key, defaults, cutoff=0.9):
        return True
    if key in RecipeSettings.model_fields and model.recipe is RecipeUse.ON_REQUEST:
        raise UserError(f"'{key}' is a setting of the recipe. Add `recipe=True`, or leave it out.")
    raise UserError(f"{model.name} has no setting '{key}'.{did_you_mean(key, defaults)}")


def _as_typed(value: Any, default: Any) -> Any:
    """A plain value from what a command line, NumPy or pathlib gave."""
    if isinstance(value, PathLike):
        value = fspath(value)
    if isinstance(value, str) and not isinstance(default, str):
        value = parse_text(value)
    if hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(default, list) and not isinstance(value, list):
        value = list(value) if isinstance(value, tuple) else [value]
    return value


def _read_preset(preset: str | None, model: ModelOptions) -> dict[str, Any]:
    if preset is None:
        return {}
    if preset not in PRESETS:
        raise UserError(f"There is no preset '{preset}'. Choose from {', '.join(PRESETS)}.")
    values = read_properties(preset)
    if values["model"] != model.name:
        raise UserError(
            f"The preset '{preset}' is for {values['model']}. Leave it out for {model.name}."
        )
    return values
