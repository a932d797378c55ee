"""A run's output folder: taking it, resuming in it and finishing it."""

import itertools
import json
import shutil
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any

from recbole_stchgat.errors import UserError
from recbole_stchgat.settings.files import dump_settings
from recbole_stchgat.settings.models import short_name
from recbole_stchgat.settings.settings import Settings
from recbole_stchgat.storage.files import (
    refuse_unwritable,
    remove_leftovers,
    write_bytes,
    write_json,
)
from recbole_stchgat.storage.locks import FolderInUse, locked

RESULT, SETTINGS, UNFINISHED = "result.json", "settings.yaml", "unfinished"
MODEL, RANKS = "model", "ranks"
_DEFAULT_PARENT = Path("runs")
_REPLACED = ".replaced"  # an earlier unfinished run, which comes back if this one is refused


def check_output_dir(folder: Path, overwrite: bool) -> None:
    """Refuse a folder in which a run would replace anything but its own unfinished work."""
    refuse_unwritable(folder, "output")
    if overwrite or (_unfinished_run(folder) is not None and not (folder / RESULT).exists()):
        return
    for name in (RESULT, MODEL, RANKS, SETTINGS, UNFINISHED):
        if (folder / name).is_file() or any((folder / name).glob("[!.]*")):
            holds = "a finished run" if name == RESULT else f"'{name}', which a run would replace"
            raise UserError(
                f"{folder} holds {holds}. Choose another `output`, or add `overwrite=True`."
            )


@contextmanager
def prepare_output_dir(folder: Path | None, run: dict[str, Any], overwrite: bool) -> Iterator[Path]:
    """Lock `folder` and make it ready for `run`. With none, take a free one under `runs/`.

    If the run is refused before it has a checkpoint, the folder is left as it was.
    """
    with ExitStack() as stack:
        if folder is None:
            folder = _lock_default_dir(run, stack)
        else:
            stack.enter_context(locked(folder, "output"))
            check_output_dir(folder, overwrite)  # another run may have finished meanwhile
        _begin(folder, run, overwrite)
        try:
            yield folder
        except UserError:
            if not _has_checkpoint(folder):
                shutil.rmtree(folder / UNFINISHED, ignore_errors=True)
                with suppress(FileNotFoundError):
                    (folder / _REPLACED).rename(folder / UNFINISHED)
            raise


def finish(folder: Path, settings: Settings, result: Mapping[str, Any]) -> None:
    write_bytes(folder / SETTINGS, dump_settings(settings))
    write_json(folder / RESULT, result)
    for name in (UNFINISHED, _REPLACED):
        shutil.rmtree(folder / name, ignore_errors=True)


def _lock_default_dir(run: dict[str, Any], stack: ExitStack) -> Path:
    name = f"{run['dataset']}-{short_name(run['model'])}"
    for number in itertools.count(1):
        folder = _DEFAULT_PARENT / (f"{name}-{number}" if number > 1 else name)
        if not folder.exists() or _unfinished_run(folder) == run:
            with suppress(FolderInUse):
                stack.enter_context(locked(folder, "output"))
                break
    return folder


def _begin(folder: Path, run: dict[str, Any], overwrite: bool) -> None:
    earlier = _unfinished_run(folder)
    if earlier == run:
        remove_leftovers(folder / UNFINISHED)
        return
    if earlier is not None and not overwrite and _has_checkpoint(folder):
        changed = sorted(key for key in {*run, *earlier} if run.get(key) != earlier.get(key))
        raise UserError(
            f"{folder} holds an unfinished run that differs in {', '.join(changed)}. Repeat its "
            "command to resume it, choose another `output`, or start afresh with `overwrite=True`."
        )
    shutil.rmtree(folder / _REPLACED, ignore_errors=True)
    with suppress(FileNotFoundError):
        (folder / UNFINISHED).rename(folder / _REPLACED)
    write_json(folder / UNFINISHED / "run.json", run)


def _has_checkpoint(folder: Path) -> bool:
    return any((folder / UNFINISHED).glob("*.pt"))


def _unfinished_run(folder: Path) -> Any:
    try:
        return json.loads((folder / UNFINISHED / "run.json").read_bytes())
    except (OSError, ValueError):
        return None
