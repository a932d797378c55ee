"""The runs of an experiment: each in a folder of its own, and none done twice."""

import hashlib
import json
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from recbole_stchgat.data.split import Split
from recbole_stchgat.errors import UserError
from recbole_stchgat.evaluation.ranks import Ranks
from recbole_stchgat.experiments.workers import Workers
from recbole_stchgat.storage.files import refuse_unwritable
from recbole_stchgat.storage.locks import locked
from recbole_stchgat.storage.ranks import read_ranks
from recbole_stchgat.training.output import RANKS, RESULT
from recbole_stchgat.training.spec import RunSpec

RUNS = "runs"


@dataclass(frozen=True)
class Finished:
    folder: Path
    result: dict[str, Any]
    ranks: Ranks

    @property
    def seconds(self) -> float:
        return float(self.result["seconds"]["total"])


@dataclass(frozen=True)
class Failed:
    reason: str
    seconds = None


@dataclass(frozen=True)
class Runs:
    """A run's folder is named by a hash of its settings, data, code and version.

    So a finished run is found again, an unfinished one is resumed, and a changed one is new.
    """

    folder: Path
    split: Split
    workers: Workers

    def folder_of(self, spec: RunSpec) -> Path:
        identity = json.dumps(spec.identity(self.split.fingerprint), sort_keys=True)
        name = re.sub(r"\W", "_", spec.model.short_name)
        return self.folder / f"{name}-{hashlib.sha256(identity.encode()).hexdigest()[:12]}"

    def stored(self, spec: RunSpec) -> Finished | None:
        """None also for a run whose files are damaged, so that it is done again."""
        folder = self.folder_of(spec)
        try:
            result = json.loads((folder / RESULT).read_bytes())
            return Finished(folder, result, read_ranks(folder / RANKS))
        except (OSError, ValueError):
            return None

    def execute(self, spec: RunSpec) -> Finished | Failed:
        if finished := self.stored(spec):
            return finished
        failure = self.workers.run(spec, self.folder_of(spec))
        return self.stored(spec) or Failed(failure)


@contextmanager
def open_runs(
    output: Path, products: Iterable[str], split: Split, quiet: bool = False
) -> Iterator[Runs]:
    with owned_folder(output, products):
        yield Runs(output / RUNS, split, Workers(quiet))


@contextmanager
def owned_folder(output: Path, products: Iterable[str]) -> Iterator[None]:
    """Lock an experiment's folder. `products` are the names that it will write there."""
    refuse_unwritable(output, "output")
    with locked(output, "output"):
        is_ours = (output / RUNS).is_dir() or any(output.glob(f"*/{RUNS}/*/{RANKS}"))
        for name in products:
            if (output / name).exists() and not is_ours:
                raise UserError(f"{output} holds a '{name}' of its own. Choose another `output`.")
        yield
