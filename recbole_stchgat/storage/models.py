"""The saved model: its settings, vocabulary, weights and past sessions, with no pickle."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self, TypeVar

import numpy as np
import torch
from torch import nn

from recbole_stchgat.data.categories import Categories
from recbole_stchgat.data.dataset import SessionDataset
from recbole_stchgat.data.history import History
from recbole_stchgat.data.sessions import Sessions
from recbole_stchgat.errors import UserError
from recbole_stchgat.models.build import build_model
from recbole_stchgat.models.config import RunConfig
from recbole_stchgat.models.registry import find_model
from recbole_stchgat.models.spec import ModelSpec
from recbole_stchgat.models.user_models import is_import_path
from recbole_stchgat.ranking.history.ranker import Ranker
from recbole_stchgat.ranking.scorer import Scorer
from recbole_stchgat.settings.models import short_name
from recbole_stchgat.settings.settings import Settings
from recbole_stchgat.storage.archive import Archive
from recbole_stchgat.storage.files import atomic
from recbole_stchgat.storage.migrations import migrate_model

MODEL = "model"  # the folder's name within a run's
_ARCHIVE = Archive("model", 2, "model", "Copy the whole folder again, or train again.")
Module = TypeVar("Module", bound=nn.Module)


@dataclass(frozen=True)
class SavedModel:
    """A trained model as plain values, which can be written to disk or sent to another process."""

    facts: dict[str, Any]
    arrays: dict[str, np.ndarray]

    @classmethod
    def of(cls, scorer: Scorer, log_options: Mapping[str, Any]) -> Self:
        """`log_options` say how the user's logs are read, where that differs from the default."""
        dataset, ranker = scorer.dataset, scorer.ranker
        facts = {
            "model": scorer.settings.model.name,
            "dataset": dataset.config["dataset"],
            "settings": scorer.settings.values,
            "log_options": dict(log_options),
            "columns": dataset.sessions.column_types,
            "candidates": ranker and ranker.candidates,
            "training_sessions": len(dataset.sessions),
            "items": dataset.tokens,
        }
        arrays = dataset.history.with_rough_times().source.to_arrays("history")
        arrays |= _weights(scorer.model, "network")
        if ranker is not None:
            arrays |= _weights(ranker, "head")
        if dataset.fitted_categories is not None:
            arrays |= {f"categories.{k}": v for k, v in vars(dataset.fitted_categories).items()}
        return cls(facts, arrays)

    @classmethod
    def read(cls, folder: Path) -> Self:
        """`folder` is a run's output folder, or the model's folder in it."""
        if not holds_model(folder):
            if not (folder / MODEL).is_dir():
                raise UserError(
                    f"{folder} holds no model. Give a folder that save wrote, the output folder "
                    "of a finished run, or one of the folders in an experiment's runs/."
                )
            folder /= MODEL
        return cls(*migrate_model(*_ARCHIVE.read(folder)))

    def write(self, folder: Path) -> None:
        with atomic(folder) as scratch:
            _ARCHIVE.write(scratch, self.facts, self.arrays)

    def spec(self, own_class: str | type | None) -> ModelSpec:
        """A folder never chooses code to import. The class of a user's model is the caller's."""
        stored = self.facts["model"]
        if own_class is None and is_import_path(stored):
            raise UserError(
                f"This model was trained from your own class, {stored}, which is imported only "
                "if you name it. Give it as `model`."
            )
        spec = find_model(own_class or stored)
        if spec.short_name != short_name(stored):
            raise UserError(f"This model was trained as {stored}, not as {spec.name}.")
        return spec

    def scorer(self, spec: ModelSpec, use_gpu: bool = False) -> Scorer:
        facts, tokens = self.facts, self.facts["items"]
        settings = Settings(spec, facts["settings"] | {"use_gpu": use_gpu, "gpu_id": "0"})
        config = RunConfig(settings, facts["dataset"])
        history = History(Sessions.from_arrays(self.arrays, "history"), len(tokens))
        learned = history.sessions.between(0, facts["training_sessions"])
        dataset = SessionDataset(config, learned.with_columns(facts["columns"]), tokens, history)
        if categories := self._part("categories"):
            dataset.fitted_categories = Categories(**categories)
        with torch.random.fork_rng(devices=[]):  # the caller's random numbers are left alone
            model = self._restore(build_model(config, dataset), "network")
            ranker = facts["candidates"] and self._restore(Ranker(facts["candidates"]), "head")
        return Scorer(model, dataset, ranker)

    def _part(self, prefix: str) -> dict[str, Any]:
        start = f"{prefix}."
        return {k.removeprefix(start): v for k, v in self.arrays.items() if k.startswith(start)}

    def _restore(self, module: Module, prefix: str) -> Module:
        try:
            module.load_state_dict({k: torch.tensor(v) for k, v in self._part(prefix).items()})
        except RuntimeError as error:
            raise UserError(
                f"The saved weights do not fit {self.facts['model']} as it is now. Use the code "
                f"that it was trained with, or train again. {' '.join(str(error).split())}"
            ) from error
        return module.eval()


def holds_model(folder: Path) -> bool:
    return any((folder / f"model.{ending}").exists() for ending in ("json", "safetensors"))


def _weights(module: nn.Module, prefix: str) -> dict[str, np.ndarray]:
    return {f"{prefix}.{name}": value.cpu().numpy() for name, value in module.state_dict().items()}
