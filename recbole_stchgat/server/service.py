"""What one server process holds: its model and its event log, and the threads that watch them."""

import gc
import logging
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

from recbole_stchgat.errors import UserError
from recbole_stchgat.models.memory import release_freed_memory
from recbole_stchgat.server.intake import read_changes
from recbole_stchgat.server.live_model import LiveModel
from recbole_stchgat.server.messages import PostedItem
from recbole_stchgat.server.options import ServerOptions
from recbole_stchgat.serving.events import Event
from recbole_stchgat.serving.journal import Journal
from recbole_stchgat.storage.event_log import LogUnavailable
from recbole_stchgat.storage.models import model_files

logger = logging.getLogger(__name__)
_FOLLOW_EVERY, _LOOK_FOR_MODEL_EVERY = 0.05, 0.5  # seconds


class Service:
    def __init__(self, options: ServerOptions) -> None:
        self.options = options
        self._files = self._file_states()
        self.model = LiveModel(options)
        self.journal = Journal.open(options.folder, options.events, options.keep_events)
        self.log_error: str | None = None
        self.model_error: str | None = None  # why the folder's present model is not the one in use
        self._following = threading.Lock()

    @contextmanager
    def running(self) -> Iterator[None]:
        self.follow()
        _collect_garbage()
        stop = threading.Event()
        chores = (self.follow, _FOLLOW_EVERY), (self.take_up_new_model, _LOOK_FOR_MODEL_EVERY)
        threads = [threading.Thread(target=_repeat, args=(*chore, stop)) for chore in chores]
        with self.journal:
            try:
                for thread in threads:
                    thread.start()
                yield
            finally:
                stop.set()
                for thread in threads:
                    thread.join()

    def store_events(self, requests: list[list[tuple[int, Event]]]) -> list[None]:
        """One write serves them all. They count here at once, and elsewhere at the next look."""
        self.journal.add_events(event for events in requests for event in events)
        self.follow()
        return [None] * len(requests)

    def change_catalogue(self, items: list[PostedItem]) -> None:
        self.journal.add_changes(read_changes(items, self.model))
        self.follow()

    def forget(self, visitor: int) -> None:
        self.journal.forget(visitor)
        self.follow()

    def follow(self) -> None:
        with self._following:
            try:
                self.model.catch_up(self.journal)
            except LogUnavailable as error:
                if self.log_error is None:
                    logger.warning("%s Recommending goes on without new events.", error)
                self.log_error = str(error)
            else:
                if self.log_error is not None:
                    logger.info("The event log is back.")
                self.log_error = None

    def take_up_new_model(self) -> None:
        """The old one answers until the new one has read the whole log, so it waits for the log."""
        if (files := self._file_states()) == self._files or self.log_error:
            return
        try:
            model = LiveModel(self.options)
            model.catch_up(self.journal)
            with self._following:
                model.catch_up(self.journal)
                self.model, self.model_error = model, None
            logger.info("Now serving the new model in %s.", self.options.folder)
        except LogUnavailable:
            return
        except Exception as error:  # whatever is wrong with it, the old one must stay
            self.model_error = str(error) if isinstance(error, UserError) else repr(error)
            logger.error("The new model is refused, and the old one stays. %s", self.model_error)
        self._files = files
        _collect_garbage()

    def _file_states(self) -> list[Any]:
        """Empty while the model is missing, as it is for a moment when it is replaced."""
        with suppress(OSError):
            states = [path.stat() for path in model_files(self.options.folder)]
            return [(state.st_ino, state.st_mtime_ns, state.st_size) for state in states]
        return []


def _repeat(chore: Callable[[], None], seconds: float, stop: threading.Event) -> None:
    while not stop.wait(seconds):
        try:
            chore()
        except Exception:
            logger.exception("The server goes on after an error.")


def _collect_garbage() -> None:
    """What is left is then passed over, or each full collection would stall all requests."""
    gc.unfreeze()
    gc.collect()
    gc.freeze()
    release_freed_memory()
