"""Making the untrained model that a configuration describes."""

import io
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, redirect_stdout
from typing import Any

from recbole_stchgat.baselines.recipe import WithRecipe
from recbole_stchgat.catalogue import is_bundled, unchecked_defaults
from recbole_stchgat.data.dataset import SessionDataset
from recbole_stchgat.errors import UserError
from recbole_stchgat.markup import settings_text
from recbole_stchgat.model.base import NextClickModel


def build_model(config: Any, dataset: SessionDataset) -> Any:
    needs_wrapping = config["recipe"] and not issubclass(config.model_class, NextClickModel)
    # A few of RecBole's models print as they are built, and standard output is for results.
    quiet = redirect_stdout(io.StringIO()) if is_bundled(config.model_name) else nullcontext()
    with quiet, blaming_settings(config, ValueError):
        model = (WithRecipe if needs_wrapping else config.model_class)(config, dataset)
    return model.to(config["device"])


@contextmanager
def blaming_settings(config: Any, *refusals: type[Exception]) -> Iterator[None]:
    """A model's failure is the user's to mend if it may come from settings that we cannot check."""
    config.unset.clear()
    try:
        yield
    except UserError:
        raise
    except Exception as error:
        unset, defaults = sorted(config.unset - {"recipe"}), unchecked_defaults(config.model_name)
        changed = {key: config[key] for key in defaults if config[key] != defaults[key]}
        if not (changed or unset or isinstance(error, refusals)):
            raise
        said = f"{type(error).__name__}: {error}".rstrip(" :.!")
        cure = f" Check {settings_text(changed)}." if changed else ""
        if unset:
            cure += f" It read settings that have no value: {', '.join(unset)}. Give them."
        raise UserError(f"{config['model']} refuses its settings ({said}).{cure}") from error
