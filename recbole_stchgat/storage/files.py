"""Writing files so that a reader finds the old version or the new one, never a part."""

import errno
import json
import os
import re
import shutil
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from uuid import uuid4

from recbole_stchgat.errors import UserError

_SCRATCH = re.compile(r"\.(?P<target>.+)\.[0-9a-f]{8}\.(?P<kind>part|old)")


@contextmanager
def atomic(target: Path) -> Iterator[Path]:
    """Yield a scratch path beside `target`. The file or folder made there then replaces it."""
    scratch = target.with_name(f".{target.name}.{uuid4().hex[:8]}.part")
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        yield scratch
        _replace(scratch, target)
    except OSError as error:
        raise write_failure(target, error) from error
    finally:
        _remove(scratch)


def write_failure(target: Path | str, error: OSError) -> UserError:
    is_full = error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
    cure = "Free some space" if is_full else "Choose a place that you can write in"
    return UserError(f"Cannot write {target}: {error.strerror or error}. {cure}.")


def remove_leftovers(folder: Path) -> None:
    """Finish what `atomic` was doing in `folder` when its process was killed."""
    for path in folder.glob(".*"):
        if found := _SCRATCH.fullmatch(path.name):
            target = path.with_name(found["target"])
            if found["kind"] == "old" and not target.exists():
                path.rename(target)
            else:
                _remove(path)


def _remove(path: Path) -> None:
    if path.is_dir():
        shutil.rmtree(path)
    elif path.exists():
        path.unlink()


def nearest_existing(path: Path) -> Path:
    path = Path(os.path.realpath(path))
    return next(place for place in (path, *path.parents) if os.access(place, os.F_OK))


def refuse_unwritable(folder: Path, argument: str) -> None:
    """Before long work whose result goes into `folder`, which need not exist yet."""
    start = nearest_existing(folder)
    if not (start.is_dir() and os.access(start, os.W_OK | os.X_OK)):
        raise UserError(
            f"{start} is not a folder that you can write in. Choose another `{argument}`."
        )


def _replace(scratch: Path, target: Path) -> None:
    if scratch.is_dir() and target.is_dir():
        # A rename cannot replace a folder that holds files, so the old one steps aside first.
        old = target.rename(scratch.with_suffix(".old"))
        scratch.rename(target)
        shutil.rmtree(old)
    else:
        scratch.replace(target)


def write_bytes(target: Path, content: bytes) -> None:
    with atomic(target) as scratch, scratch.open("wb") as file:
        file.write(content)
        file.flush()
        os.fsync(file.fileno())


def write_json(target: Path, content: Mapping[str, Any]) -> None:
    write_bytes(target, (json.dumps(content, indent=2) + "\n").encode())
