"""The YAML files of `properties/`, and the YAML dialect in which all settings are written."""

import re
from pathlib import Path
from typing import Any

import yaml

_PACKAGE = Path(__file__).parent
# The folder is inside the package in a wheel, and beside it in a checkout.
PROPERTIES = (_PACKAGE if (_PACKAGE / "properties").is_dir() else _PACKAGE.parent) / "properties"


class _Loader(yaml.SafeLoader):
    """Reads `1e-3` as a number, as RecBole does; YAML 1.1 takes it for text."""


_Loader.add_implicit_resolver(
    "tag:yaml.org,2002:float", re.compile(r"^[-+]?\d+\.?\d*[eE][-+]?\d+$"), list("-+0123456789")
)


def parse_yaml(text: str | bytes) -> Any:
    return yaml.load(text, _Loader)


def read_properties(name: str) -> dict[str, Any]:
    return dict(parse_yaml((PROPERTIES / f"{name}.yaml").read_bytes()))
