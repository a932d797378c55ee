"""What an experiment is to run, checked before any work."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from recbole_stchgat.errors import UserError
from recbole_stchgat.models.spec import ModelSpec
from recbole_stchgat.settings.schema import Mark
from recbole_stchgat.training.spec import RunSpec, training_settings


@dataclass(frozen=True)
class Entry:
    """One model with one set of settings, to be run once per seed."""

    label: str
    spec: RunSpec
    seeds: int = 1
    sweep: str | None = None  # the setting that this entry varies, in an ablation's sweep
    shows_network: bool = True  # False if only its re-ranked result is of interest

    def runs(self) -> list[RunSpec]:
        settings = self.spec.settings
        seeds = ((settings.protocol.seed + number) % 2**32 for number in range(self.seeds))
        return [replace(self.spec, settings=settings.replace(seed=seed)) for seed in seeds]


@dataclass(frozen=True)
class Experiment:
    """What the user gave for all of its runs."""

    dataset: str
    stage: str
    preset: str | None
    settings: Mapping[str, Any]

    def __post_init__(self) -> None:
        if self.stage not in ("valid", "test"):
            raise UserError(f"An experiment's `stage` is valid or test, not '{self.stage}'.")

    def run_of(self, model: str | type | ModelSpec, changes: Mapping[str, Any]) -> RunSpec:
        settings = training_settings(model, self.preset, (), {**self.settings, **changes})
        return RunSpec.checked(self.dataset, settings, self.stage)


def check_same_rows(entries: Sequence[Entry]) -> None:
    first = entries[0].spec
    shared = first.settings.marked(Mark.SHARED)
    if first.stage == "valid":
        shared["valid_share"] = first.settings.protocol.valid_share
    for key, value in shared.items():
        for entry in entries:
            if entry.spec.settings.values[key] != value:
                raise UserError(
                    f"{entry.label} and {entries[0].label} differ in {key}, so their figures "
                    "could not be compared. Give it one value for all."
                )
