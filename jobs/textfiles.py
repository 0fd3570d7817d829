"""Text files as people save them: compressed or not, in any of the encodings that editors and shells write."""

import codecs
import gzip
import io
import re
import shutil
import sys
import tempfile
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import IO, Any

from ..schemas.errors import Refused

_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
    codecs.BOM_UTF8: "utf-8-sig",
}
_UNDECODED = re.compile("[\udc80-\udcff]")
_DECODED = re.compile("[^\x00-\x7f\udc80-\udcff]")

GZIP_MAGIC = b"\x1f\x8b"


def wide_encoding(start: bytes) -> str | None:
    """The encoding that a file's first bytes give away: by a byte-order mark, or by UTF-16's zero bytes."""
    for mark, encoding in _MARKS.items():
        if start.startswith(mark):
            return encoding
    if len(start) >= 4 and start[:4].count(0) == 2:
        return "utf-16-be" if start[0] == 0 else "utf-16-le"
    return None


def decoded(data: bytes) -> str:
    """For a file that is read whole, or its beginning."""
    return data.decode(wide_encoding(data) or _narrow_encoding(io.BytesIO(data)), errors="replace")


@contextmanager
def open_text(path: Path) -> Iterator[IO[str]]:
    """`-` is standard input. Any line ending reads as a newline; a byte that is not text, as a lone surrogate."""
    try:
        with ExitStack() as stack:
            file: Any = sys.stdin.buffer if str(path) == "-" else stack.enter_context(path.open("rb"))
            if not file.seekable():
                source, file = file, stack.enter_context(tempfile.TemporaryFile())
                shutil.copyfileobj(source, file)
                file.seek(0)
            if _peek(file).startswith(GZIP_MAGIC):
                file = stack.enter_context(gzip.open(file))
            encoding = wide_encoding(_peek(file)) or _narrow_encoding(file)
            yield io.TextIOWrapper(file, encoding, errors="surrogateescape")
    except (OSError, EOFError, zlib.error, UnicodeError) as error:
        raise Refused(f"cannot read {path}: {getattr(error, 'strerror', None) or error}") from None


def lines(file: IO[str], limit: int) -> Iterator[str]:
    """A line of more than `limit` characters is cut just past that, so it never fills the memory."""
    while line := file.readline(limit + 1):
        yield line
        while line and not line.endswith("\n"):
            line = file.readline(limit + 1)


def _peek(file: IO[bytes]) -> bytes:
    start = file.read(4)
    file.seek(0)
    return start


def _narrow_encoding(file: IO[bytes]) -> str:
    """Windows-1252 if the file has bytes that are not UTF-8 and nothing that is; else those bytes are damage."""
    decoder, damaged = codecs.getincrementaldecoder("utf-8")("surrogateescape"), False
    while chunk := file.read(1 << 20):
        text = decoder.decode(chunk)
        if not text.isascii():
            damaged = not _DECODED.search(text) and bool(_UNDECODED.search(text))
            if not damaged:
                break
    file.seek(0)
    return "cp1252" if damaged else "utf-8"
