"""Gathering a run's settings, and refusing bad ones before any work. Nothing here imports torch."""

import math
from collections.abc import Callable, Mapping, Sequence
from os import PathLike, fspath
from pathlib import Path
from typing import Any, NamedTuple

import yaml

from recbole_stchgat.catalogue import model_defaults
from recbole_stchgat.defaults import parse_yaml, read_properties, recbole_defaults
from recbole_stchgat.errors import UserError, did_you_mean

PRESETS = ("paper",)
_METRICS = ("hit", "mrr", "ndcg", "recall", "precision", "map")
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


class Rule(NamedTuple):
    holds: Callable[[Any], bool]
    wanted: str

    def or_none(self) -> "Rule":
        return Rule(lambda value: value is None or self.holds(value), f"{self.wanted}, or ~")


def _whole(low: int, high: int) -> Rule:
    return Rule(
        lambda value: type(value) is int and low <= value <= high,
        f"a whole number from {low} to {high:,}",
    )


def _number(holds: Callable[[float], bool], wanted: str) -> Rule:
    def check(value: Any) -> bool:
        is_number = isinstance(value, int | float) and not isinstance(value, bool)
        return is_number and math.isfinite(value) and holds(value)

    return Rule(check, wanted)


def _one_of(*choices: str) -> Rule:
    return Rule(lambda value: value in choices, f"one of {', '.join(choices)}")


def _list_of(rule: Rule) -> Rule:
    return Rule(
        lambda value: isinstance(value, list) and bool(value) and all(map(rule.holds, value)),
        f"a list, each entry {rule.wanted}",
    )


_POSITIVE = _number(lambda value: value > 0, "a number above 0")
_NOT_NEGATIVE = _number(lambda value: value >= 0, "a number, 0 or more")
_RATE = _number(lambda value: 0 <= value < 1, "a number from 0 to below 1")
_SHARE = _number(lambda value: 0 < value <= 0.4, "a number above 0 and at most 0.4")
_COUNT = _whole(1, 10**9)
_RULES = {
    key: rule
    for keys, rule in {
        "epochs eval_step train_batch_size eval_batch_size min_steps_per_epoch": _COUNT,
        "min_item_clicks table_refreshes": _COUNT,
        "embedding_size hidden_size": _whole(1, 4096),
        "MAX_ITEM_LIST_LENGTH category_count category_top_items": _whole(1, 1000),
        "spatial_layers temporal_layers n_layers num_layers": _whole(1, 16),
        "max_window neighbours": _whole(1, 100),
        "eras": _whole(0, 100),
        "rerank_candidates": _whole(2, 1000),
        "threads": _whole(1, 1024).or_none(),
        "seed": _whole(0, 2**32 - 1),
        "topic_sessions negatives": _COUNT.or_none(),
        "learning_rate session_gap_minutes": _POSITIVE,
        "cosine_scale item_learning_rate test_days": _POSITIVE.or_none(),
        "input_dropout dropout_prob hidden_dropout_prob attn_dropout_prob": _RATE,
        "gamma negative_power": _number(lambda value: 0 <= value <= 20, "from 0 to 20"),
        "valid_share rerank_share": _SHARE,
        "neighbour_vectors": _one_of("attention", "table"),
        "learner": _one_of("adam", "adamw", "sgd", "adagrad", "rmsprop"),
        "loss_type": _one_of("CE", "BPR", "NLL"),
        "topk": _list_of(_whole(1, 1000)),
        "metrics": _list_of(
            Rule(lambda name: str(name).lower() in _METRICS, f"one of {', '.join(_METRICS)}")
        ),
        "gpu_id": Rule(lambda value: str(value).isdigit() or value == "", "the number of one GPU"),
        "clip_grad_norm": Rule(
            lambda value: isinstance(value, dict) and _POSITIVE.holds(value.get("max_norm")),
            "a mapping such as {max_norm: 5}",
        ).or_none(),
    }.items()
    for key in keys.split()
}
# Any other setting must be of its default's kind.
_RULE_OF_TYPE = {
    bool: Rule(lambda value: isinstance(value, bool), "true or false"),
    int: _whole(0, 10**9),
    float: _NOT_NEGATIVE,
    str: Rule(lambda value: isinstance(value, str), "text"),
    list: Rule(lambda value: isinstance(value, list), "a list such as [1, 2]"),
}


def gather_settings(
    model: str,
    preset: str | None = None,
    files: Sequence[str | PathLike[str]] = (),
    overrides: Mapping[str, Any] | None = None,
) -> dict[str, Any]:
    """The model's defaults, under the preset, under the files, under the overrides."""
    stock = recbole_defaults("overall", "dataset/sample")
    defaults = {key: stock[key] for key in _HONOURED} | model_defaults(model)
    given = _read_preset(preset, model)
    for file in files:
        given |= _read_file(Path(file))
    given |= overrides or {}

    settings = dict(defaults)
    for key, value in given.items():
        if key in defaults:
            settings[key] = _checked(key, value, defaults[key])
        elif key in stock and key not in _HARMLESS and value != stock[key]:
            raise UserError(
                f"RecBole's setting '{key}' has no effect here: a run has its own split, ranking "
                "and output folder. Remove it; docs/training.md lists what can be set."
            )
        elif key not in stock:
            raise UserError(f"{model} has no setting '{key}'.{did_you_mean(str(key), defaults)}")

    measured = [f"{metric}@{k}".lower() for metric in settings["metrics"] for k in settings["topk"]]
    if settings["valid_metric"].lower() not in measured:
        raise UserError(
            f"valid_metric is {settings['valid_metric']}, which `metrics` and `topk` do not "
            f"measure. Set it to one of {', '.join(measured)}."
        )
    return settings


def _checked(key: str, value: Any, default: Any) -> Any:
    if isinstance(value, PathLike):
        value = fspath(value)
    if isinstance(value, str) and not isinstance(default, str):
        value = _parse_text(value)
    if hasattr(value, "tolist"):  # a NumPy value
        value = value.tolist()
    if isinstance(default, list) and not isinstance(value, list):
        value = list(value) if isinstance(value, tuple) else [value]
    rule = _RULES.get(key) or _RULE_OF_TYPE.get(type(default))
    if rule is not None and not rule.holds(value):
        raise UserError(f"{key} must be {rule.wanted}, not {value!r}.")
    return value


def _parse_text(text: str) -> Any:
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
        content = parse_yaml(path.read_bytes())
    except OSError as error:
        raise UserError(f"Cannot read the settings file {path}: {error.strerror}.") from error
    except yaml.YAMLError as error:
        raise UserError(f"The settings file {path} is not valid YAML: {error}") from error
    if not isinstance(content, dict | None):
        raise UserError(f"The settings file {path} must hold lines of the form `key: value`.")
    return content or {}
