"""The user's cache folder, and what is kept there because it is costly to work out."""

import contextlib
import hashlib
import os
from collections.abc import Iterable
from pathlib import Path

import platformdirs

from rolecall.io.files import replacing

SETTING = "ROLECALL_CACHE"


def location(given: str | os.PathLike[str] | None = None) -> Path:
    folder = given or os.environ.get(SETTING) or platformdirs.user_cache_dir("rolecall")
    return Path(folder).expanduser().absolute()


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
