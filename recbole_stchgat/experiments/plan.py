"""A search that has been asked for and checked, but not begun."""

import logging
import math
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

from recbole_stchgat.errors import UserError, check_count
from recbole_stchgat.experiments.entries import Entry, check_same_rows
from recbole_stchgat.experiments.space import Dimension, default_space, read_space
from recbole_stchgat.training.spec import RunSpec

logger = logging.getLogger(__name__)
ALGORITHMS = ("bayes", "random", "exhaustive")
DEFAULT_TRIALS, _MAX_TRIALS = 20, 10_000


@dataclass(frozen=True)
class Plan:
    spec: RunSpec  # the fixed settings, and the stage at which the winner is run
    space: dict[str, Dimension]
    algorithm: str
    trials: int

    @classmethod
    def checked(
        cls,
        spec: RunSpec,
        params_file: Path | None,
        algorithm: str,
        max_evals: int | None,
        has_times: bool = True,
    ) -> Self:
        if algorithm not in ALGORITHMS:
            raise UserError(f"`algo` must be one of {', '.join(ALGORITHMS)}, not '{algorithm}'.")
        if max_evals is not None:
            check_count("max_evals", max_evals)
        if params_file is None:
            space = _default_space(spec, has_times)
        else:
            _check_space(spec, space := read_space(params_file), has_times)

        grids = {key: dimension.grid() for key, dimension in space.items()}
        size = math.prod(math.inf if grid is None else len(grid) for grid in grids.values())
        if algorithm == "exhaustive" and size == math.inf:
            key = next(key for key, grid in grids.items() if grid is None)
            raise UserError(f"An exhaustive search cannot cover {key}. Use choice or quniform.")
        trials = int(
            min(size, max_evals or (size if algorithm == "exhaustive" else DEFAULT_TRIALS))
        )
        if trials > _MAX_TRIALS:
            raise UserError(
                f"That is {trials:,} trials; the limit is {_MAX_TRIALS:,}. Set `max_evals`."
            )
        return cls(spec, space, algorithm, trials)


def _default_space(spec: RunSpec, has_times: bool) -> dict[str, Dimension]:
    """A setting that the user has fixed is not searched, nor is one that would have no effect."""
    settings = spec.settings
    usable = settings.values.keys() - settings.without_effect(has_times).keys()
    if not default_space(spec.model.name, usable):
        raise UserError(f"{spec.model.name} has nothing to tune.")
    if not (space := default_space(spec.model.name, usable - settings.changes().keys())):
        raise UserError("Every setting of the default space is fixed. Give a `params_file`.")
    return space


def _check_space(spec: RunSpec, space: dict[str, Dimension], has_times: bool) -> None:
    trials = {key: _trials(spec, key, dimension) for key, dimension in space.items()}
    # A switch that is itself searched gives its settings an effect in some trials.
    idle = [trial.settings.without_effect(has_times) for own in trials.values() for trial in own]
    for key in space:
        if key in ("seed", "valid_metric", "refit"):
            raise UserError(f"Validation cannot choose {key}. Remove its line.")
        if all(key in reasons for reasons in idle):
            raise UserError(f"{key} has no effect, since {idle[0][key]}. Remove its line.")
        if key in spec.settings.changes():
            logger.warning("%s is searched, so the value that you gave it is not used.", key)


def _trials(spec: RunSpec, key: str, dimension: Dimension) -> list[RunSpec]:
    """The runs at the ends of one dimension, which show that all its values are valid."""
    try:
        trials = [spec.with_settings(**{key: value}) for value in dimension.extremes()]
    except UserError as error:
        cure = "" if dimension.grid() else " For whole numbers, use quniform or choice."
        raise UserError(f"In the space, at '{key} {dimension.kind}': {error}{cure}") from error
    others = Entry("the others", spec.at_stage("valid"))
    check_same_rows([others, *(replace(others, label="a trial", spec=trial) for trial in trials)])
    return trials
