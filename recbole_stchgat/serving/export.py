"""Recommendations as a table, written a block at a time."""

import csv
from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path
from typing import IO, Any

import pyarrow as pa
import pyarrow.parquet

from recbole_stchgat.experiments.report.markup import spreadsheet_text
from recbole_stchgat.serving.recommender import Recommendations
from recbole_stchgat.storage.files import atomic

SCHEMA = pa.schema(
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


def table_rows(results: Iterable[tuple[str, Recommendations]]) -> Iterator[Row]:
    for session, result in results:
        source = "popular" if result.popular else "model"
        for rank, (item, score) in enumerate(result, 1):
            yield session, rank, item, score, source


def write_table(rows: Iterator[Row], path: Path) -> None:
    with atomic(path) as scratch:
        if path.suffix.lower() == ".csv":
            with scratch.open("w", encoding="utf-8", newline="") as file:
                write_csv(rows, file)
            return
        with pyarrow.parquet.ParquetWriter(scratch, SCHEMA) as writer:
            while block := list(islice(rows, _BLOCK)):
                writer.write_table(pa.table(list(zip(*block, strict=True)), schema=SCHEMA))


def write_csv(rows: Iterator[Row], file: IO[Any]) -> None:
    writer = csv.writer(file, lineterminator="\n")
    writer.writerow(SCHEMA.names)
    writer.writerows(
        (spreadsheet_text(session), rank, spreadsheet_text(item), f"{score:.6f}", source)
        for session, rank, item, score, source in rows
    )
