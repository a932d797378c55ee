"""What a user may say about a log. Whatever is None is worked out from the log."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, fields, replace
from numbers import Real
from typing import Any, Self

from recbole_stchgat.errors import UserError, did_you_mean

NO_TIME = "none"  # as `time_column`: go by the order of the rows. `event_column` takes it too
TIME_UNITS = ("s", "ms", "us", "ns", "days", "order")


@dataclass(frozen=True)
class LogOptions:
    """docs/logs.md describes each option. A list of names may be given as one text with commas."""

    session_column: str | None = None
    user_column: str | None = None
    item_column: str | None = None
    time_column: str | None = None
    time_format: str | None = None
    header: Sequence[str] | None = None
    encoding: str = "utf-8"
    session_gap_minutes: float = 30
    skip_bad_rows: bool = False
    literal_quotes: bool = False
    missing_ids: Sequence[str] | None = None
    keep_columns: Sequence[str] = ()
    event_column: str | None = None
    event_types: Sequence[str] | None = None
    attribute_columns: Sequence[str] | None = None
    context_columns: Sequence[str] | None = None

    def __post_init__(self) -> None:
        for name in (
            "session_column",
            "user_column",
            "item_column",
            "time_column",
            "time_format",
            "event_column",
        ):
            self._require(name, isinstance(getattr(self, name), str | None), "text")
        for name in ("skip_bad_rows", "literal_quotes"):
            self._require(name, isinstance(getattr(self, name), bool), "True or False")
        for name in (
            "header",
            "missing_ids",
            "keep_columns",
            "event_types",
            "attribute_columns",
            "context_columns",
        ):
            self._make_tuple(name)
        object.__setattr__(self, "keep_columns", self.keep_columns or ())
        self._require(
            "session_gap_minutes", is_positive(self.session_gap_minutes), "a number above 0"
        )
        self._require("encoding", _is_encoding(self.encoding), "an encoding such as 'cp1252'")
        self._require(
            "time_format",
            self.time_format in (None, "ISO8601", *TIME_UNITS) or "%" in str(self.time_format),
            f"one of {', '.join(TIME_UNITS)}, or a pattern such as '%d/%m/%Y %H:%M'",
        )

    def updated(self, changes: Mapping[str, Any]) -> Self:
        """With the options that a caller gave as keyword arguments."""
        known = [field.name for field in fields(self)]
        for name in changes.keys() - known:
            raise UserError(f"There is no option '{name}'.{did_you_mean(name, known)}")
        return replace(self, **changes) if changes else self

    def _require(self, name: str, is_met: bool, expected: str) -> None:
        if not is_met:
            raise UserError(f"`{name}` must be {expected}, not {getattr(self, name)!r}.")

    def _make_tuple(self, name: str) -> None:
        if (value := getattr(self, name)) is None:
            return
        self._require(name, isinstance(value, Iterable), "a list, or text with commas")
        if isinstance(value, str):
            value = value.split(",") if value else ()
        object.__setattr__(self, name, tuple(str(part).strip() for part in value))


def is_positive(value: object) -> bool:
    return isinstance(value, Real) and not isinstance(value, bool) and float(value) > 0


def _is_encoding(name: str) -> bool:
    try:
        "a".encode(name)
    except (LookupError, TypeError, ValueError):
        return False
    return True
