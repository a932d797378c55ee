"""A cache of fitted topics, since they take seconds and follow from the data alone."""

import hashlib
from contextlib import suppress
from dataclasses import asdict
from importlib.metadata import version
from pathlib import Path

from safetensors import SafetensorError
from safetensors.numpy import load_file, save

from recbole_stchgat.data.categories import (
    LDA_OPTIONS,
    LDA_UPDATES,
    Categories,
    TopicSettings,
    fit_categories,
)
from recbole_stchgat.data.sessions import Sessions
from recbole_stchgat.errors import UserError
from recbole_stchgat.storage.files import write_bytes


def cached_categories(
    sessions: Sessions, item_count: int, settings: TopicSettings, folder: Path
) -> Categories:
    """`fit_categories`, kept in `folder` under a hash of everything that it depends on."""
    inputs = (
        sessions.fingerprint(),
        item_count,
        settings,
        LDA_OPTIONS,
        LDA_UPDATES,
        version("scikit-learn"),
    )
    path = folder / f"{hashlib.sha256(repr(inputs).encode()).hexdigest()[:24]}.safetensors"
    with suppress(OSError, SafetensorError):
        return Categories(**load_file(path))
    categories = fit_categories(sessions, item_count, settings)
    with suppress(UserError):  # a read-only data folder only costs the cache
        write_bytes(path, save(asdict(categories)))
    return categories
