"""Keeping two processes from writing in one folder at once."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import takewhile
from pathlib import Path

from recbole_stchgat.errors import UserError
from recbole_stchgat.storage.files import nearest_existing, remove_leftovers, write_failure

_LOCK = ".lock"


class FolderInUse(UserError):
    pass


@contextmanager
def locked(folder: Path, argument: str) -> Iterator[None]:
    """Have `folder` to ourselves. It is made if need be, and removed again if it stays empty.

    The system holds the lock, and frees it however the process ends. `argument` is that by which
    the user could choose another folder.
    """
    from filelock import FileLock, Timeout  # slow, for a command line that is only to be refused

    folder, existed = folder.resolve(), nearest_existing(folder)
    lock = FileLock(folder / _LOCK, blocking=False, thread_local=False)
    try:
        folder.mkdir(parents=True, exist_ok=True)
        lock.acquire()
    except Timeout:
        raise FolderInUse(
            f"Another process is writing in {folder}. Wait for it, or choose another `{argument}`."
        ) from None
    except OSError as error:
        raise write_failure(folder, error) from error
    try:
        remove_leftovers(folder)
        yield
    finally:
        with suppress(OSError):  # filelock notices if the file that it is locking has gone
            (folder / _LOCK).unlink()
        lock.release()
        with suppress(OSError):  # it ends at a folder that is not empty
            for made in takewhile(existed.__ne__, (folder, *folder.parents)):
                made.rmdir()
