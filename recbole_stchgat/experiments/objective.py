"""The objective function, for a `HyperTuning` script of one's own."""

from collections.abc import Mapping, Sequence
from os import PathLike
from tempfile import TemporaryDirectory
from typing import Any

from recbole_stchgat.experiments.space import tidy
from recbole_stchgat.models.registry import model_name
from recbole_stchgat.training.request import DEFAULT_DATASET
from recbole_stchgat.training.run import run
from recbole_stchgat.training.settings import gather_settings, read_files


def objective_function(
    config_dict: Mapping[str, Any] | None = None,
    config_file_list: Sequence[str | PathLike[str]] | None = None,
) -> dict[str, Any]:
    """Train with these settings and report on validation, as RecBole's `HyperTuning` expects.

    `model` and `dataset` are among the settings, as in RecBole. `test_result` is always empty:
    score test once, for the winner, with `run`. Nothing is kept on disk.
    """
    settings = read_files(config_file_list or ())
    settings |= {key: tidy(value) for key, value in (config_dict or {}).items()}
    dataset = settings.pop("dataset", DEFAULT_DATASET)
    model = model_name(settings.pop("model", "STCHGAT"))
    with TemporaryDirectory() as scratch:
        result = run(dataset, model, config_dict=settings, output=scratch, stage="valid")
    metric = gather_settings(model, overrides=settings)["valid_metric"]
    return as_objective(model, result["valid"], metric)


def as_objective(model: str, valid: Mapping[str, float], metric: str) -> dict[str, Any]:
    """`valid` is empty for a run that failed."""
    return {
        "model": model,
        "best_valid_score": valid.get(metric.lower(), 0.0),
        "valid_score_bigger": True,
        "best_valid_result": dict(valid),
        "test_result": {},
    }
