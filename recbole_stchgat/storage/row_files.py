"""Files of prefixes and targets: the field's usual pickles, and RecBole's pre-split files."""

import io
import pickle
from collections.abc import Sequence
from itertools import chain
from pathlib import Path
from typing import Any, NoReturn

import numpy as np
import pandas as pd
import pyarrow as pa

from recbole_stchgat.data.given_rows import split_of_rows
from recbole_stchgat.data.logs.cells import TEXT
from recbole_stchgat.data.logs.ids import as_id
from recbole_stchgat.data.logs.nested import split_lists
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
    merged, names = pd.factorize(np.array([as_id(name) for name in ids], object))  # "12.0" is 12
    values = np.split(merged[codes], np.cumsum([len(part.values) for part in rows])[:-1])
    rows = list(map(Ragged, values, (part.offsets for part in rows)))
    train, *valid, test = _without_padding(rows, list(names))
    return split_of_rows(train, next(iter(valid), None), test, list(names))


def _without_padding(parts: list[Ragged], names: list[str]) -> list[Ragged]:
    """It is the commonest id, if that is 0 or -1 and never a target."""
    commonest = np.bincount(parts[0].values).argmax()
    is_target = any(commonest in rows.tails(1).values for rows in parts)
    if names[commonest] not in ("0", "-1") or is_target:
        return parts
    parts = [rows.where(rows.values != commonest) for rows in parts]
    if any((rows.lengths < 2).any() for rows in parts):
        raise UserError(f"Some prefixes hold only the padding {names[commonest]}. Remove them.")
    return parts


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
    lists = split_lists(pa.chunked_array([pa.array(table[f"{item_field}_list"], TEXT)]))
    prefixes = [items or [] for items in lists.to_pylist()]
    targets = table[item_field].str.strip()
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
