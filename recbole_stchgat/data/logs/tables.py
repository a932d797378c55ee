"""What every format of log offers, and the formats that Arrow holds or reads by column."""

from collections.abc import Sequence
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.parquet

from recbole_stchgat.data.logs import limits
from recbole_stchgat.data.logs.cells import SAMPLE_ROWS, from_python
from recbole_stchgat.data.logs.files import LogFile, reading


class Table:
    """One file, sheet or frame. This class itself serves those that are in memory."""

    skipped = 0  # rows that `read` left out on request
    is_yoochoose = False

    def __init__(self, name: str, sample: pa.Table, unit: str = "row", first: int = 1) -> None:
        self.name, self.unit, self.first = name, unit, first
        self.sample = sample  # all the columns, and at least the first rows

    def read(self, names: Sequence[str]) -> pa.Table:
        """All the rows of some columns."""
        return self.sample.select(names)

    def locate(self, row: int) -> str:
        """Where the user finds a row of `read`."""
        return f"{self.name}, {self.unit} {row + self.first}"


class ParquetTable(Table):
    def __init__(self, file: LogFile) -> None:
        self.file = file
        with reading(file.name), pyarrow.parquet.ParquetFile(file.seekable()) as parquet:
            limits.check_rows(file.name, parquet.metadata.num_rows)
            batch = next(parquet.iter_batches(SAMPLE_ROWS), None)
            sample = parquet.schema_arrow.empty_table() if batch is None else pa.table(batch)
        super().__init__(file.name, sample)

    def read(self, names: Sequence[str]) -> pa.Table:
        with reading(self.name), pyarrow.parquet.ParquetFile(self.file.seekable()) as parquet:
            return parquet.read(names)


def frame_table(frame: Any) -> Table:
    """Its rows are counted from 0, as the libraries count them."""
    if isinstance(frame, pd.DataFrame):
        table = _from_pandas(frame)
    elif isinstance(frame, pa.Table | pa.RecordBatch):
        table = pa.table(frame)
    else:
        table = _from_polars(frame.lazy().collect())
    return Table("The DataFrame", table, first=0)


def _from_pandas(frame: pd.DataFrame) -> pa.Table:
    columns = [(name, frame.iloc[:, place]) for place, name in enumerate(frame.columns)]
    columns += [
        (name, frame.index.get_level_values(level).to_series())
        for level, name in enumerate(frame.index.names)
        if name is not None and name not in frame.columns
    ]
    if isinstance(frame.index, pd.DatetimeIndex) and frame.index.name is None:
        columns.append(("index", frame.index.to_series()))
    arrays = [_from_series(series) for _, series in columns]
    return pa.table(arrays, names=[str(name) for name, _ in columns])


def _from_series(series: pd.Series) -> pa.Array:
    if isinstance(series.dtype, pd.PeriodDtype):
        series = series.dt.to_timestamp()
    is_mixed = series.dtype == object and pd.api.types.infer_dtype(series) != "string"
    try:
        return from_python(series.tolist()) if is_mixed else pa.array(series, from_pandas=True)
    except (pa.ArrowException, TypeError, UnicodeError):  # such as mixed categories
        return from_python(series.tolist())


def _from_polars(frame: Any) -> pa.Table:
    arrays = [
        from_python(series.to_list())
        if series.dtype.is_object() or "Int128" in str(series.dtype)
        else series.to_arrow()
        for series in frame.get_columns()
    ]
    return pa.table(arrays, names=frame.columns)
