"""What an experiment returns to its caller."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True, repr=False)
class Report:
    """The outcome of `compare`, `ablate` or `tune`. Printed, it shows the main tables.

    Attributes:
        page: the whole report, as one HTML file.
        records: the rows of its CSV file: one per model, or for `tune` one per trial.
        failures: each run that has no result, with the reason.
        best_settings: for `tune`, the winner's settings, which `run` takes as `config_dict`.
        best_result: for `tune`, what `run` would return for the winner.
    """

    text: str
    page: Path
    records: list[dict[str, Any]]
    failures: list[tuple[str, str]]
    best_settings: dict[str, Any] = field(default_factory=dict)
    best_result: dict[str, Any] = field(default_factory=dict)

    def to_frame(self) -> "pd.DataFrame":
        """`records` as a pandas DataFrame."""
        import pandas as pd

        return pd.DataFrame(self.records)

    def __repr__(self) -> str:
        return self.text
