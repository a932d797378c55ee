"""RecBole's `Config`, made to work on NumPy 2 and to know STC-HGAT's defaults."""

import os
from collections.abc import Mapping
from typing import Any

import numpy as np
import recbole.config
import torch

from recbole_stchgat.models.registry import MODELS, model_class
from recbole_stchgat.settings.properties import read_properties


class Config(recbole.config.Config):
    """Takes the place of RecBole's `Config` in a script, and otherwise behaves as it does."""

    def compatibility_settings(self) -> None:
        # The two removed aliases that RecBole's metrics and tuning plot still use.
        vars(np).update(float=np.float64, str=np.str_)

    def _load_variable_config_dict(self, config_dict: Any) -> Any:
        return super()._load_variable_config_dict(dict(config_dict or {}))  # it edits its argument

    def _get_model_and_dataset(self, model: Any, dataset: str | None) -> Any:
        model = model or self.external_config_dict.get("model")
        is_named = isinstance(model, str) and model in MODELS
        return super()._get_model_and_dataset(model_class(model) if is_named else model, dataset)

    def _load_internal_config_dict(self, model: str, model_class: Any, dataset: str) -> None:
        super()._load_internal_config_dict(model, model_class, dataset)
        if model == "STCHGAT":
            # RecBole's own Trainer would switch to bfloat16 whether or not the hardware has it.
            plain = {"train_neg_sample_args": None, "enable_amp": False}
            self.internal_config_dict |= read_properties("recipe", model) | plain


class RunConfig(Config):
    """A `Config` of checked settings. It leaves `sys.argv`, `eval` and the environment alone."""

    def __init__(self, model: str, dataset: str, settings: Mapping[str, Any]) -> None:
        self.model_name = model  # RecBole's own `model` drops the path of a user's class
        self.unset: set[str] = set()
        fixed = {"train_neg_sample_args": None}  # the trainer draws a pairwise loss's negatives
        super().__init__(model_class(model), dataset, config_dict={**settings, **fixed})

    def __getitem__(self, key: str) -> Any:
        if key not in self.final_config_dict:
            self.unset.add(key)  # RecBole answers None, and the failure comes later
        return super().__getitem__(key)

    def _load_cmd_line(self) -> dict[str, Any]:
        return {}

    def _convert_config_dict(self, config_dict: dict[str, Any]) -> dict[str, Any]:
        return config_dict

    def _init_device(self) -> None:
        settings = self.final_config_dict
        device = torch.device("cpu")
        if settings["use_gpu"] and settings["gpu_id"] != "" and torch.cuda.is_available():
            device = torch.device("cuda", int(os.environ.get("LOCAL_RANK", settings["gpu_id"])))
        # `single_spec` keeps RecBole's CUDA-only multi-process code off; torchrun is used instead.
        settings.update(device=device, single_spec=True, local_rank=0)
