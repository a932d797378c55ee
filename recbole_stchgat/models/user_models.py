"""Finding a user's own model class by its import path."""

import hashlib
import inspect
import pkgutil
import sys
from pathlib import Path
from typing import Any

from recbole_stchgat.errors import UserError

# Classes that were handed over in Python. One from a notebook or a function has no path to import.
_GIVEN: dict[str, type] = {}


def is_import_path(name: str) -> bool:
    return "." in name or ":" in name


def remember(model: type) -> str:
    name = f"{model.__module__}.{model.__name__}"
    _GIVEN[name] = model
    return name


def import_model(name: str) -> Any:
    """`name` is `module.Class`, `module:Class` or `file.py:Class`."""
    from recbole.model.abstract_recommender import SequentialRecommender

    model: Any = _GIVEN.get(name) or _resolve(name)
    if not (isinstance(model, type) and issubclass(model, SequentialRecommender)):
        raise UserError(f"{name} must be a subclass of RecBole's SequentialRecommender.")
    if (
        inspect.getattr_static(model, "full_sort_predict")
        is SequentialRecommender.full_sort_predict
    ):
        raise UserError(f"{name} needs a method `full_sort_predict`, to rank the whole catalogue.")
    return model


def _resolve(name: str) -> Any:
    if name.endswith(".py"):
        raise UserError(f"Name the class in that file too, as in {name}:MyModel.")
    file, is_file, member = name.rpartition(".py:")
    folder = str(Path(file if is_file else "x").resolve().parent)
    if folder not in sys.path:
        sys.path.append(folder)  # last, so that nothing in it hides an installed module
    try:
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


def source_digest(model: type) -> str:
    """Changes when a file that defines the class, or one of its parents, is edited."""
    digest = hashlib.sha256()
    for parent in model.__mro__:
        file = getattr(sys.modules.get(parent.__module__), "__file__", None)
        if file and not parent.__module__.startswith(("torch.", "recbole.", "recbole_stchgat.")):
            digest.update(Path(file).read_bytes())
    return digest.hexdigest()
