"""Telling a model's failure that a user can mend from a fault in its code."""

from collections.abc import Iterator
from contextlib import contextmanager

import torch

from recbole_stchgat.errors import UserError
from recbole_stchgat.models.config import RunConfig
from recbole_stchgat.settings.text import settings_text


@contextmanager
def explaining_failures(config: RunConfig, *refusals: type[Exception]) -> Iterator[None]:
    """Suspect are values that we cannot check, missing ones, and exceptions among `refusals`."""
    read_before = set(config.keys_read)
    try:
        yield
    except (UserError, torch.OutOfMemoryError):
        raise
    except Exception as error:
        # RecBole answers None for a key that it lacks, and the failure comes later.
        unset = sorted(k for k in config.keys_read - read_before - {"recipe"} if k not in config)
        changes = config.settings.changes()
        changed = {key: changes[key] for key in config.spec.opaque_settings if key in changes}
        if not (changed or unset or isinstance(error, refusals)):
            raise
        said = f"{type(error).__name__}: {error}".rstrip(" :.!")
        cure = f" Check {settings_text(changed)}." if changed else ""
        if unset:
            cure += f" It read settings that have no value: {', '.join(unset)}. Give them."
        raise UserError(f"{config['model']} refuses its settings ({said}).{cure}") from error
