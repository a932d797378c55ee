"""All that is known of a model before it is built."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from importlib import import_module
from typing import Any

from recbole_stchgat.settings.models import ModelOptions


@dataclass(frozen=True, kw_only=True, eq=False)
class ModelSpec(ModelOptions):
    source: str | type  # the class, or the module that has it under the model's name
    given_class: type | None = None  # one that was handed over in Python may have no import path
    caveats: tuple[str, str] = ("", "")  # on data without click times, and with them
    works_in_bfloat16: bool = True
    refusal: str = ""  # why it cannot be trained in this environment
    digest: str = ""  # of the source code of a user's class
    opaque_settings: tuple[str, ...] = ()  # only the class itself can judge their values

    @property
    def is_users_own(self) -> bool:
        return self.takes_any_setting

    @property
    def model_class(self) -> Any:
        return self.source if isinstance(self.source, type) else load_class(self.source, self.name)

    def caveat(self, has_times: bool = True) -> str:
        """What must follow the model's name wherever its figures are shown."""
        return self.caveats[has_times] and f" ({self.caveats[has_times]})"

    def label(self, has_times: bool = True) -> str:
        return self.name + self.caveat(has_times)

    def __reduce__(self) -> tuple[Any, ...]:
        """Another process looks it up again, since some schemas are made on the fly."""
        from recbole_stchgat.models.registry import find_model

        return find_model, (self.given_class or self.name,)


def load_class(module: str, name: str) -> Any:
    # Not RecBole's `get_model`: it misses our models, and in 1.2.0 imports an undeclared package.
    with importing_models():
        return getattr(import_module(module), name)


@contextmanager
def importing_models() -> Iterator[None]:
    """Importing RecBole's models turns on torch's anomaly detection, which would slow every step,
    and warns of the backslashes in their docstrings."""
    import torch

    with (
        torch.autograd.set_detect_anomaly(torch.is_anomaly_enabled()),
        warnings.catch_warnings(action="ignore", category=SyntaxWarning),
    ):
        yield
