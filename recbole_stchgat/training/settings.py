"""Gathering a run's settings, and refusing bad ones before any work. Nothing here imports torch."""

from collections.abc import Mapping, Sequence
from os import PathLike, fspath
from pathlib import Path
from typing import Any

import yaml

from recbole_stchgat.errors import UserError, did_you_mean
from recbole_stchgat.models.defaults import model_defaults
from recbole_stchgat.models.registry import MODELS, TAKE_RECIPE, model_name, short_name
from recbole_stchgat.settings.properties import parse_yaml, read_properties, recbole_defaults
from recbole_stchgat.settings.rules import check_setting

PRESETS = ("paper",)
# RecBole's settings that take effect in a run. Of the others, the next ones do no harm in a
# configuration file written for RecBole. The rest would be silently ignored, so they are refused.
_HONOURED = (
    "gpu_id use_gpu reproducibility show_progress shuffle learner learning_rate eval_step "
    "clip_grad_norm weight_decay loss_decimal_place require_pow enable_amp transform "
    "USER_ID_FIELD ITEM_ID_FIELD TIME_FIELD NEG_PREFIX LIST_SUFFIX ITEM_LIST_LENGTH_FIELD"
).split()
_HARMLESS = (
    "load_col unload_col unused_col field_separator seq_separator RATING_FIELD LABEL_FIELD "
    "POSITION_FIELD worker state train_neg_sample_args"
).split()


def gather_settings(
    model: str,
    preset: str | None = None,
    files: Sequence[str | PathLike[str]] = (),
    overrides: Mapping[str, Any] | None = None,
) -> dict[str, Any]:
    """The model's defaults, under the preset, under the files, under the overrides."""
    given = _read_preset(preset, model) | read_files(files) | dict(overrides or {})
    if short_name(model_name(str(meant := given.pop("model", model)))) != short_name(model):
        raise UserError(f"These settings are for {meant}. Add --model {meant}.")

    stock, defaults = recbole_defaults("overall", "dataset/sample"), run_defaults(model, given)
    settings = dict(defaults)
    for name, value in given.items():
        if (key := own_name(name, defaults)) in defaults:
            settings[key] = _checked(key, value, defaults[key])
        elif key in stock and key not in _HARMLESS and value != stock[key]:
            raise UserError(
                f"RecBole's setting '{key}' has no effect here: a run has its own split, ranking "
                "and output folder. Remove it; docs/training.md lists what can be set."
            )
        elif key == "dataset":
            raise UserError(f"The data set is not a setting. Give it as --dataset {value}.")
        elif key not in stock:
            _refuse_unknown(model, str(key), defaults)
            settings[key] = _checked(key, value, None)

    if settings["epochs"] % min(settings["eval_step"], settings["epochs"]):
        raise UserError("eval_step must divide epochs, or the last epoch is never validated.")
    measured = [f"{metric}@{k}".lower() for metric in settings["metrics"] for k in settings["topk"]]
    if settings["valid_metric"].lower() not in measured:
        raise UserError(
            f"valid_metric is {settings['valid_metric']}, which `metrics` and `topk` do not "
            f"measure. Set it to one of {', '.join(measured)}."
        )
    return settings


def run_defaults(model: str, given: Mapping[str, Any]) -> dict[str, Any]:
    """Every setting that a run of this model has. `given` may switch the recipe on."""
    stock = recbole_defaults("overall", "dataset/sample")
    recipe = _checked("recipe", given.get("recipe", False), False)
    return {key: stock[key] for key in _HONOURED} | model_defaults(model, recipe)


def own_name(key: str, defaults: Mapping[str, Any]) -> str:
    """RecBole's transformers call their embedding size `hidden_size`."""
    return "hidden_size" if key == "embedding_size" and key not in defaults else key


def read_files(files: Sequence[str | PathLike[str]]) -> dict[str, Any]:
    return {key: value for file in files for key, value in _read_file(Path(file)).items()}


def _refuse_unknown(model: str, key: str, defaults: Mapping[str, Any]) -> None:
    """We cannot know what a user's own class reads, so for one only a near miss is refused."""
    if key == "recipe" and model == "STCHGAT":
        raise UserError("STCHGAT has the recipe by default; --preset paper is the model without.")
    if key == "recipe":
        raise UserError(
            f"{model} cannot take the recipe, which is for {', '.join(TAKE_RECIPE)} and classes "
            "with forward(item_seq, item_seq_len). Leave it out."
        )
    if key in read_properties("recipe") and (model in TAKE_RECIPE or key == "item_learning_rate"):
        raise UserError(f"'{key}' is a setting of the recipe. Add --recipe=true, or leave it out.")
    nearest = did_you_mean(key, defaults, cutoff=0.5 if model in MODELS else 0.9)
    if model in MODELS or nearest:
        raise UserError(f"{model} has no setting '{key}'.{nearest}")


def _checked(key: str, value: Any, default: Any) -> Any:
    if isinstance(value, PathLike):
        value = fspath(value)
    if isinstance(value, str) and not isinstance(default, str):
        value = parse_text(value)
    if hasattr(value, "tolist"):  # a NumPy value
        value = value.tolist()
    if isinstance(default, list) and not isinstance(value, list):
        value = list(value) if isinstance(value, tuple) else [value]
    return check_setting(key, value, default)


def parse_text(text: str) -> Any:
    """A value typed on the command line. Unlike in RecBole, it never goes to `eval`."""
    try:
        return None if text == "None" else parse_yaml(text)
    except yaml.YAMLError:
        return text


def _read_preset(preset: str | None, model: str) -> dict[str, Any]:
    if preset is None:
        return {}
    if preset not in PRESETS:
        raise UserError(f"There is no preset '{preset}'. Choose from {', '.join(PRESETS)}.")
    if model != "STCHGAT":
        raise UserError(f"The preset '{preset}' is for STCHGAT. Leave it out for {model}.")
    return read_properties(preset)


def _read_file(path: Path) -> dict[str, Any]:
    try:
        with path.open("rb") as file:
            content = parse_yaml(file)
    except OSError as error:
        raise UserError(f"Cannot read the settings file {path}: {error.strerror}.") from error
    except yaml.YAMLError as error:
        cause = " ".join(str(error).split())
        raise UserError(f"The settings file {path} is not valid YAML: {cause}.") from error
    if not isinstance(content, dict | None):
        raise UserError(f"The settings file {path} must hold lines of the form `key: value`.")
    return content or {}
