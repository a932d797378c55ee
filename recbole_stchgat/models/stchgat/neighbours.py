"""Where the temporal branch gets the vectors of neighbour sessions."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import torch
from torch import Tensor

from recbole_stchgat.data.history import History
from recbole_stchgat.data.ragged import Ints, Ragged
from recbole_stchgat.models.layers.caching import Caching
from recbole_stchgat.models.layers.items import ItemTable
from recbole_stchgat.models.layers.links import Links
from recbole_stchgat.models.stchgat.temporal import HGATLayer


@dataclass(frozen=True)
class Neighbourhood:
    slots: Ints  # [nodes, m]: rows of the vectors, or -1
    count: int  # of the vectors
    items: Ints  # the items from whose vectors they are made
    vectors: Callable[[Tensor, HGATLayer], Tensor]


class Neighbours(Caching):
    """Turns the neighbours' clicks [nodes, m] into vectors. Subclasses say how."""

    def __init__(self, history: History, max_length: int) -> None:
        super().__init__()
        self.history = history
        self.max_length = max_length

    def sessions(self, clicks: Ints) -> Ints:
        return np.where(clicks < 0, -1, self.history.session_of_click[clicks])


class AttendedSessions(Neighbours):
    """The paper's way: each layer pools a neighbour's items as it pools the prefix's own."""

    def forward(self, clicks: Ints, table: ItemTable, rows: int) -> Neighbourhood:
        sessions = self.sessions(clicks)
        distinct, slots = np.unique(sessions.clip(0), return_inverse=True)
        members = self.history.latest_items(distinct, self.max_length)
        items, local = np.unique(members.values, return_inverse=True)
        links = Links(Ragged(local, members.offsets), len(items), table.embedding.weight.device)
        slots = np.where(sessions < 0, -1, slots.reshape(sessions.shape))
        return Neighbourhood(
            slots, len(distinct), items, lambda vectors, layer: layer.pool(links, vectors)
        )


class SessionTable(Neighbours):
    """Each session's mean item vector, without gradient, rebuilt after every `lifetime` rows."""

    def __init__(self, history: History, max_length: int, lifetime: int) -> None:
        super().__init__(history, max_length)
        self.lifetime = lifetime
        self.age = 0

    @cached_property
    def members(self) -> Ragged:
        return self.history.latest_items(np.arange(len(self.history)), self.max_length)

    def forward(self, clicks: Ints, table: ItemTable, rows: int) -> Neighbourhood:
        if self.training and self.age >= self.lifetime:
            self.cache.clear()
        if "means" not in self.cache:
            with torch.no_grad():
                items = table.all()
                self.cache["means"] = Links(self.members, len(items), items.device).mean(items)
            self.age = 0
        self.age += rows
        # The table is far beyond a CPU's cache. One prefetching read beats four scattered ones.
        means, sessions = self.cache["means"], self.sessions(clicks).ravel().clip(0)
        links = Links.to_rows(sessions, len(means), means.device, is_constant=True)
        slots = np.where(clicks < 0, -1, np.arange(clicks.size).reshape(clicks.shape))
        return Neighbourhood(slots, clicks.size, np.empty(0, np.int64), lambda *_: links.sum(means))
