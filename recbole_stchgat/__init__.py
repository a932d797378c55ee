"""STC-HGAT, a session-based next-click recommender, for RecBole."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from recbole_stchgat.errors import UserError
    from recbole_stchgat.experiments.objective import objective_function
    from recbole_stchgat.models.config import Config
    from recbole_stchgat.models.stchgat.model import STCHGAT
    from recbole_stchgat.serving.recommender import Recommender
    from recbole_stchgat.training.run import run

__version__ = "0.1.0"
__all__ = ["STCHGAT", "Config", "Recommender", "UserError", "objective_function", "run"]

# Imported on first use, so that `stchgat --help` does not wait for torch.
_HOMES = {
    "STCHGAT": "models.stchgat.model",
    "Config": "models.config",
    "Recommender": "serving.recommender",
    "UserError": "errors",
    "objective_function": "experiments.objective",
    "run": "training.run",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
