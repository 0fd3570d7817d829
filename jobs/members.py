"""The files under some paths, through folders, zips and gzip. Nothing is unpacked to disk."""

import gzip
import itertools
import os
import zipfile
import zlib
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path, PurePosixPath
from typing import IO, Any

from ..schemas.errors import Refused
from .textfiles import GZIP_MAGIC, decoded

MAX_BYTES = 256 << 20
"""The most that is read whole."""

READ_ERRORS = (OSError, EOFError, ValueError, zlib.error, zipfile.BadZipFile, NotImplementedError, RuntimeError)
"""What a damaged, encrypted or oddly compressed file raises."""

_ZIP_MAGIC = (b"PK\x03\x04", b"PK\x05\x06")
_ZIP_DEPTH = 2


@dataclass(frozen=True)
class Member:
    name: str
    _open: Callable[[], IO[bytes]]

    @contextmanager
    def open(self) -> Iterator[IO[bytes]]:
        with ExitStack() as stack:
            file: Any = stack.enter_context(self._open())
            if file.peek(2).startswith(GZIP_MAGIC):
                file = stack.enter_context(gzip.open(file))
            yield file

    def start(self) -> bytes:
        with self.open() as file:
            return file.read(2048)

    def read(self) -> bytes:
        """As UTF-8, however it was saved."""
        with self.open() as file:
            data = file.read(MAX_BYTES + 1)
        if len(data) > MAX_BYTES:
            raise ValueError(f"it is over the limit of {MAX_BYTES >> 20} MB")
        return data if data.isascii() and 0 not in data[:4] else decoded(data).encode()


def files(paths: Iterable[Path]) -> list[Path]:
    """In the order given; within a folder, by name."""
    found: list[Path] = []
    for path in paths:
        if not path.exists():
            raise Refused(f"there is no file or folder {path}")
        found += _under(path) if path.is_dir() else [path]
    return found


def folders(paths: Sequence[Path]) -> Iterator[list[Member]]:
    """The members that lie side by side, a folder at a time. Each can be read until the next folder is asked for."""
    for _, siblings in itertools.groupby(paths, key=lambda path: path.parent):
        yield from _unzipped([Member(str(path), partial(_open_file, path)) for path in siblings], _ZIP_DEPTH)


def _open_file(path: Path) -> IO[bytes]:
    return path.open("rb")


def _under(folder: Path) -> Iterator[Path]:
    def refuse(error: OSError) -> None:
        raise Refused(f"cannot list {error.filename}: {error.strerror}")

    for parent, children, names in os.walk(folder, onerror=refuse, followlinks=True):
        children[:] = sorted(child for child in children if not _is_clutter(child))
        yield from (Path(parent, name) for name in sorted(names) if not _is_clutter(name))


def _is_clutter(name: str) -> bool:
    return name.startswith(".") or name in ("__MACOSX", "Thumbs.db", "desktop.ini")


def _unzipped(members: Sequence[Member], depth: int) -> Iterator[list[Member]]:
    """A zip that cannot be opened stays a member, for its reader to report."""
    plain = []
    for member in members:
        with ExitStack() as stack:
            archive = _as_zip(member, stack, depth)
            if archive is None:
                plain.append(member)
                continue
            if plain:  # keep the order of loading
                yield plain
                plain = []
            by_folder = defaultdict(list)
            for entry in archive.infolist():
                path = PurePosixPath(entry.filename.replace("\\", "/"))
                if not entry.is_dir() and not any(map(_is_clutter, path.parts)):
                    by_folder[path.parent].append(Member(f"{member.name}/{path}", partial(archive.open, entry)))
            for siblings in by_folder.values():
                yield from _unzipped(siblings, depth - 1)
    if plain:
        yield plain


def _as_zip(member: Member, stack: ExitStack, depth: int) -> zipfile.ZipFile | None:
    # Inside a zip, go by the name, or each of its many thousand members would be opened once more.
    if depth == 0 or (depth < _ZIP_DEPTH and not member.name.lower().endswith(".zip")):
        return None
    try:
        if is_zip(member.start()):
            return stack.enter_context(zipfile.ZipFile(stack.enter_context(member.open())))
    except READ_ERRORS:
        pass
    return None


def is_zip(start: bytes) -> bool:
    return start.startswith(_ZIP_MAGIC)
