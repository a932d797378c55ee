"""How large and how deeply nested a log may be. docs/logs.md states the same."""

from recbole_stchgat.errors import UserError

MAX_ROWS = 200_000_000
MAX_BYTES = 50 * 10**9
MAX_FILES = 100_000
MAX_ARCHIVE_DEPTH = 3
MAX_NESTING = 20  # lists and records within one value
MAX_EXPANSION = 200  # real logs shrink 5 to 50 times when compressed
ANY_EXPANSION_BYTES = 200 * 10**6


def check_rows(name: str, rows: int) -> None:
    if rows > MAX_ROWS:
        raise UserError(f"{name} is over the limit of {MAX_ROWS:,} rows. Export a shorter period.")


def check_bytes(name: str, size: int) -> None:
    if size > MAX_BYTES:
        raise UserError(
            f"{name} is over the limit of {MAX_BYTES // 10**9} GB. Export a shorter period."
        )


def check_unpacked(name: str, unpacked: int, packed: int) -> None:
    check_bytes(name, unpacked)
    if unpacked > max(ANY_EXPANSION_BYTES, MAX_EXPANSION * packed):
        raise UserError(
            f"{name} is over the limit: it unpacks to more than {MAX_EXPANSION} times its size. "
            "If it is a real log, unpack it first."
        )


def check_files(name: str, files: int) -> None:
    if files > MAX_FILES:
        raise UserError(f"{name} is over the limit of {MAX_FILES:,} files. Join them first.")


def check_archive_depth(name: str, depth: int) -> None:
    if depth > MAX_ARCHIVE_DEPTH:
        raise UserError(
            f"{name} is over the limit of {MAX_ARCHIVE_DEPTH} archives within one another. "
            "Unpack it first."
        )


def check_nesting(name: str, depth: int) -> None:
    if depth > MAX_NESTING:
        raise UserError(
            f"{name} is over the limit of {MAX_NESTING} lists and records within one another. "
            "Export only the session, the item and the time."
        )
