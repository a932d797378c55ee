"""The values that each setting may take."""

import math
from collections.abc import Callable
from numbers import Integral, Real
from typing import Any, NamedTuple

from recbole_stchgat.errors import UserError

_METRICS = ("hit", "mrr", "ndcg", "recall", "precision", "map")


class Rule(NamedTuple):
    holds: Callable[[Any], bool]
    wanted: str

    def or_none(self) -> "Rule":
        return Rule(lambda value: value is None or self.holds(value), f"{self.wanted}, or ~")


def _whole(low: int, high: int) -> Rule:
    return Rule(
        lambda value: (
            isinstance(value, Integral)
            and not isinstance(value, bool)
            and low <= int(value) <= high
        ),
        f"a whole number from {low} to {high:,}",
    )


def _number(holds: Callable[[float], bool], wanted: str) -> Rule:
    def check(value: Any) -> bool:
        is_number = isinstance(value, Real) and not isinstance(value, bool)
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
        "spatial_layers temporal_layers n_layers num_layers interests": _whole(1, 16),
        "max_window neighbours global_neighbours interest_size": _whole(1, 100),
        "hops": _whole(1, 2),
        "stopping_step warmup_steps successor_items": _whole(0, 10**9),
        "eras": _whole(0, 100),
        "rerank_candidates": _whole(2, 1000),
        "threads": _whole(1, 1024).or_none(),
        "seed": _whole(0, 2**32 - 1),
        "topic_sessions negatives rate_cut_epochs graph_sessions": _COUNT.or_none(),
        "co_training_rows": _COUNT.or_none(),
        "learning_rate session_gap_minutes": _POSITIVE,
        "cosine_scale item_learning_rate test_days": _POSITIVE.or_none(),
        "input_dropout dropout_prob hidden_dropout_prob attn_dropout_prob": _RATE,
        "hop_dropout global_dropout reversed_share intent_share mask_ratio": _RATE,
        "gamma negative_power": _number(lambda value: 0 <= value <= 20, "from 0 to 20"),
        "valid_share rerank_share": _SHARE,
        "click_decay session_decay_days neighbour_decay": _POSITIVE,
        "nearest_sessions": _whole(1, 100_000),
        "click_weights": _one_of("quadratic", "logarithmic"),
        "neighbour_vectors": _one_of("attention", "table"),
        "learner": _one_of("adam", "adamw", "sgd", "adagrad", "rmsprop"),
        "loss_type": _one_of("CE", "BPR", "NLL")._replace(wanted="CE, BPR or, for SINE alone, NLL"),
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
    int: _COUNT,
    float: _NOT_NEGATIVE,
    str: Rule(lambda value: isinstance(value, str), "text"),
    list: Rule(lambda value: isinstance(value, list), "a list such as [1, 2]"),
}


def divisor_of_size(config: Any, key: str) -> int:
    """The value of a setting that cuts an embedding into equal parts."""
    parts, size = config[key], config["embedding_size"]
    if size % parts:
        raise UserError(f"{key} is {parts}, and must divide embedding_size, {size}.")
    return int(parts)


def check_setting(key: str, value: Any, default: Any) -> Any:
    """Returns `value` if it is valid."""
    rule = _RULES.get(key) or _RULE_OF_TYPE.get(type(default))
    if rule is not None and not rule.holds(value):
        raise UserError(f"{key} must be {rule.wanted}, not {value!r}.")
    return value
