"""Finding a user's own model class by its import path."""

import inspect
import pkgutil
import sys
from pathlib import Path
from typing import Any

from recbole_stchgat.errors import UserError
from recbole_stchgat.models.spec import importing_models
from recbole_stchgat.settings.models import ModelSettings


class UserModelSettings(ModelSettings):
    loss_type: str  # RecBole asks for it, to know whether the model wants negatives


def is_import_path(name: str) -> bool:
    return "." in name or ":" in name


def check_model_class(name: str, model: Any) -> None:
    from recbole.model.abstract_recommender import SequentialRecommender

    if not (inspect.isclass(model) and SequentialRecommender in model.__mro__):
        raise UserError(f"{name} must be a subclass of RecBole's SequentialRecommender.")
    if (
        inspect.getattr_static(model, "full_sort_predict")
        is SequentialRecommender.full_sort_predict
    ):
        raise UserError(f"{name} needs a method full_sort_predict, to rank the whole catalogue.")


def import_model(name: str) -> Any:
    """`name` is `module.Class`, `module:Class` or `file.py:Class`."""
    if name.endswith(".py"):
        raise UserError(f"Name the class in that file too, as in {name}:MyModel.")
    file, is_file, member = name.rpartition(".py:")
    folder = str(Path(file if is_file else "x").resolve().parent)
    if folder not in sys.path:
        sys.path.append(folder)  # last, so that nothing in it hides an installed module
    try:
        with importing_models():
            model = pkgutil.resolve_name(f"{Path(file).name}:{member}" if is_file else name)
    except Exception as error:  # importing runs the user's module, which may raise anything
        raise UserError(
            f"Cannot import the model {name}: {type(error).__name__}: {error}. "
            "Give it as module.Class or file.py:Class."
        ) from error
    found = Path(sys.modules[Path(file).name].__file__ or "") if is_file else None
    if found and found.resolve() != Path(f"{file}.py").resolve():
        raise UserError(f"{file}.py has the name of another module, {found}. Rename it.")
    return model


def has_plain_forward(model: Any) -> bool:
    """Whether `forward` takes a prefix as RecBole's own sequential models usually do."""
    return list(inspect.signature(model.forward).parameters)[1:] == ["item_seq", "item_seq_len"]
