"""The processes that train together under `torchrun`. A lone process is a group of one."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, TypeVar

import torch
import torch.distributed as dist

from recbole_stchgat.errors import UserError

T = TypeVar("T")


@dataclass(frozen=True)
class ProcessGroup:
    rank: int = 0
    size: int = 1

    @property
    def is_main(self) -> bool:
        return self.rank == 0

    def gather(self, value: T) -> list[T]:
        """Every process's value, for every process."""
        values: list[Any] = [value] * self.size
        if self.size > 1:
            dist.all_gather_object(values, value)
        return values

    def on_main(self, compute: Callable[[], T]) -> T:
        """Compute in the main process alone. All get the result, or the user's error."""
        outcome: list[Any] = [None]
        try:
            outcome[0] = compute() if self.is_main else None
        except UserError as error:
            outcome[0] = error
        if self.size > 1:
            dist.broadcast_object_list(outcome)
        if isinstance(outcome[0], UserError):
            raise outcome[0]
        return outcome[0]


@contextmanager
def join_processes(device: torch.device) -> Iterator[ProcessGroup]:
    """Join the processes that `torchrun` started, if it did."""
    if device.type == "cuda":
        torch.cuda.set_device(device)
    joins = dist.is_available() and dist.is_torchelastic_launched() and not dist.is_initialized()
    if joins and int(os.environ["WORLD_SIZE"]) > 1:
        dist.init_process_group("nccl" if device.type == "cuda" else "gloo")
    if not (dist.is_available() and dist.is_initialized()):
        yield ProcessGroup()
        return
    try:
        yield ProcessGroup(dist.get_rank(), dist.get_world_size())
    finally:
        if joins:
            dist.destroy_process_group()
