"""Files of prefixes and targets: the field's usual pickles, and RecBole's pre-split files."""

import io
import pickle
from collections.abc import Sequence
from itertools import chain
from pathlib import Path
from typing import Any, NoReturn

import numpy as np
import pandas as pd

from recbole_stchgat.data.given_rows import split_of_rows
from recbole_stchgat.data.ragged import Ragged
from recbole_stchgat.data.split import Split
from recbole_stchgat.errors import UserError

Rows = tuple[Sequence[Sequence[Any]], Sequence[Any]]  # the prefixes, and their targets
_MOST_CLICKS = 200_000_000


class _ListsOnly(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> NoReturn:
        raise ValueError(f"it asks for {module}.{name}, and may hold lists only")


def unpickled(content: bytes, path: Path) -> Any:
    """This runs no code."""
    try:
        return _ListsOnly(io.BytesIO(content)).load()
    except Exception as error:  # pickle raises many kinds for a file that is none
        raise UserError(
            f"{path} is no pickle of plain lists: {error}. If it is a log, use stchgat prepare."
        ) from error


def load_pickles(paths: Sequence[Path]) -> Split:
    return _split([_pickled_rows(path) for path in paths])


def load_atomic_rows(paths: Sequence[Path], item_field: str) -> Split:
    return _split([_atomic_rows(path, item_field) for path in paths])


def joined_rows(rows: Rows) -> Ragged:
    """Each prefix with its target behind it. The values are still the file's own ids."""
    prefixes, targets = rows
    lengths = np.fromiter(map(len, prefixes), np.int64)
    ids = np.fromiter(chain.from_iterable(prefixes), object)
    return Ragged.from_lengths(np.insert(ids, lengths.cumsum(), targets), lengths + 1)


def _split(parts: list[Rows]) -> Split:
    """Training, perhaps validation, and test."""
    rows = [joined_rows(part) for part in parts]
    codes, ids = pd.factorize(np.concatenate([part.values for part in rows]))
    values = np.split(codes, np.cumsum([len(part.values) for part in rows])[:-1])
    train, *valid, test = map(Ragged, values, (part.offsets for part in rows))
    return split_of_rows(train, next(iter(valid), None), test, list(map(str, ids)))


def _pickled_rows(path: Path) -> Rows:
    match unpickled(path.read_bytes(), path):
        case [[*prefixes], [*targets]] if len(prefixes) == len(targets) and (
            set(map(type, prefixes)) <= {list, tuple}
        ):
            _check(prefixes, path)
            if set(map(type, chain(targets, chain.from_iterable(prefixes)))) in ({int}, {str}):
                return prefixes, targets
    raise UserError(
        f"{path} must hold a pair of lists of one length: the prefixes, each a list of item ids, "
        "and their targets."
    )


def _atomic_rows(path: Path, item_field: str) -> Rows:
    try:
        table = pd.read_csv(path, sep="\t", dtype=str, keep_default_na=False).fillna("")
    except (FileNotFoundError, ValueError) as error:
        raise UserError(f"Cannot read {path}: {error}. Check `benchmark_filename`.") from error
    table.columns = [name.partition(":")[0] for name in table.columns]
    if missing := {item_field, f"{item_field}_list"} - set(table.columns):
        raise UserError(
            f"{path} has no tab-separated column {min(missing)}. Set `ITEM_ID_FIELD` or, if it has "
            "a row for each click, use stchgat prepare with --valid-log and --test-log."
        )
    prefixes, targets = table[f"{item_field}_list"].str.split(), table[item_field].str.strip()
    if (targets == "").any():
        raise UserError(f"Row {(targets == '').argmax() + 1:,} of {path} has no target.")
    _check(prefixes, path)
    return prefixes, targets.to_numpy()


def _check(prefixes: Sequence[Sequence[Any]], path: Path) -> None:
    lengths = np.fromiter(map(len, prefixes), np.int64)
    if not 0 < len(lengths) + lengths.sum() <= _MOST_CLICKS:
        raise UserError(f"{path} must have some rows, and at most {_MOST_CLICKS:,} clicks in them.")
    if not lengths.all():
        raise UserError(f"Row {lengths.argmin() + 1:,} of {path} has no click before its target.")
