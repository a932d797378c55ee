"""Where each prefix's target was ranked: the raw material of every figure, kept with a run."""

from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np

from recbole_stchgat.data.ragged import Floats, Ints
from recbole_stchgat.storage.archive import Archive
from recbole_stchgat.storage.files import atomic

_ARCHIVE = Archive("ranks", 1, "list of ranks", "Delete the run's folder to have it run again.")


@dataclass(frozen=True)
class Ranks:
    """Stage 0 is the network alone. Stage 1, if there is one, is after re-ranking."""

    ranks: Ints  # [stages, prefixes]: from 1, and one more than the longest list for a miss
    coverage: list[float]  # per stage, the share of items that were in some prefix's list
    worth: dict[str, Floats]  # per metric, what a prefix earns at each rank

    def earned(self, stage: int, metric: str) -> Floats:
        return self.worth[metric][self.ranks[stage]]

    def means(self, stage: int, digits: int) -> dict[str, float]:
        return {name: round(float(self.earned(stage, name).mean()), digits) for name in self.worth}

    def write(self, folder: Path) -> None:
        worth = {name: values.tolist() for name, values in self.worth.items()}
        ranks = self.ranks.astype(np.min_scalar_type(self.ranks.max()))
        with atomic(folder) as scratch:
            _ARCHIVE.write(scratch, {"coverage": self.coverage, "worth": worth}, {"ranks": ranks})

    @classmethod
    def read(cls, folder: Path) -> Self:
        facts, arrays = _ARCHIVE.read(folder)
        worth = {name: np.array(values) for name, values in facts["worth"].items()}
        return cls(arrays["ranks"], facts["coverage"], worth)
