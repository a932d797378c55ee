"""Joining the requests that wait into one piece of work, and turning away those beyond a limit."""

import asyncio
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from time import monotonic
from typing import Any, Generic, TypeVar

Job = TypeVar("Job")
_MOST_WAITING, _LONGEST_WAIT = 256, 1.0  # the latter in seconds


class Overloaded(Exception):
    pass


class Batcher(Generic[Job]):
    """`work` gives each job its result or its exception. With `in_thread`, it may block.

    No job waits for company. A batch is those that came while the last one was being worked on.
    """

    def __init__(
        self, work: Callable[[list[Job]], Sequence[Any]], size: int, in_thread: bool = True
    ) -> None:
        self.work, self.size = work, size
        self._waiting: deque[tuple[Job, asyncio.Future[Any], float]] = deque()
        self._thread = ThreadPoolExecutor(1) if in_thread else None
        self._working: asyncio.Task[None] | None = None

    async def submit(self, job: Job) -> Any:
        waiting, now = self._waiting, monotonic()
        if len(waiting) >= _MOST_WAITING or (waiting and now - waiting[0][2] > _LONGEST_WAIT):
            raise Overloaded
        waiting.append((job, answer := asyncio.get_running_loop().create_future(), now))
        if self._working is None or self._working.done():
            self._working = asyncio.create_task(self._work_through())
        if isinstance(result := await answer, Exception):
            raise result
        return result

    async def _work_through(self) -> None:
        while self._waiting:
            batch = [self._waiting.popleft() for _ in range(min(self.size, len(self._waiting)))]
            jobs = [job for job, *_ in batch]
            try:
                results = (
                    await asyncio.wrap_future(self._thread.submit(self.work, jobs))
                    if self._thread
                    else self.work(jobs)
                )
            except Exception as error:
                results = [error] * len(jobs)
            for (_, answer, _), result in zip(batch, results, strict=True):
                if not answer.cancelled():
                    answer.set_result(result)
            await asyncio.sleep(0)  # the answers go out before the next batch
