"""The saved model: weights, vocabulary, past sessions and the head, with no pickle."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import nn

from recbole_stchgat.data.categories import Categories
from recbole_stchgat.data.dataset import SessionDataset
from recbole_stchgat.data.history import History
from recbole_stchgat.data.sessions import Sessions
from recbole_stchgat.errors import UserError, explaining_permissions
from recbole_stchgat.models.build import build_model
from recbole_stchgat.models.config import RunConfig
from recbole_stchgat.models.registry import model_name, short_name
from recbole_stchgat.models.user_models import is_import_path
from recbole_stchgat.ranking.history.ranker import Ranker
from recbole_stchgat.storage.archive import Archive
from recbole_stchgat.storage.files import atomic

_ARCHIVE = Archive("model", 1, "model", "Copy the whole folder again, or train again.")


def save_model(
    folder: Path,
    model: Any,
    train: SessionDataset,
    head: Ranker | None,
    settings: Mapping[str, Any],
) -> None:
    facts = {
        "model": train.config.model_name,
        "dataset": train.config["dataset"],
        "settings": dict(settings),
        "candidates": head and head.candidates,
        "training_sessions": len(train.sessions),
        "items": train.tokens,
    }
    arrays = train.history.source.to_arrays("history") | _weights(model, "network")
    if head is not None:
        arrays |= _weights(head, "head")
    if categories := getattr(model, "categories", None):
        arrays |= {f"categories.{name}": array for name, array in vars(categories).items()}
    with atomic(folder) as scratch:
        _ARCHIVE.write(scratch, facts, arrays)


@explaining_permissions()
def load_model(
    folder: Path, use_gpu: bool = False, own_class: str | type | None = None
) -> tuple[Any, SessionDataset, Ranker | None]:
    """`folder` is a run's output folder, or the `model` folder in it."""
    if not any(folder.glob("model.*")):
        if not (folder / "model").is_dir():
            raise UserError(
                f"{folder} holds no model. Give the output folder of a finished `stchgat train`, "
                "or one of the folders in an experiment's runs/."
            )
        folder /= "model"
    facts, arrays = _ARCHIVE.read(folder)
    settings = facts["settings"] | {"use_gpu": use_gpu, "gpu_id": "0"}
    config = RunConfig(_trusted_name(facts["model"], own_class), facts["dataset"], settings)
    tokens = facts["items"]
    history = History(Sessions.from_arrays(arrays, "history"), len(tokens))
    learned = history.sessions.between(0, facts["training_sessions"])
    dataset = SessionDataset(config, learned, tokens, history)
    if stored := _part(arrays, "categories"):
        dataset.fitted_categories = Categories(**stored)
    with torch.random.fork_rng(devices=[]):  # loading leaves the caller's random numbers alone
        model = _restore(build_model(config, dataset), _part(arrays, "network"))
        head = facts["candidates"] and _restore(Ranker(facts["candidates"]), _part(arrays, "head"))
    return model, dataset, head


def _trusted_name(stored: str, given: str | type | None) -> str:
    """A folder never chooses code to import. The class of a user's model comes from the caller."""
    if given is None and is_import_path(stored):
        raise UserError(
            f"This model was trained from your own class, {stored}, which is imported only if you "
            "name it. Give it as --model, or as `model` in Python."
        )
    name = model_name(given or stored)
    if short_name(name) != short_name(stored):
        raise UserError(f"This model was trained as {stored}, not as {name}.")
    return name


def _weights(module: nn.Module, prefix: str) -> dict[str, np.ndarray]:
    return {f"{prefix}.{name}": value.cpu().numpy() for name, value in module.state_dict().items()}


def _part(arrays: Mapping[str, np.ndarray], prefix: str) -> dict[str, Any]:
    start = f"{prefix}."
    return {name.removeprefix(start): arrays[name] for name in arrays if name.startswith(start)}


def _restore(module: Any, weights: Mapping[str, np.ndarray]) -> Any:
    module.load_state_dict({name: torch.from_numpy(array) for name, array in weights.items()})
    return module.eval()
