"""The files of a log: those that are named, and those in folders and archives."""

import bz2
import csv
import gzip
import io
import lzma
import re
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path, PurePosixPath
from typing import IO, Any
from urllib.parse import unquote

import pyarrow as pa

from recbole_stchgat.data.logs import limits
from recbole_stchgat.errors import UserError

Opener = Callable[[], AbstractContextManager[IO[bytes]]]

_DECOMPRESSORS: dict[str, Callable[[IO[bytes]], Any]] = {
    ".gz": gzip.open,
    ".gzip": gzip.open,
    ".bz2": bz2.open,
    ".xz": lzma.open,
    ".lzma": lzma.open,
    ".zst": partial(pa.CompressedInputStream, compression="zstd"),
    ".lz4": partial(pa.CompressedInputStream, compression="lz4"),
}
# What systems and export tools leave beside the data, and what people add to it.
_HIDDEN = re.compile(
    r"\.[^.].*|~\$.*|__MACOSX|_(SUCCESS|(common_)?metadata|temporary|(started|committed)_.*)"
    r"|Thumbs\.db|desktop\.ini"
)
_DOCUMENT = re.compile(
    r"(readme|licen[cs]e|manifest|notes|sha\d+sums)\b.*"
    r"|.*\.(md|rst|pdf|docx?|html?|png|jpe?g|py|ipynb|sql|sh|ya?ml|md5|sha\d+|item|user)",
    re.IGNORECASE,
)
_DAMAGED = (
    *(OSError, EOFError, zlib.error, lzma.LZMAError, zipfile.BadZipFile, tarfile.TarError),
    *(csv.Error, pa.ArrowException),
)


@contextmanager
def reading(name: str) -> Iterator[None]:
    """Turns the errors of the file readers into messages for the user."""
    try:
        yield
    except (PermissionError, MemoryError):  # which say nothing of the file's content
        raise
    except UnicodeError as error:
        raise UserError(f"Cannot decode {name}: {error}. Name its `encoding`.") from error
    except _DAMAGED as error:
        if "UTF8" in str(error):
            raise UserError(f"{name} is not UTF-8 ({error}). Name its `encoding`.") from error
        raise UserError(
            f"Cannot read {name}: {str(error).rstrip('.')}. "
            "If it is damaged or cut off, copy or export it again."
        ) from error


@dataclass(frozen=True)
class LogFile:
    name: str  # for messages. A member of an archive is ARCHIVE/MEMBER
    suffix: str  # in lower case, without that of the compression
    opener: Opener
    stored_size: int  # of the file on disk that holds it
    partition: dict[str, str] = field(default_factory=dict)  # from folders such as `day=3`

    @contextmanager
    def open(self) -> Iterator[IO[bytes]]:
        with reading(self.name), self.opener() as stream:
            yield stream

    def read(self, size: int = -1) -> bytes:
        with self.open() as stream:
            return stream.read(size)

    def seekable(self) -> IO[bytes] | str:
        """For readers that jump about in a file, which a compressed stream does very slowly."""
        is_plain = isinstance(self.opener, _OnDisk)
        return self.name if is_plain else io.BytesIO(self.read())


@dataclass(frozen=True)
class _OnDisk:
    path: Path

    def __call__(self) -> IO[bytes]:
        return self.path.open("rb")


class _Metered(io.RawIOBase):
    """A decompressed stream, whose size nobody knows until it has been read."""

    def __init__(self, stream: IO[bytes], file: LogFile) -> None:
        self.stream, self.file, self.size = stream, file, 0

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        data = self.stream.read(len(buffer))
        self.size += len(data)
        limits.check_unpacked(self.file.name, self.size, self.file.stored_size)
        buffer[: len(data)] = data
        return len(data)


class FileFinder:
    """Yields the files under some paths, and notes those that are plainly not data."""

    def __init__(self, paths: Sequence[Path]) -> None:
        self.paths = paths
        self.passed_over: list[str] = []
        self._unpacked = self._count = 0

    def __iter__(self) -> Iterator[LogFile]:
        # A file that is named twice, or named and in a folder, is read once.
        found = {path.resolve(): (path, within) for path, within in self._on_disk()}
        sizes = [path.stat().st_size for path in found]
        limits.check_bytes("The log", sum(sizes))
        for (path, within), size in zip(found.values(), sizes, strict=True):
            self._unpacked = 0
            file = LogFile(str(path), path.suffix.lower(), _OnDisk(path), size, _partition(within))
            yield from self._unpack(file, depth=1)

    def _on_disk(self) -> Iterator[tuple[Path, str]]:
        for path in self.paths:
            if path.is_dir():
                for inner in sorted(path.rglob("*"), key=natural_order):
                    within = inner.relative_to(path).as_posix()
                    if inner.is_file() and self._is_data(within):
                        yield inner, within
            elif path.is_file():
                yield path, ""
            elif path.exists():
                raise UserError(f"{path} is a pipe or a device. Save the log as a file first.")
            else:
                raise UserError(f"There is no file {path}.")

    def _is_data(self, within: str) -> bool:
        self._count += 1
        limits.check_files("The log", self._count)
        parts = PurePosixPath(within).parts
        if any(map(_HIDDEN.fullmatch, parts)):
            return False
        if is_document := _DOCUMENT.fullmatch(parts[-1]):
            self.passed_over.append("/".join(parts))
        return not is_document

    def _unpack(self, file: LogFile, depth: int) -> Iterator[LogFile]:
        file = decompressed(file)
        if file.suffix not in (".zip", ".tar"):
            yield file
            return
        limits.check_archive_depth(file.name, depth)
        members = self._zip_members if file.suffix == ".zip" else self._tar_members
        with reading(file.name):
            for name, opener in members(file):
                suffix = PurePosixPath(name).suffix.lower()
                member = LogFile(
                    f"{file.name}/{name}", suffix, opener, file.stored_size, _partition(name)
                )
                yield from self._unpack(member, depth + 1)

    def _zip_members(self, file: LogFile) -> Iterator[tuple[str, Opener]]:
        # Left open, since a member is read again to name a bad line. It closes when it is freed.
        archive = zipfile.ZipFile(file.seekable())
        members = [m for m in archive.infolist() if not m.is_dir() and self._is_data(m.filename)]
        self._count_unpacked(file, sum(member.file_size for member in members))
        for member in sorted(members, key=lambda member: natural_order(member.filename)):
            yield member.filename, partial(_open_member, archive, member)

    def _tar_members(self, file: LogFile) -> Iterator[tuple[str, Opener]]:
        # A compressed tar can only be read from its start, so its members are held in memory.
        contents = []
        with file.open() as stream, tarfile.open(fileobj=stream, mode="r|") as archive:
            for member in archive:
                self._count_unpacked(file, member.size)
                if member.isfile() and self._is_data(member.name):
                    contents.append((member.name, (archive.extractfile(member) or stream).read()))
        for name, content in sorted(contents, key=lambda pair: natural_order(pair[0])):
            yield name, partial(io.BytesIO, content)

    def _count_unpacked(self, archive: LogFile, size: int) -> None:
        self._unpacked += size
        limits.check_unpacked(archive.name, self._unpacked, archive.stored_size)


def decompressed(file: LogFile) -> LogFile:
    """The file within, if its ending says that it is compressed."""
    is_tgz = file.suffix == ".tgz"
    if (decompress := _DECOMPRESSORS.get(".gz" if is_tgz else file.suffix)) is None:
        return file

    @contextmanager
    def opener() -> Iterator[IO[bytes]]:
        with file.opener() as packed, decompress(packed) as stream:
            yield io.BufferedReader(_Metered(stream, file), 1 << 20)

    inner = ".tar" if is_tgz else PurePosixPath(PurePosixPath(file.name).stem).suffix.lower()
    return replace(file, suffix=inner, opener=opener)


def natural_order(path: object) -> list[Any]:
    """A sort key that puts `part-2` before `part-10`."""
    parts = re.split(r"([0-9]+)", str(path))
    return [int(part) if place % 2 else part for place, part in enumerate(parts)]


def _open_member(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> IO[bytes]:
    try:
        return archive.open(member)
    except RuntimeError as error:  # a password, or a method of compression that Python lacks
        raise UserError(
            f"{member.filename} has a password or an unusual compression. Unpack the archive first."
        ) from error


def _partition(within: str) -> dict[str, str]:
    pairs = (folder.partition("=") for folder in PurePosixPath(within).parent.parts)
    return {
        key: "" if value == "__HIVE_DEFAULT_PARTITION__" else unquote(value)
        for key, equals, value in pairs
        if equals
    }
