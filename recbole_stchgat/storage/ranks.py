"""A run's ranks on disk."""

from pathlib import Path

import numpy as np

from recbole_stchgat.evaluation.ranks import Ranks
from recbole_stchgat.storage.archive import Archive
from recbole_stchgat.storage.files import atomic

_ARCHIVE = Archive("ranks", 1, "list of ranks", "Delete the run's folder to have it run again.")


def save_ranks(folder: Path, ranks: Ranks) -> None:
    worth = {name: values.tolist() for name, values in ranks.metric_by_rank.items()}
    compact = ranks.ranks.astype(np.min_scalar_type(ranks.ranks.max()))
    with atomic(folder) as scratch:
        _ARCHIVE.write(scratch, {"coverage": ranks.coverage, "worth": worth}, {"ranks": compact})


def read_ranks(folder: Path) -> Ranks:
    facts, arrays = _ARCHIVE.read(folder)
    metric_by_rank = {name: np.array(values) for name, values in facts["worth"].items()}
    return Ranks(arrays["ranks"], facts["coverage"], metric_by_rank)
