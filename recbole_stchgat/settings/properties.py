"""Our default settings and RecBole's, and the YAML dialect in which all settings are written."""

import re
from copy import deepcopy
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any, BinaryIO

import yaml

_PACKAGE = Path(__file__).parents[1]
# The folder is inside the package in a wheel, and beside it in a checkout.
PROPERTIES = (_PACKAGE if (_PACKAGE / "properties").is_dir() else _PACKAGE.parent) / "properties"
PRESETS = ("paper",)


class _Loader(yaml.SafeLoader):
    """Reads `1e-3` as a number, as RecBole does; YAML 1.1 takes it for text."""


_Loader.add_implicit_resolver(
    "tag:yaml.org,2002:float", re.compile(r"^[-+]?\d+\.?\d*[eE][-+]?\d+$"), list("-+0123456789")
)


def parse_yaml(text: str | bytes | BinaryIO) -> Any:
    return yaml.load(text, _Loader)


def read_properties(*names: str) -> dict[str, Any]:
    """The merged settings of some of our YAML files."""
    return deepcopy(_merged(PROPERTIES, names))


def recbole_folder() -> Path:
    spec = find_spec("recbole")
    assert spec is not None and spec.origin is not None
    return Path(spec.origin).parent


def recbole_defaults(*names: str) -> dict[str, Any]:
    """The merged settings of some of RecBole's own YAML files."""
    return deepcopy(_merged(recbole_folder() / "properties", names))


@cache
def _merged(folder: Path, names: tuple[str, ...]) -> dict[str, Any]:
    files = (folder / f"{name}.yaml" for name in names)
    return {key: value for file in files for key, value in parse_yaml(file.read_bytes()).items()}
