"""The latest clicks of the sessions that a server follows."""

from collections import OrderedDict
from collections.abc import Iterable, Sequence
from time import time

from recbole_stchgat.data.logs.grouping import LONG_PAUSE
from recbole_stchgat.data.tags import VISITOR
from recbole_stchgat.serving.events import Event
from recbole_stchgat.serving.journal import Logged, begins_anew

_CLICKS_OF_ONE, _CLICKS_OF_ALL = 200, 500_000


class FollowedSessions:
    """One thread writes, and any may read. The sessions that have been idle longest make room."""

    def __init__(self) -> None:
        # For each session's hash, when its last event came, and its events.
        self._sessions: OrderedDict[str, tuple[float, tuple[Event, ...]]] = OrderedDict()
        self._clicks = 0

    def __len__(self) -> int:
        return len(self._sessions)

    def clicks(self, session: str, idle: float = LONG_PAUSE) -> Sequence[Event]:
        """There are none if it has been `idle` for longer, in seconds."""
        received, events = self._sessions.get(session, (0, ()))
        return events if time() - received <= idle else ()

    def add(self, entries: Iterable[Logged]) -> None:
        sessions = self._sessions
        for entry in entries:
            event = entry.event
            received, events = sessions.get(event.session, (0, ()))
            self._clicks -= len(events)
            if events and begins_anew(events[-1], event, _pause(events[-1], entry, received)):
                events = ()
            events = (*events[1 - _CLICKS_OF_ONE :], event)
            if len(events) > 1 and event.time < events[-2].time:  # it was overtaken on its way
                events = tuple(sorted(events, key=lambda each: each.time))
            sessions[event.session] = entry.received, events
            sessions.move_to_end(event.session)
            self._clicks += len(events)
        while self._clicks > _CLICKS_OF_ALL:
            self._clicks -= len(sessions.popitem(last=False)[1][1])

    def forget(self, visitors: set[int]) -> None:
        for session, (_, events) in list(self._sessions.items()):
            if any(event.tags.get(VISITOR) in visitors for event in events):
                self._clicks -= len(self._sessions.pop(session)[1])


def _pause(last: Event, entry: Logged, received: float) -> float:
    """By the server's clock or by the events' own, whichever says more. `max` passes over NaN."""
    return max(entry.received - received, entry.event.time - last.time)
