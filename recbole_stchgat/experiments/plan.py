"""A search that has been asked for and checked, but not begun. Nothing here imports torch."""

import logging
import math
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from recbole_stchgat.errors import UserError
from recbole_stchgat.experiments.entries import Entry, check_same_rows
from recbole_stchgat.experiments.space import Dimension, default_space, read_space
from recbole_stchgat.training.request import Request

logger = logging.getLogger(__name__)
ALGORITHMS = ("bayes", "random", "exhaustive")
DEFAULT_TRIALS, _MAX_TRIALS = 20, 10_000


@dataclass(frozen=True)
class Plan:
    request: Request  # the fixed settings, and the stage at which the winner is run
    space: dict[str, Dimension]
    algorithm: str
    trials: int

    @classmethod
    def checked(
        cls, request: Request, params_file: Path | None, algorithm: str, max_evals: int | None
    ) -> Self:
        fixed = request.changes()
        if params_file is not None:
            space = read_space(params_file)
        elif request.model == "Pop":
            raise UserError("Pop has nothing to tune.")
        else:  # a setting that the user has fixed is not searched
            space = default_space(request.model, request.settings.keys() - fixed.keys())
        if not space:
            raise UserError("Every setting of the default space is fixed. Give a --params_file.")
        for key, dimension in space.items():
            if key in ("seed", "valid_metric"):
                raise UserError(f"Trials that differ in {key} cannot be compared. Remove its line.")
            if key in fixed:
                logger.warning("%s is searched, so the value that you gave it is not used.", key)
            _check_values(request, key, dimension)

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
                f"That is {trials:,} trials; the limit is {_MAX_TRIALS:,}. Set --max_evals."
            )
        return cls(request, space, algorithm, trials)


def _check_values(request: Request, key: str, dimension: Dimension) -> None:
    for value in dimension.extremes():
        try:
            trial = request.with_settings({key: value}).at_stage("valid")
        except UserError as error:
            cure = "" if dimension.grid() else " For whole numbers, use quniform or choice."
            raise UserError(f"In the space, at '{key} {dimension.kind}': {error}{cure}") from error
        check_same_rows([Entry("a trial", trial), Entry("the others", request)])
