"""What an experiment is to run, checked before any work. Nothing here imports torch."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from recbole_stchgat.errors import UserError
from recbole_stchgat.training.request import Request

# These decide which prefixes are scored and how, so all the models of a report must share them.
SHARED = (
    "data_path session_gap_minutes test_days min_item_clicks metrics topk "
    "USER_ID_FIELD ITEM_ID_FIELD TIME_FIELD"
).split()


@dataclass(frozen=True)
class Entry:
    """One model with one set of settings, to be run once per seed."""

    label: str
    request: Request
    seeds: int = 1
    sweep: str | None = None  # the setting that this entry varies, in an ablation's sweep
    shows_network: bool = True  # False if only its re-ranked result is of interest

    def requests(self) -> list[Request]:
        settings = self.request.settings
        seeds = ((settings["seed"] + number) % 2**32 for number in range(self.seeds))
        return [replace(self.request, settings=settings | {"seed": seed}) for seed in seeds]


@dataclass(frozen=True)
class Basis:
    """What the user gave for all the runs of an experiment."""

    dataset: str
    stage: str
    preset: str | None
    settings: Mapping[str, Any]

    def request(self, model: str, changes: Mapping[str, Any]) -> Request:
        settings = {**self.settings, **changes}
        return Request.checked(
            self.dataset, model, self.preset, (), settings, None, self.stage, overwrite=False
        )


def check_same_rows(entries: Sequence[Entry]) -> None:
    first = entries[0].request
    for key in [*SHARED, "valid_share"] if first.stage == "valid" else SHARED:
        for entry in entries:
            if entry.request.settings[key] != first.settings[key]:
                raise UserError(
                    f"{entry.label} and {entries[0].label} differ in {key}, so their figures "
                    "could not be compared. Give it one value for all."
                )
