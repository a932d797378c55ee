"""Making the untrained model that a configuration describes."""

import io
from contextlib import nullcontext, redirect_stdout

from recbole_stchgat.data.dataset import SessionDataset
from recbole_stchgat.models.config import RunConfig
from recbole_stchgat.models.contract import SessionModel, StockModel
from recbole_stchgat.models.failures import explaining_failures
from recbole_stchgat.models.with_recipe import WithRecipe


def build_model(config: RunConfig, dataset: SessionDataset) -> SessionModel:
    build = config.model_class
    if not issubclass(build, SessionModel):
        build = StockModel if config.settings.recipe is None else WithRecipe
    # A few of RecBole's models print as they are built, and standard output is for results.
    quiet = redirect_stdout(io.StringIO()) if config.spec.opaque_settings else nullcontext()
    with quiet, explaining_failures(config, ValueError):
        model: SessionModel = build(config, dataset)
    return model.to(config["device"])
