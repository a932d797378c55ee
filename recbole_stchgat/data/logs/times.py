"""Click times, as seconds since 1970. A time without a zone is taken as UTC."""

import re
import time
from collections.abc import Sequence
from contextlib import suppress
from itertools import product

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import ArrayLike

from recbole_stchgat.data.logs.cells import (
    NUMBER,
    TEXT,
    Column,
    as_numbers,
    as_text,
    matches,
    sample_of,
)
from recbole_stchgat.data.ragged import Floats, Mask
from recbole_stchgat.data.sessions import DAY
from recbole_stchgat.errors import UserError

FIRST_REAL_TIME = 1e8  # in 1973. Smaller numbers count steps, or seconds from some other start

_PER_SECOND = {"s": 1.0, "ms": 1e3, "us": 1e6, "ns": 1e9}
_SPREADSHEET_1970 = 25569  # spreadsheets count days from the end of 1899
_MONTH_AND_DAY = r"(0[1-9]|1[0-2])(0[1-9]|[12]\d|3[01])"
_COMPACT_DATE = rf"(19|20)\d\d{_MONTH_AND_DAY}([0-2]\d([0-5]\d){{0,2}})?"
_SHORT_COMPACT_DATE = rf"\d\d{_MONTH_AND_DAY}([0-2]\d[0-5]\d[0-5]\d)?"
_ZONE = r"\d[T ]\d.*(Z|[-+]\d\d?(:?\d\d)?)$"
_LOCAL_DATES = [
    *(f"{first}{mark}{second}{mark}{year}" for (first, second), mark, year in
      product([("%d", "%m"), ("%m", "%d")], "/.-", ["%Y", "%y"])),
    *(date.replace("%b", month) for date, month in
      product(["%d %b %Y", "%d-%b-%Y", "%d-%b-%y", "%b %d, %Y", "%b %d %Y"], ["%b", "%B"])),
    *(f"{year}{mark}%m{mark}%d" for year, mark in product(["%Y", "%y"], "-/.")),
]  # fmt: skip
_CLOCKS = [" %H:%M:%S", " %H:%M", "", " %H:%M:%S.%f", " %I:%M %p", " %I:%M:%S %p"]
_CHUNK = 1 << 20


def in_the_future(seconds: ArrayLike) -> Mask:
    """Which times cannot have been yet. A day's slack allows for local times taken as UTC.

    >>> in_the_future([1.7e9, 4.1e9]).tolist()
    [False, True]
    """
    return np.asarray(seconds) > time.time() + DAY


def far_from_the_rest(seconds: Floats) -> Mask:
    """Times that a wrong clock wrote: a date of zero, or a few clicks long after all the others."""
    known = seconds[:: len(seconds) // 100_000 + 1]
    known = known[np.isfinite(known)]
    if not len(known) or np.median(known) < FIRST_REAL_TIME:
        return np.zeros(len(seconds), bool)
    first, last = np.quantile(known, [0.01, 0.99], method="lower")
    latest = last + max(90 * DAY, 3 * (last - first)) if len(known) >= 50 else np.inf
    return (seconds < 2 * DAY) | (seconds > latest)


def format_time(seconds: float) -> str:
    return str(np.datetime64(int(np.clip(seconds, -1e15, 1e15)), "s")).replace("T", " ")


def looks_like_times(column: Column) -> bool:
    """Whether a column that is not named like a time holds dates all the same."""
    sample = sample_of(column)
    if _mostly(r"1\d{9}(\d{3}){0,3}(\.\d+)?", sample):
        return not in_the_future(float(sample[0][:10]))
    return _mostly(r"(\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.]\d{4})([T ].*)?", sample)


def looks_like_clocks(column: Column) -> bool:
    """Whether a column holds times of day, without their dates."""
    return _mostly(r"\d\d?:\d\d(:\d\d([.,]\d+)?)?( ?[AP]M)?", sample_of(column))


def parse_times(column: Column, time_format: str | None) -> Floats:
    """NaN where a value cannot be read. `time_format` is a unit or a `strptime` pattern."""
    if pa.types.is_timestamp(column.type):
        return as_numbers(column.cast(pa.int64())) / _PER_SECOND[column.type.unit]
    if pa.types.is_date(column.type):
        return parse_times(column.cast(pa.timestamp("ms")), None)
    if pa.types.is_duration(column.type):
        return as_numbers(column.cast(pa.int64())) / _PER_SECOND[column.type.unit]
    if time_format in (*_PER_SECOND, "order"):
        return as_numbers(column) / _PER_SECOND.get(time_format, 1)
    if time_format == "days":
        return ((as_numbers(column) - _SPREADSHEET_1970) * DAY).round(3)
    if pa.types.is_floating(column.type):  # a date in digits, in a column with gaps
        with suppress(pa.ArrowInvalid):
            column = column.cast(pa.int64())
    if time_format is not None:
        return _parse_dates(column, time_format)

    sample = sample_of(column) or sample_of(column.filter(pc.not_equal(as_text(column), "")))
    if _mostly(_COMPACT_DATE, sample, 0.9):
        return _parse_dates(column, "%Y%m%d%H%M%S"[: _usual_length(sample) - 2])
    if _mostly(_SHORT_COMPACT_DATE, sample, 0.9):
        pattern = "%y%m%d%H%M%S"[: _usual_length(sample)]
        unit = "ms" if len(pattern) > 6 else "s"
        raise UserError(
            f"The time {sample[0]} is ambiguous: a date without its century, or a count? "
            f"Add `time_format='{pattern}'` or `time_format='{unit}'`."
        )
    if _mostly(r"\d([.,]\d{1,5})?E\+\d\d", sample):
        raise UserError(
            f"The time {sample[0]} has been rounded by a spreadsheet. Export the log again, or add "
            "`time_column='none'` to go by the rows' order."
        )
    if _mostly(NUMBER, sample):
        return _epoch_seconds(as_numbers(column))
    if _mostly(r"\d{4}[-/.]?\d.*", sample) and _fits(sample, "ISO8601") > 0.5:
        return _parse_dates(column, "ISO8601")
    return _parse_local_dates(column, sample)


def _mostly(pattern: str, sample: Sequence[str], share: float = 0.5) -> bool:
    return sum(bool(re.fullmatch(pattern, value)) for value in sample) > share * len(sample)


def _usual_length(sample: Sequence[str]) -> int:
    return sorted(map(len, sample))[len(sample) // 2]


def _fits(sample: Sequence[str], pattern: str) -> float:
    return np.isfinite(_parse_dates(pa.array(sample, TEXT), pattern)).mean()


def _epoch_seconds(numbers: Floats) -> Floats:
    """The unit is the one that puts the middle click before the year 5000."""
    middle = np.nanmedian(numbers)
    low, high = np.nanquantile(numbers[:: len(numbers) // 100_000 + 1], [0.05, 0.95])
    if _SPREADSHEET_1970 < low <= high < 2.5 * _SPREADSHEET_1970:
        raise UserError(
            f"The time {middle:g} is ambiguous: a spreadsheet's date, or seconds? "
            "Add `time_format='days'` or `time_format='s'`."
        )
    per_second = next((scale for scale in _PER_SECOND.values() if middle / scale < 1e11), 1e9)
    seconds = numbers / per_second
    if middle > FIRST_REAL_TIME:  # a value a hundred times off is in another unit
        seconds[(numbers > 100 * middle) | (numbers < middle / 100)] = np.nan
    return seconds


def _parse_dates(column: Column, pattern: str) -> Floats:
    seconds = np.empty(len(column))
    for start in range(0, len(column), _CHUNK):
        text = as_text(column[start : start + _CHUNK])
        # pandas reads 'now' and 'today', and a bare year, as dates.
        text = pc.if_else(pc.greater(pc.binary_length(text), 5), text, None)
        seconds[start : start + _CHUNK] = (
            _parse_iso(text) if pattern == "ISO8601" else _parse_with_pandas(text, pattern)
        )
    return seconds


def _parse_iso(text: Column) -> Floats:
    # Arrow is many times faster than pandas, but only reads a column that is spelt in one way.
    for zone in ("UTC", None):
        with suppress(pa.ArrowInvalid):
            text[:1].cast(kind := pa.timestamp("us", zone))  # failing on all the rows is slow
            return parse_times(text.cast(kind), None)
    text = pc.replace_substring_regex(text.fill_null(""), " ?(UTC|GMT)$", "Z")
    text = pc.replace_substring(text, ",", ".")
    # Read apart, because pandas gives a time without a zone that of the row before.
    seconds, has_zone = np.empty(len(text)), matches(text, _ZONE)
    for rows in (has_zone, ~has_zone):
        seconds[rows] = _parse_with_pandas(text.filter(rows), "ISO8601")
    return seconds


def _parse_with_pandas(text: Column, pattern: str) -> Floats:
    try:
        dates = pd.to_datetime(text.to_pandas(), format=pattern, utc=True, errors="coerce")
    except (ValueError, re.error) as error:
        raise UserError(f"`time_format='{pattern}'` is not usable: {error}") from error
    return (dates - pd.Timestamp(0, tz="UTC")).dt.total_seconds().to_numpy()


def _parse_local_dates(column: Column, sample: list[str]) -> Floats:
    """Of the spellings that fit the sample, the one that fits the whole column best."""
    few = sample[:: len(sample) // 5 + 1]
    patterns = {
        date: fitting[0]
        for date in (_LOCAL_DATES if few else ())
        if (fitting := [date + clock for clock in _CLOCKS if _fits(few, date + clock)])
    }
    if not patterns:
        return np.full(len(column), np.nan)
    readings = {date: _parse_with_any_clock(column, date) for date in patterns}
    failures = {date: (np.isnan(s) | in_the_future(s)).sum() for date, s in readings.items()}
    fitting = [date for date in readings if failures[date] == min(failures.values())]
    # In 24/03/05 the year may come first or last. Days misread as years spread a log over decades.
    spans = {date: np.nanmax(readings[date]) - np.nanmin(readings[date]) for date in fitting}
    shortest = min(spans.values())
    best, *rivals = (date for date in fitting if spans[date] < 2 * shortest + 360 * DAY)
    for rival in rivals:
        if len(differing := np.flatnonzero(np.abs(readings[best] - readings[rival]) > 0)):
            choices = (f"`time_format='{patterns[date]}'`" for date in (best, *rivals))
            raise UserError(
                f"The time '{column[differing[0]]}' is ambiguous: which part is the day? "
                f"Add {' or '.join(choices)}."
            )
    return readings[best]


def _parse_with_any_clock(column: Column, date: str) -> Floats:
    """Spreadsheets leave out seconds that are zero, and the whole clock at midnight."""
    seconds = np.full(len(column), np.nan)
    for clock in _CLOCKS:
        unread = np.isnan(seconds)
        seconds[unread] = _parse_dates(column.filter(unread), date + clock)
    return seconds
