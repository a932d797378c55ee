"""STC-HGAT, a session-based next-click recommender, for RecBole."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from recbole_stchgat.api import ablate, compare, fit, prepare, run, serve, tune, update
    from recbole_stchgat.errors import UserError
    from recbole_stchgat.experiments.objective import objective_function
    from recbole_stchgat.models.config import Config
    from recbole_stchgat.models.stchgat.model import STCHGAT
    from recbole_stchgat.updating.recommender import Recommender

__version__ = "0.2.0"
__all__ = [
    "STCHGAT",
    "Config",
    "Recommender",
    "UserError",
    "ablate",
    "compare",
    "fit",
    "objective_function",
    "prepare",
    "run",
    "serve",
    "tune",
    "update",
]

# Imported on first use, so that `stchgat --help` does not wait for torch.
_HOMES = {
    "STCHGAT": "models.stchgat.model",
    "Config": "models.config",
    "Recommender": "updating.recommender",
    "UserError": "errors",
    "objective_function": "experiments.objective",
}


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES.get(name, 'api')}"), name)


def __dir__() -> list[str]:
    return __all__
