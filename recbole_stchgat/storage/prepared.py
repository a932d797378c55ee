"""A prepared data set on disk."""

from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from recbole_stchgat.data.sessions import Sessions
from recbole_stchgat.data.split import Split
from recbole_stchgat.storage.archive import Archive
from recbole_stchgat.storage.dataset_names import PREPARED, atomic_file
from recbole_stchgat.storage.files import atomic

_ARCHIVE = Archive("dataset", 2, "data set", "Prepare it again, with `overwrite=True`.")


def save_split(folder: Path, split: Split, summary: list[str]) -> None:
    """Both parts are written whole before either replaces an older one."""
    arrays = split.train.to_arrays("train") | split.test.to_arrays("test")
    with atomic(atomic_file(folder)) as inter, atomic(folder / PREPARED) as prepared:
        _write_atomic_file(inter, split)
        _ARCHIVE.write(
            prepared,
            {"account": summary, "items": split.tokens, "log_options": dict(split.log_options)},
            arrays,
        )


def read_split(folder: Path) -> Split:
    facts, arrays = _ARCHIVE.read(folder / PREPARED)
    train, test = (Sessions.from_arrays(arrays, part) for part in ("train", "test"))
    return Split(train, test, facts["items"], facts.get("log_options", {}))  # format 1 has none


def _write_atomic_file(path: Path, split: Split) -> None:
    """All the clicks, for RecBole's own tools. A session is RecBole's user."""
    tokens = pa.array(split.tokens)
    is_plain = not pc.any(pc.match_substring_regex(tokens, r'[\t\r\n"]')).as_py()
    options = pyarrow.csv.WriteOptions(
        include_header=False, delimiter="\t", quoting_style="none" if is_plain else "needed"
    )
    with path.open("wb") as file:
        file.write(b"user_id:token\titem_id:token\ttimestamp:float\n")
        for sessions, first in ((split.train, 1), (split.test, 1 + len(split.train))):
            items = pa.DictionaryArray.from_arrays(sessions.items, tokens)
            table = pa.table([sessions.clicks.owners + first, items, sessions.times], list("uit"))
            pyarrow.csv.write_csv(table, file, options)
