"""A run that has been asked for and checked, but not begun. Nothing here imports torch."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path
from typing import Any, Self

from recbole_stchgat import __version__
from recbole_stchgat.errors import UserError
from recbole_stchgat.models.registry import MODELS, model_class, model_name
from recbole_stchgat.models.user_models import source_digest
from recbole_stchgat.storage.dataset_names import MOVIELENS, dataset_name
from recbole_stchgat.storage.files import refuse_unwritable
from recbole_stchgat.training.output import refuse_finished
from recbole_stchgat.training.settings import gather_settings, run_defaults

DEFAULT_DATASET = MOVIELENS
STAGES = ("valid", "test", "deploy")
# These change how a run is carried out, and not what it is.
INCIDENTAL = ("show_progress", "threads", "data_path", "use_gpu", "gpu_id", "eval_batch_size")


@dataclass(frozen=True)
class Request:
    dataset: str
    model: str
    settings: dict[str, Any]
    output: Path | None
    stage: str
    overwrite: bool

    @classmethod
    def checked(
        cls,
        dataset: str,
        model: str | type,
        preset: str | None,
        files: Sequence[str | PathLike[str]],
        overrides: Mapping[str, Any] | None,
        output: str | PathLike[str] | None,
        stage: str,
        overwrite: bool,
    ) -> Self:
        if stage not in STAGES:
            raise UserError(f"There is no stage '{stage}'. Choose from {', '.join(STAGES)}.")
        model = model_name(model)
        files = [files] if isinstance(files, str | PathLike) else files
        settings = gather_settings(model, preset, files, overrides)
        dataset = dataset_name(dataset, Path(settings["data_path"]))
        folder = None if output is None else Path(output)
        if folder is not None:
            refuse_unwritable(folder, "--output")
            if not overwrite:
                refuse_finished(folder)
        return cls(dataset, model, settings, folder, stage, overwrite)

    def with_settings(self, changes: Mapping[str, Any]) -> Self:
        """The same request with further settings, which are checked too."""
        incidental = {key: self.settings[key] for key in INCIDENTAL}
        given = incidental | self.changes() | dict(changes)
        return replace(self, settings=gather_settings(self.model, overrides=given))

    def at_stage(self, stage: str) -> Self:
        return replace(self, stage=stage)

    def changes(self) -> dict[str, Any]:
        """The settings that are not the model's defaults, apart from the incidental ones."""
        defaults = run_defaults(self.model, self.settings) | {"recipe": False}
        return {
            key: value
            for key, value in self.settings.items()
            if key not in INCIDENTAL and (key not in defaults or value != defaults[key])
        }

    def identity(self, data: str) -> dict[str, Any]:
        """All that must be the same for one run to stand for another. `data` is a fingerprint."""
        essential = {key: value for key, value in self.settings.items() if key not in INCIDENTAL}
        facts = {"model": self.model, "dataset": self.dataset, "stage": self.stage, "data": data}
        if self.model not in MODELS:
            facts["source code"] = source_digest(model_class(self.model))
        return dict(json.loads(json.dumps(essential | facts | {"version": __version__})))
