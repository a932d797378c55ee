"""Saying how far an experiment has come, and how long the rest will take."""

import logging
import threading
from collections import defaultdict
from collections.abc import Iterable
from statistics import mean

logger = logging.getLogger(__name__)


class Progress:
    """A run is expected to take as long as the others of its kind, or else as the average run."""

    def __init__(self, kinds: Iterable[str], jobs: int = 1) -> None:
        self.waiting = list(kinds)
        self.total, self.jobs, self.begun = len(self.waiting), jobs, 0
        self.seconds: dict[str, list[float]] = defaultdict(list)
        self._lock = threading.Lock()

    def begin(self, what: str) -> None:
        with self._lock:
            self.begun += 1
            logger.info("Run %d of %d: %s%s", self.begun, self.total, what, self._time_left())

    def end(self, kind: str, seconds: float | None) -> None:
        """`seconds` is None for a run that failed."""
        with self._lock:
            self.waiting.remove(kind)
            self.begun = max(self.begun, self.total - len(self.waiting))
            if seconds is not None:
                self.seconds[kind].append(seconds)

    def _time_left(self) -> str:
        known = {kind: mean(seconds) for kind, seconds in self.seconds.items()}
        if not known:
            return ""
        usual = mean(known.values())
        left = sum(known.get(kind, usual) for kind in self.waiting) / self.jobs
        return f" (about {duration(left)} left)"


def duration(seconds: float) -> str:
    """
    >>> duration(12.3), duration(200), duration(9000)
    ('12 s', '3 min', '2.5 h')
    """
    if seconds < 100:
        return f"{seconds:.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 6000 else f"{seconds / 3600:.1f} h"
