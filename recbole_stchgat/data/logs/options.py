"""What a user may say about a log. Whatever is None is worked out from the file."""

from dataclasses import dataclass


@dataclass(frozen=True)
class LogOptions:
    session_column: str | None = None
    user_column: str | None = None
    item_column: str | None = None
    time_column: str | None = None
    time_format: str | None = None
    header: str | None = None
    encoding: str = "utf-8"
    session_gap_minutes: float = 30
    skip_bad_rows: bool = False
