"""The runs of an experiment: each in a process and a folder of its own, and none done twice."""

import hashlib
import json
import logging
import multiprocessing
import os
import re
import signal
import threading
from collections.abc import Iterable, Iterator
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from tqdm import tqdm

from recbole_stchgat.data.split import Split
from recbole_stchgat.errors import Interrupted, UserError
from recbole_stchgat.evaluation.ranks import Ranks
from recbole_stchgat.models.registry import short_name
from recbole_stchgat.storage.datasets import load_split
from recbole_stchgat.storage.files import refuse_unwritable
from recbole_stchgat.training.output import RANKS, RESULT
from recbole_stchgat.training.request import Request

RUNS = "runs"


@dataclass(frozen=True)
class Finished:
    folder: Path
    result: dict[str, Any]
    rankings: Ranks

    @property
    def seconds(self) -> float:
        return float(self.result["seconds"]["total"])


@dataclass(frozen=True)
class Failed:
    reason: str
    seconds = None


class Runs:
    """A run's folder is named by a hash of its settings, data and version.

    So a finished run is found again, an unfinished one is resumed, and a changed one is new.
    """

    def __init__(self, output: Path, products: Iterable[str], quiet: bool = False) -> None:
        """`products` are the names that the experiment will write in `output`."""
        self.folder, self.quiet = output / RUNS, quiet
        self._stopped = False
        self._splits: dict[str, Split] = {}
        refuse_unwritable(output, "--output")
        for name in products:
            if (output / name).exists() and not self.folder.is_dir():
                raise UserError(f"{output} holds a '{name}' of its own. Choose another --output.")
        try:
            self.folder.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise UserError(
                f"Cannot make {self.folder}: {error.strerror}. Choose another --output."
            ) from error

    def split(self, request: Request) -> Split:
        if request.dataset not in self._splits:
            self._splits[request.dataset] = load_split(request.dataset, request.settings)
        return self._splits[request.dataset]

    def folder_of(self, request: Request) -> Path:
        identity = json.dumps(request.identity(self.split(request).fingerprint), sort_keys=True)
        name = re.sub(r"\W", "_", short_name(request.model))
        return self.folder / f"{name}-{hashlib.sha256(identity.encode()).hexdigest()[:12]}"

    def stored(self, request: Request) -> Finished | None:
        """None also for a run whose files are damaged, so that it is done again."""
        folder = self.folder_of(request)
        try:
            result = json.loads((folder / RESULT).read_bytes())
            return Finished(folder, result, Ranks.read(folder / RANKS))
        except (OSError, ValueError):
            return None

    def execute_run(self, request: Request) -> Finished | Failed:
        """A fresh process measures its own memory, and takes no other run with it if it dies."""
        if finished := self.stored(request):
            return finished
        placed = replace(request, output=self.folder_of(request), overwrite=True)
        with ProcessPoolExecutor(1, _context()) as process, self.stopping_on_interrupt():
            try:
                failure = process.submit(_work, placed, self.quiet).result()
            except BrokenProcessPool:
                failure = "Its process was killed, perhaps for want of memory."
            if self._stopped:  # by another thread
                raise KeyboardInterrupt
        return self.stored(request) or Failed(failure)

    @contextmanager
    def stopping_on_interrupt(self) -> Iterator[None]:
        """Ctrl-C ends every run at once, which is safe since they write atomically."""
        try:
            yield
        except KeyboardInterrupt:
            self._stopped = True
            for child in multiprocessing.active_children():
                child.terminate()
            raise Interrupted(
                "Interrupted. To go on from the last finished epoch, repeat the command."
            ) from None


def _context() -> Any:
    if "forkserver" not in multiprocessing.get_all_start_methods():
        return multiprocessing.get_context("spawn")
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(["recbole_stchgat.experiments.preload"])
    return context


def _work(request: Request, quiet: bool) -> str:
    """Returns why the run failed, if it did."""
    from recbole_stchgat.training.run import execute_run

    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the experiment answers it for all
    threading.Thread(target=_end_with_parent, daemon=True).start()
    tqdm.set_lock(threading.RLock())  # its own is a semaphore, which a stopped run would leak
    logger = logging.getLogger("recbole_stchgat")
    logger.addHandler(logging.StreamHandler())
    logger.setLevel(logging.WARNING if quiet else logging.INFO)
    if quiet:
        request = replace(request, settings=request.settings | {"show_progress": False})
    try:
        execute_run(request)
    except UserError as error:
        return str(error)
    except Exception as error:  # a model's own fault; its author needs the traceback
        logger.exception("%s failed:", request.model)
        return f"{type(error).__name__}: {error}"
    return ""


def _end_with_parent() -> None:
    """A run that outlived a killed experiment would share its folder with the resumed one."""
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)
