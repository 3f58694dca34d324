"""Reading a file in a child process that has a memory limit.

A few hundred bytes of Parquet can stand for gigabytes, and pyarrow has no limit of its own.
The child asks this process for the file's bytes, so the file may be anywhere.
"""

import io
from collections.abc import Callable, Iterator
from typing import IO, Any, NamedTuple

from rolecall import limits
from rolecall.errors import RolecallError
from rolecall.io import processes

_MOST_AT_ONCE = 4_000_000
_CRASH = "The file crashed the process that read it"


class _Wanted(NamedTuple):
    place: int
    size: int


def confined[Item](
    read: Callable[[IO[bytes]], Iterator[Item]], file: IO[bytes], check_time: Callable[[], object]
) -> Iterator[Item]:
    """What `read(file)` yields. `check_time` raises once the time is up."""
    call = processes.call_of(_send_items, (read, file.seek(0, io.SEEK_END)))
    with (
        processes.limit_errors(limits.OPENING, limits.PARQUET_MEMORY, _CRASH),
        processes.single_call(call) as child,
    ):
        while (message := child.result(pulse=check_time)) is not None:
            check_time()
            if isinstance(message, _Wanted):
                file.seek(message.place)
                child.send(file.read(message.size))
            else:
                yield message


def _send_items(read: Any, size: int) -> None:
    processes.limit_memory(limits.PARQUET_MEMORY)
    try:
        for item in read(_Remote(size)):
            processes.send_to_parent(item)
    except RolecallError, MemoryError:
        raise
    except Exception:  # A damaged file can make pyarrow raise almost anything.
        raise processes.CrashError from None


class _Remote(io.RawIOBase):
    def __init__(self, size: int) -> None:
        self._size, self._place = size, 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        self._place = offset + (0, self._place, self._size)[whence]
        return self._place

    def read(self, size: int = -1) -> bytes:
        left = max(self._size - self._place, 0)
        wanted, parts = left if size < 0 else min(size, left), []
        # In parts, since the parent holds each of them too.
        for start in range(0, wanted if self._place >= 0 else 0, _MOST_AT_ONCE):
            part = _Wanted(self._place + start, min(wanted - start, _MOST_AT_ONCE))
            parts.append(processes.ask_parent(part))
        self._place += sum(map(len, parts))
        return b"".join(parts)
