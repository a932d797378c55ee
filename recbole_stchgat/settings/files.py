"""Settings files: those that users write, and the `settings.yaml` that a run leaves."""

from collections.abc import Sequence
from os import PathLike
from pathlib import Path
from typing import Any

import yaml

from recbole_stchgat.errors import UserError
from recbole_stchgat.settings.properties import parse_yaml
from recbole_stchgat.settings.settings import Settings

FORMAT, FORMAT_KEY = 2, "settings_format"
# Format 1 has no version line. It is known by keys that nobody writes by hand together.
_FORMAT_1_KEYS = {"model", "min_steps_per_epoch", "rerank_share", "LIST_SUFFIX", "require_pow"}

Files = Sequence[str | PathLike[str]] | str | PathLike[str]


def dump_settings(settings: Settings) -> bytes:
    header = {FORMAT_KEY: FORMAT, "model": settings.model.name}
    return yaml.safe_dump(header | dict(sorted(settings.values.items())), sort_keys=False).encode()


def read_files(files: Files) -> dict[str, Any]:
    """The merged settings. If one of the files is a run's own, `FORMAT_KEY` is among them."""
    return {key: value for file in as_paths(files) for key, value in _read_file(file).items()}


def as_paths(files: Files) -> list[Path]:
    return [Path(file) for file in ([files] if isinstance(files, str | PathLike) else files)]


def _read_file(path: Path) -> dict[str, Any]:
    try:
        with path.open("rb") as file:
            content = parse_yaml(file) or {}
    except (FileNotFoundError, IsADirectoryError, NotADirectoryError) as error:
        raise UserError(f"Cannot read the settings file {path}: {error.strerror}.") from error
    except yaml.YAMLError as error:
        cause = " ".join(str(error).split())
        raise UserError(f"The settings file {path} is not valid YAML: {cause}.") from error
    if not isinstance(content, dict):
        raise UserError(f"The settings file {path} must hold lines of the form key: value.")
    if content.get(FORMAT_KEY, FORMAT) not in range(1, FORMAT + 1):
        raise UserError(
            f"The settings file {path} is from a newer release. Upgrade recbole-stchgat."
        )
    return {FORMAT_KEY: 1} | content if content.keys() >= _FORMAT_1_KEYS else content
