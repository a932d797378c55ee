"""A run's output folder: claiming it, resuming in it and finishing it."""

import itertools
import json
import shutil
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import yaml

from recbole_stchgat.errors import UserError
from recbole_stchgat.models.registry import short_name
from recbole_stchgat.storage.files import write_bytes, write_json

RESULT, SETTINGS, UNFINISHED = "result.json", "settings.yaml", "unfinished"
MODEL, RANKS = "model", "ranks"
DEFAULT_PARENT = Path("runs")
_REPLACED = ".replaced"  # an earlier unfinished run, which comes back if this one is refused


def refuse_finished(folder: Path) -> None:
    """Refuse a folder in which a run would replace anything but its own unfinished work."""
    if _begun(folder) is not None and not (folder / RESULT).exists():
        return
    for name in (RESULT, MODEL, RANKS, SETTINGS, UNFINISHED):
        if (folder / name).is_file() or any((folder / name).glob("[!.]*")):
            holds = "a finished run" if name == RESULT else f"'{name}', which a run would replace"
            raise UserError(f"{folder} holds {holds}. Choose another --output, or add --overwrite.")


def claim(folder: Path | None, run: dict[str, Any], overwrite: bool) -> Path:
    """Make `folder` ready for `run`. With none given, take the first that suits under `runs/`."""
    if folder is None:
        name = f"{DEFAULT_PARENT}/{run['dataset']}-{short_name(run['model'])}"
        numbered = (Path(f"{name}-{n}" if n > 1 else name) for n in itertools.count(1))
        folder = next(path for path in numbered if not path.exists() or _begun(path) == run)
    begun = _begun(folder)
    if begun not in (None, run) and not overwrite and _has_checkpoint(folder):
        changed = sorted(key for key in {*run, *begun} if run.get(key) != begun.get(key))
        raise UserError(
            f"{folder} holds an unfinished run that differs in {', '.join(changed)}. Repeat its "
            "command to resume it, choose another --output, or add --overwrite to start afresh."
        )
    if begun != run:
        shutil.rmtree(folder / _REPLACED, ignore_errors=True)
        with suppress(FileNotFoundError):
            (folder / UNFINISHED).rename(folder / _REPLACED)
        write_json(folder / UNFINISHED / "run.json", run)
    return folder


def give_up(folder: Path, existed: Path) -> None:
    """Undo `claim`, up to the folder that `existed`, for a run with nothing to resume from."""
    if _has_checkpoint(folder):
        return
    shutil.rmtree(folder / UNFINISHED, ignore_errors=True)
    with suppress(FileNotFoundError):
        (folder / _REPLACED).rename(folder / UNFINISHED)
    folder = folder.resolve()
    with suppress(OSError):  # it ends at a folder that is not empty
        for made in itertools.takewhile(existed.__ne__, (folder, *folder.parents)):
            made.rmdir()


def _has_checkpoint(folder: Path) -> bool:
    return any((folder / UNFINISHED).glob("*.pt"))


def _begun(folder: Path) -> Any:
    try:
        return json.loads((folder / UNFINISHED / "run.json").read_bytes())
    except (OSError, ValueError):
        return None


def finish(folder: Path, settings: Mapping[str, Any], result: Mapping[str, Any]) -> None:
    write_bytes(folder / SETTINGS, yaml.safe_dump(dict(settings)).encode())
    write_json(folder / RESULT, result)
    for name in (UNFINISHED, _REPLACED):
        shutil.rmtree(folder / name, ignore_errors=True)
