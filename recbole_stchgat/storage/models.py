"""The saved model: its settings, vocabulary, weights and counts, with no pickle."""

import hashlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self, TypeVar

import numpy as np
import torch
from torch import nn

from recbole_stchgat.data.attributes import Attributes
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
from recbole_stchgat.ranking.format1.head import Head
from recbole_stchgat.ranking.format1.pipeline import Format1Pipeline
from recbole_stchgat.ranking.index import ClickIndex
from recbole_stchgat.ranking.pipeline import Pipeline
from recbole_stchgat.ranking.ranker import Ranker
from recbole_stchgat.ranking.rules import RULES, Rule
from recbole_stchgat.ranking.scorer import Scorer
from recbole_stchgat.settings.models import short_name
from recbole_stchgat.settings.settings import Settings
from recbole_stchgat.storage.archive import Archive
from recbole_stchgat.storage.files import atomic, refuse_unwritable
from recbole_stchgat.storage.locks import locked
from recbole_stchgat.storage.migrations import migrate_model

MODEL = "model"  # the folder's name within a run's
_ARCHIVE = Archive("model", 2, "model", "Copy the whole folder again, or train again.")
_FILES = ("model.json", "model.safetensors")
Module = TypeVar("Module", bound=nn.Module)


@dataclass(frozen=True)
class TrainedModel:
    """All that is needed to recommend."""

    pipeline: Pipeline
    tokens: list[str]  # the network's items, and then those that only the index knows
    rule: str | None  # the baseline that validation found best
    log_options: Mapping[str, Any]  # how the user's logs are read
    # After an update: the time of the latest click that it took or, from a server's event log, the
    # position of the last entry.
    updated_until: float | None = None
    events_until: int = 0

    @property
    def latest_click(self) -> float:
        """The time up to which it has taken its logs, or NaN if they had no times."""
        ends = self.pipeline.scorer.dataset.history.ends
        return self.updated_until or (np.nan if ends is None else float(ends[-1]))


@dataclass(frozen=True)
class SavedModel:
    """A trained model as plain values, which can be written to disk or sent to another process."""

    facts: dict[str, Any]
    arrays: dict[str, np.ndarray]

    @classmethod
    def of(cls, trained: TrainedModel) -> Self:
        pipeline, scorer = trained.pipeline, trained.pipeline.scorer
        dataset, ranker, history = scorer.dataset, pipeline.ranker, scorer.dataset.history
        parts = {
            "network": _weights(scorer.model),
            "popularity": {"scores": scorer.popularity.cpu().numpy()},
        }
        ranking: dict[str, Any] = {"kind": "rule" if isinstance(ranker, Rule) else "network"}
        if isinstance(ranker, Ranker):
            ranking, parts["ranker"] = ranker.to_stored()
            ranking["kind"] = "ranker"
        if pipeline.index is not None:  # before the tokens, which `observe` adds to first
            parts["index"] = pipeline.index.to_arrays()
            ranking["attributes"], parts["attributes"] = (
                pipeline.index.snapshot.attributes.to_stored()
            )
        if dataset.fitted_categories is not None:
            parts["categories"] = vars(dataset.fitted_categories)
        past = history.with_rough_times().source
        if isinstance(pipeline, Format1Pipeline):
            ranking = {"kind": "format 1", "candidates": pipeline.head and pipeline.head.candidates}
            past = history.source  # its recommendations depend on the exact times
            parts["head"] = _weights(pipeline.head) if pipeline.head else {}
        elif not scorer.model.reads_sessions:
            past = _counts_only(past, len(dataset.sessions))
        facts = {
            "model": scorer.settings.model.name,
            "dataset": dataset.config["dataset"],
            "settings": scorer.settings.values,
            "log_options": dict(trained.log_options),
            "columns": dataset.sessions.column_types,
            "ranking": ranking,
            "rule": trained.rule,
            "training_sessions": len(dataset.sessions),
            "network_items": dataset.item_num,
            "items": list(trained.tokens),
            "updated": [trained.updated_until, trained.events_until],
        }
        arrays = {f"{part}.{name}": parts[part][name] for part in parts for name in parts[part]}
        return cls(facts, arrays | past.to_arrays("history"))

    @classmethod
    def read(cls, folder: Path) -> Self:
        if not model_folder(folder).is_dir():
            raise UserError(
                f"{folder} holds no model. Give a folder that save wrote, the output folder "
                "of a finished run, or one of the folders in an experiment's runs/."
            )
        return cls(*migrate_model(*_ARCHIVE.read(model_folder(folder))))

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

    def restore(self, spec: ModelSpec, use_gpu: bool = False) -> TrainedModel:
        facts = self.facts
        with torch.random.fork_rng(devices=[]):  # the caller's random numbers are left alone
            pipeline = self._pipeline(self._scorer(spec, use_gpu))
        tokens, updated = list(facts["items"]), facts.get("updated", ())
        return TrainedModel(pipeline, tokens, facts["rule"], facts["log_options"], *updated)

    def _scorer(self, spec: ModelSpec, use_gpu: bool) -> Scorer:
        facts, tokens = self.facts, self.facts["items"][: self.facts["network_items"]]
        settings = Settings(spec, facts["settings"] | {"use_gpu": use_gpu, "gpu_id": "0"})
        config = RunConfig(settings, facts["dataset"])
        history = History(Sessions.from_arrays(self.arrays, "history"), len(tokens))
        learned = history.sessions.between(0, facts["training_sessions"])
        dataset = SessionDataset(config, learned.with_columns(facts["columns"]), tokens, history)
        if categories := self._part("categories"):
            dataset.fitted_categories = Categories(**categories)
        model = self._restore(build_model(config, dataset), "network")
        return Scorer(model, dataset, self.arrays.get("popularity.scores"))

    def _pipeline(self, scorer: Scorer) -> Pipeline:
        ranking, arrays = self.facts["ranking"], self._part("index")
        ranker: Ranker | Rule | None = None
        match ranking["kind"]:
            case "format 1":
                head = ranking["candidates"] and self._restore(Head(ranking["candidates"]), "head")
                return Format1Pipeline(scorer, head)
            case "ranker":
                ranker = Ranker.from_stored(ranking, self._part("ranker"))
            case "rule":
                ranker = RULES[self.facts["rule"]]
        if not arrays:
            return Pipeline(scorer)
        index, attributes = ClickIndex.from_arrays(arrays), self._part("attributes")
        index.change_attributes(lambda _: Attributes.from_stored(ranking["attributes"], attributes))
        return Pipeline(scorer, index, ranker)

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


def save_model(model: SavedModel, folder: Path, overwrite: bool) -> None:
    """Into `folder`'s own folder for the model, as a run does, so that its other files are safe."""
    with replacing_model(folder, overwrite, "folder") as target:
        model.write(target)


@contextmanager
def replacing_model(folder: Path, overwrite: bool, argument: str) -> Iterator[Path]:
    """Lock the place for a model in `folder`, which the user gave as `argument`."""
    target = model_folder(folder)
    refuse_unwritable(target, argument)
    with locked(target.resolve().parent, argument):
        others = {path.name for path in target.glob("[!.]*")} - set(_FILES)
        if others or target.is_file():
            raise UserError(
                f"{target} holds other files than a model. Choose another `{argument}`."
            )
        if holds_model(target) and not overwrite:
            raise UserError(
                f"{folder} already holds a model. Choose another `{argument}`, or add "
                "`overwrite=True`."
            )
        yield target.resolve()


def model_folder(folder: Path) -> Path:
    """`folder` is a run's output folder, or the model's folder in it."""
    return folder if holds_model(folder) else folder / MODEL


def model_files(folder: Path) -> list[Path]:
    return [model_folder(folder) / name for name in _FILES]


def model_digest(folder: Path) -> str | None:
    """Tells one saved model from another. None if `folder` holds none."""
    manifest = model_files(folder)[0]
    return hashlib.sha256(manifest.read_bytes()).hexdigest() if manifest.is_file() else None


def holds_model(folder: Path) -> bool:
    return any((folder / name).exists() for name in _FILES)


def _weights(module: nn.Module) -> dict[str, np.ndarray]:
    return {name: value.cpu().numpy() for name, value in module.state_dict().items()}


def _counts_only(past: Sessions, learned: int) -> Sessions:
    """With the items sorted, nobody's clicks are left. Those of the first `learned` sessions stay
    among themselves, so each item keeps its count in training."""
    parts = np.split(past.items, [past.offsets[learned]])
    return replace(past, clicks=replace(past.clicks, values=np.hstack(list(map(np.sort, parts)))))
