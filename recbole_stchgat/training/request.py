"""A run that has been asked for and checked, but not begun. Nothing here imports torch."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any, Self

from recbole_stchgat.catalogue import model_name
from recbole_stchgat.data.names import MOVIELENS, dataset_name
from recbole_stchgat.errors import UserError
from recbole_stchgat.training.output import refuse_finished
from recbole_stchgat.training.settings import gather_settings

DEFAULT_DATASET = MOVIELENS
STAGES = ("valid", "test", "deploy")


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
        model: str,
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
        if folder is not None and not overwrite:
            refuse_finished(folder)
        return cls(dataset, model, settings, folder, stage, overwrite)
