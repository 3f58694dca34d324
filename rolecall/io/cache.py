"""The user's cache folder, and what is kept there because it is costly to work out."""

import contextlib
import hashlib
import os
from collections.abc import Callable, Iterable
from pathlib import Path

import platformdirs

from rolecall.io.files import replacing

SETTING = "ROLECALL_CACHE"
MAX_BYTES = 512 * 2**20
"""For each kind of result that `kept` holds."""


def location(given: str | os.PathLike[str] | None = None) -> Path:
    folder = given or os.environ.get(SETTING) or platformdirs.user_cache_dir("rolecall")
    return Path(os.path.expanduser(folder)).absolute()  # noqa: PTH111 - Path's raises for an unknown user.


def entry(kind: str, inputs: Iterable[str]) -> Path:
    """Where a result is kept. `inputs` must hold all that decides it, the versions of libraries too."""
    return location() / kind / hashlib.sha256(ascii(list(inputs)).encode()).hexdigest()


def read(path: Path) -> bytes | None:
    try:
        return path.read_bytes()
    except OSError:
        return None


def write(path: Path, data: bytes) -> None:
    """A cache that cannot be written only costs the work again."""
    with contextlib.suppress(OSError), replacing(path) as file:
        file.write(data)


def kept(kind: str, inputs: Iterable[str], make: Callable[[], bytes]) -> bytes:
    """What `make` returns, from the cache if it is there and whole."""
    path = entry(kind, inputs)
    stored = read(path) or b""
    data = stored[hashlib.sha256().digest_size :]
    if stored.startswith(_seal(path, data)):
        with contextlib.suppress(OSError):
            os.utime(path)
        return data
    data = make()
    write(path, _seal(path, data) + data)
    _trim(path.parent)
    return data


def _seal(path: Path, data: bytes) -> bytes:
    """With the name, so that one entry cannot pass for another."""
    digest = hashlib.sha256(path.name.encode())
    digest.update(data)
    return digest.digest()


def _trim(folder: Path) -> None:
    """What was used longest ago goes first. Another process may be trimming too."""
    found, total = [], 0
    with contextlib.suppress(OSError):
        for path in folder.iterdir():
            with contextlib.suppress(FileNotFoundError):
                found.append((path.stat(), path))
    for status, path in sorted(found, key=lambda each: -each[0].st_mtime_ns):
        total += max(status.st_size, 4096)  # A small file still takes a block.
        if total > MAX_BYTES:
            with contextlib.suppress(OSError):
                path.unlink()
