"""A fresh process for each run. It measures its own memory, and dies alone."""

import logging
import multiprocessing
import os
import pickle
import signal
import sys
import threading
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from types import ModuleType
from typing import Any

import cloudpickle
from tqdm import tqdm

from recbole_stchgat.errors import Interrupted, UserError
from recbole_stchgat.training.spec import RunSpec

_STARTING = threading.Lock()


class Workers:
    def __init__(self, quiet: bool) -> None:
        self.quiet, self._stopped = quiet, False

    def run(self, spec: RunSpec, folder: Path) -> str:
        """Returns why the run failed, if it did."""
        quiet = self.quiet or not logging.getLogger(__name__).isEnabledFor(logging.INFO)
        if quiet:
            spec = replace(spec, settings=spec.settings.replace(show_progress=False))
        with _STARTING:
            pickled = cloudpickle.dumps(spec)  # a class from a script or a notebook goes whole
        with ProcessPoolExecutor(1, _context()) as process, self.stopping_on_interrupt():
            with _without_main_module():
                future = process.submit(_work, pickled, folder, quiet)
            try:
                failure = future.result()
            except BrokenProcessPool:
                failure = "Its process was killed, perhaps for want of memory."
            if self._stopped:  # by another thread
                raise KeyboardInterrupt
        return failure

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


@contextmanager
def _without_main_module() -> Iterator[None]:
    """A new process would otherwise run the caller's script again, and with it the experiment."""
    with _STARTING:
        main, sys.modules["__main__"] = sys.modules["__main__"], ModuleType("__main__")
        try:
            yield
        finally:
            sys.modules["__main__"] = main


def _work(pickled: bytes, folder: Path, quiet: bool) -> str:
    from recbole_stchgat.training.run import execute_run

    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the experiment answers it for all
    threading.Thread(target=_end_with_parent, daemon=True).start()
    tqdm.set_lock(threading.RLock())  # its own is a semaphore, which a stopped run would leak
    logger = logging.getLogger("recbole_stchgat")
    logger.addHandler(logging.StreamHandler())
    logger.setLevel(logging.WARNING if quiet else logging.INFO)
    try:
        execute_run(pickle.loads(pickled), folder, overwrite=True)
    except UserError as error:
        return str(error)
    except Exception as error:  # a model's own fault; its author needs the traceback
        logger.exception("The run in %s failed:", folder)
        return f"{type(error).__name__}: {error}"
    return ""


def _end_with_parent() -> None:
    """A run that outlived a killed experiment would keep its folder from the resumed one."""
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)
