"""A run that has been asked for and checked, but not begun."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self, cast

from recbole_stchgat import __version__
from recbole_stchgat.errors import UserError
from recbole_stchgat.models.registry import find_model
from recbole_stchgat.models.spec import ModelSpec
from recbole_stchgat.settings.files import Files
from recbole_stchgat.settings.gather import gather_settings
from recbole_stchgat.settings.schema import Mark
from recbole_stchgat.settings.settings import Settings
from recbole_stchgat.storage.dataset_names import dataset_name

STAGES = ("valid", "test", "deploy")


def training_settings(
    model: str | type | ModelSpec, preset: str | None, files: Files, given: Mapping[str, Any] | None
) -> Settings:
    spec = model if isinstance(model, ModelSpec) else find_model(model)
    if spec.refusal:
        raise UserError(spec.refusal)
    return gather_settings(spec, preset, files, given)


@dataclass(frozen=True)
class RunSpec:
    dataset: str
    settings: Settings
    stage: str

    @classmethod
    def checked(cls, dataset: str, settings: Settings, stage: str) -> Self:
        if stage not in STAGES:
            raise UserError(f"There is no stage '{stage}'. Choose from {', '.join(STAGES)}.")
        data = settings.data
        return cls(
            dataset_name(dataset, Path(data.data_path), data.benchmark_filename), settings, stage
        )

    @property
    def model(self) -> ModelSpec:
        return cast(ModelSpec, self.settings.model)

    def with_settings(self, **changes: Any) -> Self:
        """The same run with further settings, which are taken as a user's are."""
        given = self.settings.marked(Mark.INCIDENTAL) | self.settings.changes() | changes
        return replace(self, settings=gather_settings(self.model, overrides=given))

    def at_stage(self, stage: str) -> Self:
        return replace(self, stage=stage)

    def identity(self, data: str) -> dict[str, Any]:
        """All that must be the same for one run to stand for another. `data` is a fingerprint."""
        facts = {"model": self.model.name, "dataset": self.dataset, "stage": self.stage}
        facts |= {"data": data, "source code": self.model.digest, "version": __version__}
        return dict(json.loads(json.dumps(self.settings.essential() | facts)))
