"""Which data sets exist. Light enough for the command line to ask before importing anything."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from os import PathLike
from pathlib import Path
from typing import Any

from recbole_stchgat.errors import UserError, did_you_mean
from recbole_stchgat.storage.files import refuse_unwritable
from recbole_stchgat.storage.locks import locked

DEFAULT_DATASET = MOVIELENS = "ml-100k"
BUILT_IN = ("diginetica", "yoochoose1_64", "tmall", "retailrocket", "nowplaying", MOVIELENS)
PREPARED = "prepared"


def atomic_file(folder: Path) -> Path:
    return folder / f"{folder.name}.inter"


def holds_dataset(folder: Path) -> bool:
    return (folder / PREPARED).is_dir() or atomic_file(folder).is_file() or bool(row_files(folder))


def row_files(folder: Path, parts: Sequence[str] | None = None) -> list[Path]:
    """Those of a data set that comes already split, training first. `parts` names RecBole's."""
    if parts is not None:
        return [folder / f"{folder.name}.{part}.inter" for part in parts]
    pickles = [folder / "train.txt", folder / "test.txt"]
    if all(path.is_file() for path in pickles):
        return pickles
    train, valid, test = row_files(folder, ["train", "valid", "test"])
    return [train, *[valid] * valid.is_file(), test] if train.is_file() else []


def check_name(name: str) -> None:
    if not isinstance(name, str) or not name or name.startswith(".") or "/" in name or "\\" in name:
        raise UserError(
            f"'{name}' cannot name a data set. Give the folder's own name, and its parent "
            "as `data_path`."
        )


@contextmanager
def new_dataset_folder(
    data_path: Path, name: str, logs: Sequence[Any], overwrite: bool
) -> Iterator[Path]:
    """The locked folder in which a data set may be made from `logs`."""
    check_name(name)
    refuse_unwritable(folder := data_path / name, "data_path")
    given = (part for log in logs for part in (log if isinstance(log, list | tuple) else [log]))
    paths = [Path(part).resolve() for part in given if isinstance(part, str | PathLike)]
    if (copy := atomic_file(folder)).exists() and any(map(copy.resolve().is_relative_to, paths)):
        raise UserError(f"Preparing would replace the log {copy}. Choose another `name`.")
    with locked(folder, "name"):
        if holds_dataset(folder) and not overwrite:
            raise UserError(
                f"{folder} already holds a data set. "
                "Choose another `name`, or add `overwrite=True`."
            )
        yield folder


def dataset_name(name: str, data_path: Path, parts: Sequence[str] | None = None) -> str:
    """The proper spelling of the name of a data set that exists. `parts` is as for `row_files`."""
    if not isinstance(name, str):
        raise UserError("`dataset` is the name of a data set. Make one with prepare, or use fit.")
    if Path(name).is_file():
        raise UserError(
            f"{name} is a file. Make a data set of it first: stchgat prepare {name} --name NAME"
        )
    check_name(name)
    if holds_dataset(data_path / name) or (parts and (data_path / name).is_dir()):
        return name
    if name.lower() in BUILT_IN:
        return name.lower()
    if name.lower() == "yoochoose1_4":
        raise UserError(
            "yoochoose1_4 is made from the original log: "
            "stchgat prepare yoochoose-clicks.dat --name yoochoose1_4"
        )
    known = [
        *BUILT_IN,
        *sorted(path.name for path in data_path.glob("[!.]*") if holds_dataset(path)),
    ]
    raise UserError(
        f"There is no data set '{name}' in {data_path}.{did_you_mean(name, known)} Choose from "
        f"{', '.join(dict.fromkeys(known))}; make one with prepare; or set `data_path`."
    )
