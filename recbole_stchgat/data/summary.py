"""The account of how a log was read and prepared."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from recbole_stchgat.data.sessions import Sessions


@dataclass
class Summary:
    """What each step kept and dropped, as lines for the user."""

    lines: list[str] = field(default_factory=list)

    def note(self, line: str) -> None:
        self.lines.append(line)

    def keep(self, before: Sessions, after: Sessions, why: str) -> Sessions:
        clicks, sessions = len(before.items) - len(after.items), len(before) - len(after)
        if clicks or sessions:
            self.note(
                f"Dropped {counted(clicks, 'click')} and {counted(sessions, 'session')}: {why}."
            )
        return after


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def listed(names: Sequence[str], most: int = 30) -> str:
    more = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(names[:most]) + more
