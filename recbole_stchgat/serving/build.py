"""Making the untrained model that a configuration describes."""

from typing import Any

from recbole_stchgat.baselines.recipe import WithRecipe
from recbole_stchgat.data.dataset import SessionDataset
from recbole_stchgat.errors import UserError
from recbole_stchgat.model.base import NextClickModel


def build_model(config: Any, dataset: SessionDataset) -> Any:
    needs_wrapping = config["recipe"] and not issubclass(config.model_class, NextClickModel)
    config.unset.clear()
    try:
        model = (WithRecipe if needs_wrapping else config.model_class)(config, dataset)
    except UserError:
        raise
    except (ValueError, TypeError, NotImplementedError) as error:  # models check their own settings
        unset = ", ".join(sorted(config.unset - {"recipe"}))
        cure = f" It read settings that have no value: {unset}. Give them." if unset else ""
        raise UserError(
            f"{config['model']} refuses its settings: {str(error).rstrip('.')}.{cure}"
        ) from error
    return model.to(config["device"])
