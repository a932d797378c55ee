"""Durable streams of entries, which several processes append to and follow, in SQLite.

An entry's *position* is the microsecond since 1970 at which the log took it, raised where need be
so that positions rise. Its *key* is a number that no other entry of its stream has.
"""

import sqlite3
import threading
import time
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from recbole_stchgat.errors import UserError

FORMAT = 1
# An event whose key is there already is left out. A change takes the place of the older one.
EVENTS, CHANGES = "events", "changes"
Entry = tuple[int, int, str]  # position, key and text


class LogUnavailable(UserError):
    pass


class EventLog(ABC):
    """`EVENTS` is cut to its latest `keep` entries. Every method is safe in several threads."""

    def __init__(self, keep: int) -> None:
        self.keep = keep

    @abstractmethod
    def append(self, stream: str, entries: Sequence[tuple[int, str]]) -> None:
        """Store all of these keys and texts or none. They are durable once it returns."""

    @abstractmethod
    def read(self, stream: str, after: int, limit: int) -> list[Entry]: ...

    @abstractmethod
    def remove(self, stream: str, keys: Sequence[int]) -> None: ...

    @abstractmethod
    def close(self) -> None: ...

    def check_format(self, found: int) -> None:
        if found > FORMAT:
            raise UserError(
                f"The event log has format {found}, from a newer release; this one reads up to "
                f"format {FORMAT}. Upgrade recbole-stchgat."
            )


class SQLiteLog(EventLog):
    def __init__(self, path: Path, keep: int) -> None:
        super().__init__(keep)
        self.path, self._using, self._untrimmed = path, threading.Lock(), keep
        with self._failing_clearly():
            self._database = sqlite3.connect(path, check_same_thread=False, isolation_level=None)
            self.check_format(self._database.execute("PRAGMA user_version").fetchone()[0])
            for pragma in "journal_mode = WAL", "synchronous = FULL", "secure_delete = ON":
                self._database.execute(f"PRAGMA {pragma}")
        with self._writing() as database:
            for stream in EVENTS, CHANGES:
                columns = "position INTEGER PRIMARY KEY, key INTEGER UNIQUE, text TEXT"
                database.execute(f"CREATE TABLE IF NOT EXISTS {stream} ({columns})")
            database.execute(f"PRAGMA user_version = {FORMAT}")

    def append(self, stream: str, entries: Sequence[tuple[int, str]]) -> None:
        on_conflict = "IGNORE" if stream == EVENTS else "REPLACE"
        with self._writing() as database:
            (last,) = database.execute(f"SELECT max(position) FROM {stream}").fetchone()
            first = max(time.time_ns() // 1000, (last or 0) + 1)
            database.executemany(
                f"INSERT OR {on_conflict} INTO {stream} VALUES (?, ?, ?)",
                ((position, *entry) for position, entry in enumerate(entries, first)),
            )
            self._untrimmed += len(entries)
            if self._untrimmed > self.keep // 100:  # finding the cut reads all that is kept
                cut = f"SELECT position FROM {EVENTS} ORDER BY position DESC LIMIT 1 OFFSET ?"
                database.execute(f"DELETE FROM {EVENTS} WHERE position <= ({cut})", [self.keep])
                self._untrimmed = 0

    def read(self, stream: str, after: int, limit: int) -> list[Entry]:
        query = f"SELECT * FROM {stream} WHERE position > ? ORDER BY position LIMIT ?"
        with self._failing_clearly():
            return self._database.execute(query, [after, limit]).fetchall()

    def remove(self, stream: str, keys: Sequence[int]) -> None:
        with self._writing() as database:
            database.executemany(f"DELETE FROM {stream} WHERE key = ?", ([key] for key in keys))

    def close(self) -> None:
        with self._using:
            self._database.close()

    @contextmanager
    def _writing(self) -> Iterator[sqlite3.Connection]:
        with self._failing_clearly(), self._database as database:
            database.execute("BEGIN IMMEDIATE")
            yield database

    @contextmanager
    def _failing_clearly(self) -> Iterator[None]:
        try:
            with self._using:
                yield
        except sqlite3.Error as error:
            raise LogUnavailable(
                f"The event log {self.path} cannot be used: {error}. Check its disk and its "
                "permissions, or give another as `events`."
            ) from error
