"""Datasets and what runs make of them. Only Django's storage API is used, so workers need no common disk.

Every file gets a new key and is never written again. It counts once a row of the database names it.
Whatever the storage raises, here or while a file is read, becomes a StorageError.
A running site saves and removes through site_files.py.
"""

import contextlib
import io
import uuid
from collections.abc import Iterable, Iterator
from datetime import datetime
from typing import IO, Any, BinaryIO, cast

from django.conf import settings
from django.core.files import File
from django.core.files.base import ContentFile
from django.core.files.storage import FileSystemStorage, default_storage
from django.http import FileResponse
from django.utils.module_loading import import_string

from registry.base.errors import StorageError
from rolecall.errors import FieldError
from rolecall.site import environment

UPLOADS = "uploads"
RUNS = "runs"
OWNER = "owner"

_BLOCK = 1 << 18


def require_backend() -> None:
    """As a process starts. Django would import the backend only when a file is first needed."""
    try:
        if environment.STORAGE.text:
            import_string(str(settings.STORAGES["default"]["BACKEND"]))
    except (ImportError, TypeError, ValueError) as error:
        raise FieldError(f"ROLECALL_STORAGE names a backend that is not installed: {error}.") from None


def folder_of(run_id: int) -> str:
    return f"{RUNS}/{run_id}"


def save(folder: str, content: bytes | IO[Any]) -> str:
    """Gives the new file's key."""
    return save_as(f"{folder}/{uuid.uuid4().hex}", content)


def save_as(key: str, content: bytes | IO[Any]) -> str:
    """For a key that no file has. Gives it back."""
    if isinstance(content, bytes):
        content = ContentFile(content)
    content.seek(0)
    try:
        with _errors("write to"):
            return default_storage.save(key, content if isinstance(content, File) else File(content))
    except StorageError:
        if _is_local():  # An object store keeps no half of a file, and would only fail again.
            remove([key])
        raise


def opened(key: str) -> BinaryIO:
    with _errors("read from", key):
        return cast(BinaryIO, io.BufferedReader(_Reader(default_storage.open(key), key)))


def read(key: str) -> bytes:
    with _errors("read from", key), default_storage.open(key) as file:
        return bytes(file.read())


def download(key: str, file_name: str) -> FileResponse:
    options = {"content_type": "application/octet-stream", "headers": {"Cache-Control": "private, no-cache"}}
    response = FileResponse(opened(key), as_attachment=True, filename=file_name, **options)
    response.block_size = _BLOCK
    if not _is_local():
        # Given the file itself, waitress reads it in the one thread that serves every connection.
        response.file_to_stream = None
    return response


def exists(key: str) -> bool:
    with _errors("read from"):
        return default_storage.exists(key)


def modified_at(key: str) -> datetime:
    with _errors("read from", key):
        return default_storage.get_modified_time(key)


def remove(keys: Iterable[str]) -> None:
    """What cannot be removed now is left for the next tidying. A storage that is down is asked only once."""
    for key in filter(None, keys):
        try:
            with _errors("remove from"):
                default_storage.delete(key)
        except StorageError:
            if not _is_local():
                return


def keys_in(folder: str) -> Iterator[str]:
    return (f"{folder}/{name}" for name in _listing(folder)[1])


def run_ids() -> list[int]:
    """The runs that have a folder."""
    return [int(name) for name in _listing(RUNS)[0] if name.isdecimal()]


def all_keys() -> set[str]:
    return {key for folder in (UPLOADS, *map(folder_of, run_ids())) for key in keys_in(folder)}


class _Reader(io.RawIOBase):
    """Without it, a parser would take a storage's OSError for damage to the file, and skip those rows."""

    def __init__(self, file: File[Any], key: str) -> None:
        self._file, self._key = file, key

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        if whence == io.SEEK_SET and offset < 0:  # A damaged file can name such a place.
            raise ValueError("A file has no place before its start.")
        with _errors("read from", self._key):
            self._file.seek(offset, whence)
            return int(self._file.tell())

    def readinto(self, buffer: Any) -> int:
        with _errors("read from", self._key):
            data = self._file.read(len(buffer))
        buffer[: len(data)] = data
        return len(data)

    def close(self) -> None:
        self._file.close()
        super().close()


def _listing(folder: str) -> tuple[list[str], list[str]]:
    with _errors("list"), contextlib.suppress(FileNotFoundError):
        return default_storage.listdir(folder)
    return [], []


def _is_local() -> bool:
    return isinstance(default_storage, FileSystemStorage)


@contextlib.contextmanager
def _errors(verb: str, key: str = "") -> Iterator[None]:
    try:
        yield
    except Exception as error:  # Each backend has errors of its own.
        if key and isinstance(error, FileNotFoundError):
            raise StorageError(
                f"The file {key} is not in the storage. The site and all workers need the same one "
                "(ROLECALL_S3_URL or ROLECALL_STORAGE)."
            ) from None
        cause = str(getattr(error, "strerror", None) or error).rstrip(".")
        raise StorageError(f"Cannot {verb} the storage: {cause}.") from error
