"""A run's ranks on disk."""

from pathlib import Path

import numpy as np

from recbole_stchgat.evaluation.ranks import FINAL, NETWORK, Ranks
from recbole_stchgat.storage.archive import Archive
from recbole_stchgat.storage.files import atomic

_ARCHIVE = Archive("ranks", 2, "list of ranks", "Delete the run's folder to have it run again.")


def save_ranks(folder: Path, ranks: Ranks) -> None:
    table = np.stack(list(ranks.ranks.values()))
    facts = {
        "methods": list(ranks.ranks),
        "coverage": [ranks.coverage[method] for method in ranks.ranks],
        "diversity": ranks.diversity,
        "worth": {name: values.tolist() for name, values in ranks.metric_by_rank.items()},
    }
    with atomic(folder) as scratch:
        _ARCHIVE.write(scratch, facts, {"ranks": table.astype(np.min_scalar_type(table.max()))})


def read_ranks(folder: Path) -> Ranks:
    facts, arrays = _ARCHIVE.read(folder)
    # Format 1 has the network's row and, if there was re-ranking, one more.
    rows = {NETWORK: 0, FINAL: -1}
    if facts["format"] > 1:
        rows = {method: row for row, method in enumerate(facts["methods"])}
    return Ranks(
        {method: arrays["ranks"][row] for method, row in rows.items()},
        {method: facts["coverage"][row] for method, row in rows.items()},
        {name: np.array(values) for name, values in facts["worth"].items()},
        facts.get("diversity", {}),
    )
