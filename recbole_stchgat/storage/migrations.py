"""Bringing a model that an earlier release saved up to today's format.

A new setting needs no step here: its schema's default says what older models get.
"""

from typing import Any

import numpy as np

Facts = dict[str, Any]
Arrays = dict[str, np.ndarray]


def migrate_model(facts: Facts, arrays: Arrays) -> tuple[Facts, Arrays]:
    for step in _STEPS[facts.pop("format") - 1 :]:
        facts, arrays = step(facts, arrays)
    return facts, arrays


def _from_format_1(facts: Facts, arrays: Arrays) -> tuple[Facts, Arrays]:
    return facts | {"log_options": {}, "columns": {}}, arrays


_STEPS = [_from_format_1]
