"""A dataset file's bytes and text, unpacked as they are read."""

import gzip
import io
import time
import zlib
from typing import Any, BinaryIO, TextIO

from rolecall import limits
from rolecall.errors import LimitError
from rolecall.io.text import open_text

CHUNK = 1 << 16
_ALWAYS_UNPACKED = 64_000_000


class Source:
    """A seekable file, which stays open and is read any number of times.

    An `untrusted` one has a deadline, until whoever opens it has found its first rows.
    """

    def __init__(self, file: BinaryIO, name: str, untrusted: bool = False) -> None:
        self.file = file
        self.name = name
        self.untrusted = untrusted
        self.deadline = time.monotonic() + limits.OPENING.value if untrusted else None
        self.size = file.seek(0, io.SEEK_END)
        limits.DATASET.check(self.size)
        file.seek(0)
        self.is_gzipped = file.read(2) == b"\x1f\x8b"
        self.start = io.BufferedReader(Unpacked(self)).read(8)

    def check_time(self) -> None:
        if self.deadline is not None and time.monotonic() >= self.deadline:
            raise limits.OPENING.error()


class _Cursor(io.RawIOBase):
    """Keeps its own position, so that two readers can share one open file."""

    def __init__(self, file: BinaryIO) -> None:
        self._file = file
        self.place = 0

    def read(self, size: int = -1) -> bytes:
        self._file.seek(self.place)
        data = self._file.read(size)
        self.place += len(data)
        return data


class Unpacked(io.RawIOBase):
    """One reading of a file. Damage ends it early and is kept in `fault`, so what came before is not lost."""

    def __init__(self, source: Source) -> None:
        self.fault = ""
        self._check_time = source.check_time
        self._size = max(source.size, 1)
        self._cursor = _Cursor(source.file)
        self._gzip = gzip.GzipFile(fileobj=self._cursor, mode="rb") if source.is_gzipped else None
        self._unpacked = 0

    @property
    def progress(self) -> float:
        return min(self._cursor.place / self._size, 1)

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        self._check_time()
        data = self._unpack(self._gzip, len(buffer)) if self._gzip else self._cursor.read(len(buffer))
        buffer[: len(data)] = data
        return len(data)

    def _unpack(self, packed: gzip.GzipFile, size: int) -> bytes:
        if self.fault:
            return b""
        try:
            limits.UNPACKED.check(self._unpacked)
            if self._unpacked > _ALWAYS_UNPACKED:
                limits.EXPANSION.check(self._unpacked / self._cursor.place)
            data = packed.read1(size)
        except EOFError:
            self.fault = "The gzip file is cut short here."
        except (gzip.BadGzipFile, zlib.error) as error:
            self.fault = f"The gzip file is damaged, and rows before this one may be too: {error}."
        except LimitError as error:
            self.fault = f"{error} The rest of the file was not read."
        else:
            self._unpacked += len(data)
            return data
        return b""


class Text:
    """Bad bytes come as lone surrogates, so that they spoil only their own row."""

    def __init__(self, source: Source) -> None:
        self.bytes = Unpacked(source)
        self.limit = int(limits.CONVERSATION.value)
        text = open_text(io.BufferedReader(self.bytes, CHUNK))
        text.reconfigure(errors="surrogateescape" if text.encoding.startswith("utf-8") else "surrogatepass")
        text._CHUNK_SIZE = CHUNK  # type: ignore[attr-defined]
        self._text: TextIO = text

    def line(self, size: int = 0) -> str:
        """The next line, or as much of it as shows that it is over the limit. Empty at the end."""
        try:
            return self._text.readline(size or self.limit + 2)
        except UnicodeError as error:
            self.bytes.fault = self.bytes.fault or f"The file's text is cut short or damaged here: {error}."
            self._text = io.StringIO()
            return ""

    def chunk(self) -> str:
        """Some more text. Empty at the end."""
        lines = []
        room = CHUNK
        while room > 0 and (line := self.line(room)):
            lines.append(line)
            room -= len(line)
        return "".join(lines)
