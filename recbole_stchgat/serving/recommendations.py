"""What a `Recommender` answers, as a list or as a table that is written a block at a time."""

import csv
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import IO, Any

import pandas as pd
import pyarrow as pa
import pyarrow.parquet

from recbole_stchgat.storage.files import atomic
from recbole_stchgat.storage.spreadsheets import spreadsheet_text

_SCHEMA = pa.schema(
    {
        "session": pa.string(),
        "rank": pa.int32(),
        "item": pa.string(),
        "score": pa.float32(),
        "source": pa.string(),
    }
)
_BLOCK = 100_000
Row = tuple[str, int, str, float, str]


class Recommendations(list[tuple[str, float]]):
    """`(item, score)` pairs for one session, best first.

    Attributes:
        session: the session's id in a log, or else its place in the list that was given.
        unknown: the session's items that were skipped, because the model does not know them.
        popular: true if it knew none, so that these are simply the recently popular items.
    """

    session = ""
    unknown: Sequence[str] = ()
    popular = False


def as_frame(results: Iterable[Recommendations]) -> pd.DataFrame:
    return pa.Table.from_batches(_blocks(results), _SCHEMA).to_pandas()


def write_table(results: Iterable[Recommendations], path: Path) -> None:
    """As CSV if the path ends so, and otherwise as Parquet."""
    with atomic(path) as scratch:
        if path.suffix.lower() == ".csv":
            with scratch.open("w", encoding="utf-8", newline="") as file:
                write_csv(results, file)
            return
        with pyarrow.parquet.ParquetWriter(scratch, _SCHEMA) as writer:
            for block in _blocks(results):
                writer.write_batch(block)


def write_csv(
    results: Iterable[Recommendations], file: IO[Any], shown: Callable[[str], str] = str
) -> None:
    """`shown` is applied to each id."""
    writer = csv.writer(file, lineterminator="\n")
    writer.writerow(_SCHEMA.names)
    writer.writerows(
        (
            shown(spreadsheet_text(session)),
            rank,
            shown(spreadsheet_text(item)),
            f"{score:.6f}",
            source,
        )
        for session, rank, item, score, source in _rows(results)
    )


def _rows(results: Iterable[Recommendations]) -> Iterator[Row]:
    for result in results:
        source = "popular" if result.popular else "model"
        for rank, (item, score) in enumerate(result, 1):
            yield result.session, rank, item, score, source


def _blocks(results: Iterable[Recommendations]) -> Iterator[pa.RecordBatch]:
    rows = _rows(results)
    while block := list(islice(rows, _BLOCK)):
        yield pa.record_batch(list(zip(*block, strict=True)), schema=_SCHEMA)
