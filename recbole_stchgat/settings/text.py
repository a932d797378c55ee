"""Settings as they are typed."""

from collections.abc import Mapping
from typing import Any

import yaml

from recbole_stchgat.settings.properties import parse_yaml


def parse_text(text: str) -> Any:
    """A value typed on the command line. Unlike in RecBole, it never goes to `eval`."""
    try:
        return None if text == "None" else parse_yaml(text)
    except yaml.YAMLError:
        return text


def setting_text(value: Any) -> str:
    """A setting's value as it is typed."""
    return "~" if value is None else str(value).lower() if isinstance(value, bool) else str(value)


def settings_text(settings: Mapping[str, Any]) -> str:
    return ", ".join(f"{key}={setting_text(value)}" for key, value in settings.items())
