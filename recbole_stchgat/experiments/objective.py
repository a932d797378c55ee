"""The objective function, for a `HyperTuning` script of one's own."""

from collections.abc import Mapping, Sequence
from os import PathLike
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from recbole_stchgat.experiments.space import tidy
from recbole_stchgat.models.registry import DEFAULT_MODEL
from recbole_stchgat.settings.files import read_files
from recbole_stchgat.storage.dataset_names import DEFAULT_DATASET
from recbole_stchgat.training.run import execute_run
from recbole_stchgat.training.spec import RunSpec, training_settings


def objective_function(
    config_dict: Mapping[str, Any] | None = None,
    config_file_list: Sequence[str | PathLike[str]] | None = None,
) -> dict[str, Any]:
    """Train with these settings and report on validation, as RecBole's `HyperTuning` expects.

    `model` and `dataset` are among the settings, as in RecBole. `test_result` is always empty:
    score test once, for the winner, with `run`. Nothing is kept on disk.

    Args:
        config_dict: the trial's settings.
        config_file_list: YAML files of the fixed settings.

    Raises:
        UserError: if a setting is refused.

    Example::

        HyperTuning(objective_function, params_file="space.hyper", algo="random").run()
    """
    given = read_files(config_file_list or ())
    given |= {key: tidy(value) for key, value in (config_dict or {}).items()}
    dataset = given.pop("dataset", DEFAULT_DATASET)
    settings = training_settings(given.pop("model", DEFAULT_MODEL), None, (), given)
    with TemporaryDirectory() as scratch:
        result = execute_run(RunSpec.checked(dataset, settings, "valid"), Path(scratch), False)
    return as_objective(settings.model.name, result["valid"], settings.evaluation.valid_metric)


def as_objective(model: str, valid: Mapping[str, float], metric: str) -> dict[str, Any]:
    """`valid` is empty for a run that failed."""
    return {
        "model": model,
        "best_valid_score": valid.get(metric, 0.0),
        "valid_score_bigger": True,
        "best_valid_result": dict(valid),
        "test_result": {},
    }
