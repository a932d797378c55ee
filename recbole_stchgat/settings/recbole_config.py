"""The adapter to RecBole's `Config`, which is what RecBole's classes and every model are given."""

from typing import Any

import numpy as np
import recbole.config

from recbole_stchgat.settings.settings import Settings


class CompatibleConfig(recbole.config.Config):
    """RecBole's `Config`, made to work on NumPy 2."""

    def compatibility_settings(self) -> None:
        # The two removed aliases that RecBole's metrics and tuning plot still use.
        vars(np).update(float=np.float64, str=np.str_)

    def _load_variable_config_dict(self, config_dict: Any) -> Any:
        return super()._load_variable_config_dict(dict(config_dict or {}))  # it edits its argument


class SettingsConfig(CompatibleConfig):
    """Checked settings as a `Config`. It leaves `sys.argv`, `eval` and the environment alone."""

    def __init__(self, settings: Settings, model_class: type, dataset: str, device: Any) -> None:
        self.keys_read: set[str] = set()
        self.settings = settings
        fixed = {
            "train_neg_sample_args": None,  # the trainer draws a pairwise loss's negatives
            "device": device,
            "single_spec": True,  # keeps RecBole's CUDA-only multi-process code off
            "local_rank": 0,
        }
        super().__init__(model_class, dataset, config_dict=settings.values | fixed)

    def __getitem__(self, key: str) -> Any:
        self.keys_read.add(key)
        return super().__getitem__(key)

    def __getattr__(self, key: str) -> Any:
        value = super().__getattr__(key)
        self.keys_read.add(key)
        return value

    def _load_cmd_line(self) -> dict[str, Any]:
        return {}

    def _convert_config_dict(self, config_dict: dict[str, Any]) -> dict[str, Any]:
        return config_dict

    def _init_device(self) -> None:
        pass
