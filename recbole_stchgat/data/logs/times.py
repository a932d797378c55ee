"""Click times, as seconds since 1970. A time without a zone is taken as UTC."""

import re
from itertools import product

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from recbole_stchgat.data.ragged import Floats
from recbole_stchgat.data.sessions import DAY
from recbole_stchgat.errors import UserError

_PER_SECOND = {"s": 1.0, "ms": 1e3, "us": 1e6, "ns": 1e9}
_SPREADSHEET_1970 = 25569  # spreadsheets count days from the end of 1899
_NUMBER = r"^[-+]?\d+([.,]\d*)?([eE][-+]?\d+)?$"
_COMPACT_DATE = r"^(19|20)\d\d(0[1-9]|1[0-2])[0-3]\d([0-2]\d([0-5]\d){0,2})?$|^$"
_LOCAL_DATES = [
    *(f"{first}{mark}{second}{mark}{year}" for (first, second), mark, year in
      product([("%d", "%m"), ("%m", "%d")], "/.-", ["%Y", "%y"])),
    *(date.replace("%b", month) for date, month in
      product(["%d %b %Y", "%d-%b-%Y", "%d-%b-%y", "%b %d, %Y", "%b %d %Y"], ["%b", "%B"])),
    "%Y-%m-%d", "%Y/%m/%d", "%y-%m-%d",
]  # fmt: skip
_CLOCKS = ["", " %H:%M", " %H:%M:%S", " %H:%M:%S.%f", " %I:%M %p", " %I:%M:%S %p"]
_CHUNK, _SAMPLE = 1 << 20, 200


def parse_times(column: pa.ChunkedArray, time_format: str | None) -> Floats:
    """NaN where a value cannot be read. `time_format` is a unit or a `strptime` pattern."""
    if pa.types.is_temporal(column.type):
        micros = column.cast(pa.timestamp("us", "UTC"), safe=False).cast(pa.int64())
        return micros.to_numpy() / 1e6
    text = as_text(column)
    if time_format in _PER_SECOND:
        return parse_numbers(text) / _PER_SECOND[time_format]
    if time_format == "days":
        return ((parse_numbers(text) - _SPREADSHEET_1970) * DAY).round(3)
    if time_format is not None:
        return _parse_dates(text, time_format)
    sample = [value for value in text[:_SAMPLE].to_pylist() if value]
    if sample and pc.all(pc.match_substring_regex(text, _COMPACT_DATE)).as_py():
        return _parse_dates(text, "%Y%m%d%H%M%S"[: len(sample[0]) - 2])
    if 2 * sum(bool(re.match(_NUMBER, value)) for value in sample) > len(sample):
        return _epoch_seconds(parse_numbers(text))
    if 2 * np.isfinite(_parse_dates(pa.array(sample), "ISO8601")).sum() > len(sample):
        return _parse_dates(text, "ISO8601")
    return _parse_local_dates(text, sample)


def format_time(seconds: float) -> str:
    return str(np.datetime64(int(np.clip(seconds, -1e15, 1e15)), "s")).replace("T", " ")


def as_text(column: pa.ChunkedArray) -> pa.ChunkedArray:
    try:
        return pc.utf8_trim_whitespace(column.cast(pa.string())).fill_null("")
    except pa.ArrowException as error:
        raise UserError(f"A column of type {column.type} holds neither ids nor times.") from error


def parse_numbers(text: pa.ChunkedArray) -> Floats:
    numbers = pc.if_else(pc.match_substring_regex(text, _NUMBER), text, "nan")
    return pc.replace_substring(numbers, ",", ".").cast(pa.float64()).to_numpy()


def _epoch_seconds(numbers: Floats) -> Floats:
    """The unit is the one that puts the middle click before the year 5000."""
    middle = np.nanmedian(numbers)
    if np.nanmin(numbers) > _SPREADSHEET_1970 and np.nanmax(numbers) < 2.5 * _SPREADSHEET_1970:
        raise UserError(
            f"The time {middle:g} is ambiguous: a spreadsheet's date, or seconds? "
            "Add --time-format days or --time-format s."
        )
    per_second = next((scale for scale in _PER_SECOND.values() if middle / scale < 1e11), 1e9)
    seconds = numbers / per_second
    if middle > 1e8:  # real dates: a value a hundred times off is in another unit
        seconds[(numbers > 100 * middle) | (numbers < middle / 100)] = np.nan
    return seconds


def _parse_dates(text: pa.ChunkedArray, pattern: str) -> Floats:
    seconds = np.empty(len(text))
    for start in range(0, len(text), _CHUNK):
        # pandas reads 'now' and 'today', and a bare year, as dates.
        chunk = text[start : start + _CHUNK]
        chunk = pc.if_else(pc.greater(pc.utf8_length(chunk), 5), chunk, "")
        if pattern == "ISO8601":
            chunk = pc.replace_substring(pc.replace_substring(chunk, " UTC", "Z"), ",", ".")
        try:
            dates = pd.to_datetime(chunk.to_pandas(), format=pattern, utc=True, errors="coerce")
        except (ValueError, re.error) as error:
            raise UserError(f"--time-format '{pattern}' is not usable: {error}") from error
        seconds[start : start + _CHUNK] = (dates - pd.Timestamp(0, tz="UTC")).dt.total_seconds()
    return seconds


def _parse_local_dates(text: pa.ChunkedArray, sample: list[str]) -> Floats:
    """Of the spellings that fit the first values, the one that fits the whole column best."""
    patterns = [date + clock for date, clock in product(_LOCAL_DATES, _CLOCKS)]
    fitting = [p for p in patterns if np.isfinite(_parse_dates(pa.array(sample[:5]), p)).any()]
    readings = {pattern: _parse_dates(text, pattern) for pattern in fitting}
    if not readings:
        return np.full(len(text), np.nan)
    failures = {pattern: np.isnan(seconds).sum() for pattern, seconds in readings.items()}
    best, *rivals = (p for p in fitting if failures[p] == min(failures.values()))
    for rival in rivals:
        if len(differing := np.flatnonzero(np.abs(readings[best] - readings[rival]) > 0)):
            raise UserError(
                f"The time '{text[differing[0]]}' is ambiguous: which part is the day? "
                f"Add --time-format '{best}' or --time-format '{rival}'."
            )
    return readings[best]
