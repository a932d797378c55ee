"""What a `Recommender` answers, as a list or as a table that is written a block at a time."""

import csv
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import IO, Any

import pandas as pd
import pyarrow as pa
import pyarrow.parquet

from recbole_stchgat.storage.files import atomic
from recbole_stchgat.storage.spreadsheets import spreadsheet_text

_BLOCK = 100_000
_TYPES = pa.string(), pa.int32(), pa.string(), pa.float32(), pa.string()


class Recommendations(list[tuple[str, float]]):
    """`(item, score)` pairs for one session, best first.

    Attributes:
        session: the session's id in a log, or else its place in the list that was given. For
            `similar`, it is the item.
        unknown: the session's items that the model has never met, in training, in `observe`
            or in a catalogue.
        popular: true if it can go by none of them, so that these are mostly the popular items.
    """

    session = ""
    unknown: Sequence[str] = ()
    popular = False


@dataclass(frozen=True)
class Layout:
    """A table with a row for each listed item: whose list, the rank, the item, its score, and
    perhaps its source."""

    names: tuple[str, ...]

    def to_frame(self, results: Iterable[Recommendations]) -> pd.DataFrame:
        return pa.Table.from_batches(self._blocks(results), self._schema).to_pandas()

    def write(self, results: Iterable[Recommendations], path: Path) -> None:
        """As CSV if the path ends so, and otherwise as Parquet."""
        with atomic(path) as scratch:
            if path.suffix.lower() == ".csv":
                with scratch.open("w", encoding="utf-8", newline="") as file:
                    self.write_csv(results, file)
                return
            with pyarrow.parquet.ParquetWriter(scratch, self._schema) as writer:
                for block in self._blocks(results):
                    writer.write_batch(block)

    def write_csv(
        self, results: Iterable[Recommendations], file: IO[Any], shown: Callable[[str], str] = str
    ) -> None:
        """`shown` is applied to each id."""
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(self.names)
        writer.writerows(
            (
                shown(spreadsheet_text(owner)),
                rank,
                shown(spreadsheet_text(item)),
                f"{score:.6f}",
                *rest,
            )
            for owner, rank, item, score, *rest in self._rows(results)
        )

    @property
    def _schema(self) -> pa.Schema:
        return pa.schema(zip(self.names, _TYPES, strict=False))

    def _rows(self, results: Iterable[Recommendations]) -> Iterator[tuple[Any, ...]]:
        for result in results:
            source = "popular" if result.popular else "model"
            for rank, (item, score) in enumerate(result, 1):
                yield (result.session, rank, item, score, source)[: len(self.names)]

    def _blocks(self, results: Iterable[Recommendations]) -> Iterator[pa.RecordBatch]:
        rows = self._rows(results)
        while block := list(islice(rows, _BLOCK)):
            yield pa.record_batch(list(zip(*block, strict=True)), schema=self._schema)


NEXT_CLICKS = Layout(("session", "rank", "item", "score", "source"))
NEIGHBOURS = Layout(("item", "rank", "similar", "score"))
