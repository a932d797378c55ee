"""Telling a model's failure that a user can mend from a fault in its code."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from recbole_stchgat.errors import UserError
from recbole_stchgat.experiments.report.markup import settings_text
from recbole_stchgat.models.defaults import unchecked_defaults


@contextmanager
def explaining_failures(config: Any, *refusals: type[Exception]) -> Iterator[None]:
    """Suspect are values that we cannot check, missing ones, and exceptions among `refusals`."""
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
