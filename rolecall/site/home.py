"""The data folder, and the secret that is generated in it."""

import contextlib
import logging
import os
import secrets
import stat
import tempfile
from collections.abc import Iterator
from pathlib import Path

import platformdirs

from rolecall.errors import FieldError
from rolecall.site import environment

logger = logging.getLogger(__name__)

DATABASE = "rolecall.sqlite3"
_OTHER_ENTRIES = ("secret", "start.lock", "files", "broker", "scratch")
_OF_OTHERS = stat.S_IRWXG | stat.S_IRWXO


def folder() -> Path:
    """The data folder, created for its owner alone when it is missing."""
    path = Path(environment.HOME.text or platformdirs.user_data_dir("rolecall")).expanduser().absolute()
    try:
        path.mkdir(mode=0o700, parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=path).close()
    except OSError as error:
        raise FieldError(f"Cannot keep data in {path}: {error.strerror}. Set ROLECALL_HOME.") from None
    return path


def make_private(home: Path, database: Path | None) -> None:
    """Close the site's files to other accounts. `database` is SQLite's file, wherever that is."""
    entries = [home / name for name in _OTHER_ENTRIES]
    for file in {home / DATABASE, database or home / DATABASE}:
        entries += [Path(f"{file}{suffix}") for suffix in ("", "-wal", "-shm", "-journal")]
    refused = [path for entry in entries for path in _within(entry) if not _close(path)]
    if refused:
        logger.warning("Other accounts can read %s, and its mode cannot be changed.", refused[0])
    # A folder that holds anything else may be one that others need, such as /srv.
    if set(home.iterdir()) <= set(entries):
        _close(home)


def _within(entry: Path) -> Iterator[Path]:
    yield entry
    for parent, folders, files in os.walk(entry):
        paths = (Path(parent, name) for name in (*folders, *files))
        yield from (path for path in paths if not path.is_symlink())


def _close(path: Path) -> bool:
    try:
        if (mode := stat.S_IMODE(path.stat().st_mode)) & _OF_OTHERS:
            path.chmod(mode & ~_OF_OTHERS)
    except OSError as error:
        return isinstance(error, FileNotFoundError)
    return True


def scratch(home: Path) -> str:
    """For large temporary files. The system's own folder is often small, or held in memory."""
    path = home / "scratch"
    path.mkdir(exist_ok=True)
    return str(path)


def secret(home: Path) -> str:
    """Of several processes that start together, one generates it, and none reads half a file."""
    path = home / "secret"
    if not path.exists():
        with tempfile.NamedTemporaryFile("w", dir=home) as draft:
            draft.write(secrets.token_urlsafe(50))
            draft.flush()
            os.fsync(draft.fileno())
            with contextlib.suppress(FileExistsError):
                os.link(draft.name, path)
    return path.read_text().strip()
