"""Making the untrained model that a configuration describes."""

import io
from contextlib import nullcontext, redirect_stdout
from typing import Any

from recbole_stchgat.data.dataset import SessionDataset
from recbole_stchgat.models.base import NextClickModel
from recbole_stchgat.models.failures import explaining_failures
from recbole_stchgat.models.registry import BUNDLED
from recbole_stchgat.models.with_recipe import WithRecipe


def build_model(config: Any, dataset: SessionDataset) -> Any:
    needs_wrapping = config["recipe"] and not issubclass(config.model_class, NextClickModel)
    # A few of RecBole's models print as they are built, and standard output is for results.
    quiet = redirect_stdout(io.StringIO()) if config.model_name in BUNDLED else nullcontext()
    with quiet, explaining_failures(config, ValueError):
        model = (WithRecipe if needs_wrapping else config.model_class)(config, dataset)
    return model.to(config["device"])
