"""RecBole's `HyperTuning`, made to be seeded, to repeat no point and to survive a failure."""

import contextlib
import io
import itertools
import math
from collections.abc import Callable, Mapping
from typing import Any

import hyperopt
import numpy as np
from recbole.trainer import HyperTuning

from recbole_stchgat.experiments.space import Dimension, tidy

Objective = Callable[[dict[str, Any], Any], dict[str, Any]]
_RANDOM_START = 5  # points before the Bayesian search relies on its model; hyperopt's 20 is many
_MAX_REPEATS = 2000


class Search(HyperTuning):
    """The objective has RecBole's form. It gives a `best_valid_score` of 0 for a failed point."""

    def __init__(
        self,
        objective: Objective,
        space: Mapping[str, Dimension],
        algorithm: str,
        max_evals: int,
        seed: int,
    ) -> None:
        expressions = {key: _expression(key, dimension) for key, dimension in space.items()}
        super().__init__(objective, expressions, algo=self._suggest, max_evals=max_evals)
        self.dimensions, self.algorithm, self.seed = space, algorithm, seed
        self.outcomes: dict[str, dict[str, Any]] = {}
        self.repeats = 0

    def run(self) -> None:
        if self.algorithm == "exhaustive":  # RecBole's own does not work on hyperopt 0.3
            grids = (dimension.grid() or [] for dimension in self.dimensions.values())
            for values in itertools.islice(itertools.product(*grids), self.max_evals):
                self.trial(dict(zip(self.dimensions, values, strict=True)))
            return
        hyperopt.fmin(
            self.trial,
            self.space,
            self.algo,
            max_evals=math.inf,
            rstate=np.random.default_rng(self.seed),
            early_stop_fn=lambda *_: (self._is_done(), []),
            verbose=False,
        )

    def trial(self, params: Mapping[str, Any]) -> dict[str, Any]:
        point = {key: tidy(params[key]) for key in self.dimensions}
        name = self.params2str(point)
        self.repeats = self.repeats + 1 if name in self.outcomes else 0
        if not self.repeats:
            with contextlib.redirect_stdout(io.StringIO()):  # RecBole's running commentary
                self.outcomes[name] = super().trial(point)
        # A repeat is no new evidence, so the Bayesian search must not count it.
        return {"status": hyperopt.STATUS_FAIL} if self.repeats else dict(self.outcomes[name])

    def _suggest(self, *arguments: Any) -> Any:
        """The Bayesian search would offer its favourite for ever, so chance follows a repeat."""
        if self.algorithm == "random" or self.repeats or len(self.outcomes) < _RANDOM_START:
            return hyperopt.rand.suggest(*arguments)
        return hyperopt.tpe.suggest(*arguments, n_startup_jobs=0, verbose=False)

    def _is_done(self) -> bool:
        return len(self.outcomes) >= self.max_evals or self.repeats >= _MAX_REPEATS


def _expression(key: str, dimension: Dimension) -> Any:
    if dimension.kind == "choice":
        return hyperopt.hp.choice(key, list(dimension.values))
    return getattr(hyperopt.hp, dimension.kind)(key, *dimension.values)
