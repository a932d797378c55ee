"""A prepared data set on disk."""

from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
import pyarrow.parquet

from recbole_stchgat.data.sessions import Sessions
from recbole_stchgat.data.split import Split, table_bytes
from recbole_stchgat.storage.archive import Archive
from recbole_stchgat.storage.dataset_names import PREPARED, atomic_file
from recbole_stchgat.storage.files import atomic

_ARCHIVE = Archive("dataset", 2, "data set", "Prepare it again, with `overwrite=True`.")
_TABLES = ("catalogue", "descriptions")


def save_split(folder: Path, split: Split, summary: list[str]) -> None:
    """Both parts are written whole before either replaces an older one."""
    arrays = split.train.to_arrays("train") | split.test.to_arrays("test")
    if split.lone_clicks is not None:
        arrays |= split.lone_clicks.to_arrays("lone")
    tables = {name: getattr(split, name) for name in _TABLES}
    arrays |= {
        n: np.frombuffer(table_bytes(t), np.uint8) for n, t in tables.items() if t is not None
    }
    facts = {
        "account": summary,
        "items": split.tokens,
        "log_options": dict(split.log_options),
        "has_click_times": split.has_click_times,
        "valid_sessions": split.valid_sessions,
    }
    with atomic(atomic_file(folder)) as inter, atomic(folder / PREPARED) as prepared:
        _write_atomic_file(inter, split)
        _ARCHIVE.write(prepared, facts, arrays)


def read_split(folder: Path) -> Split:
    facts, arrays = _ARCHIVE.read(folder / PREPARED)
    train, test = (Sessions.from_arrays(arrays, part) for part in ("train", "test"))
    if facts["format"] == 1:
        return Split(train, test, facts["items"], {}, _had_click_times(train, facts["account"]))
    tables = {
        n: pyarrow.parquet.read_table(pa.BufferReader(arrays[n].tobytes()))
        for n in _TABLES
        if n in arrays
    }
    lone = Sessions.from_arrays(arrays, "lone") if "lone.items" in arrays else None
    return Split(
        train,
        test,
        facts["items"],
        facts["log_options"],
        facts["has_click_times"],
        lone,
        **tables,
        valid_sessions=facts.get("valid_sessions", 0),
    )


def _had_click_times(train: Sessions, account: list[str]) -> bool:
    """Only its account tells that a data set of format 1 is a benchmark, or has made-up times."""
    text = " ".join(account)
    return train.has_times_of_day and "as the benchmarks" not in text and "timeframe" not in text


def _write_atomic_file(path: Path, split: Split) -> None:
    """All the clicks, for RecBole's own tools. A session is RecBole's user.

    Without times, the timestamp is the click's number, which gives RecBole the same order.
    """
    tokens = pa.array(split.tokens)
    is_plain = not pc.any(pc.match_substring_regex(tokens, r'[\t\r\n"]')).as_py()
    options = pyarrow.csv.WriteOptions(
        include_header=False, delimiter="\t", quoting_style="none" if is_plain else "needed"
    )
    with path.open("wb") as file:
        file.write(b"user_id:token\titem_id:token\ttimestamp:float\n")
        first_session, first_click = 1, 0
        for sessions in (split.train, split.test):
            items = pa.DictionaryArray.from_arrays(sessions.items, tokens)
            times = sessions.times if sessions.has_times else np.arange(len(items)) + first_click
            table = pa.table([sessions.clicks.owners + first_session, items, times], list("uit"))
            pyarrow.csv.write_csv(table, file, options)
            first_session, first_click = first_session + len(sessions), first_click + len(items)
