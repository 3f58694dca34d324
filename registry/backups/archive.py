"""A backup's container: a ZIP file with a manifest, and the SHA-256 of every member."""

import contextlib
import hashlib
import io
import zipfile
import zlib
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import IO, cast

from pydantic import ValidationError

from registry.backups.manifest import FORMAT, BackupError, Heading, Manifest

MANIFEST = "rolecall-backup.json"
SUMS = "SHA256SUMS"

_BLOCK = 1 << 20
_ZIP_START = b"PK\x03\x04"
# What zipfile raises for a damaged file. RuntimeError covers the flags for encryption and for other methods.
_DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, OSError, OverflowError, RuntimeError, ValueError)


def blocks(file: IO[bytes]) -> Iterator[bytes]:
    return iter(lambda: file.read(_BLOCK), b"")


def checksum(file: IO[bytes]) -> str:
    return hashlib.file_digest(cast(io.BufferedIOBase, file), "sha256").hexdigest()


def is_backup(path: Path) -> bool:
    with contextlib.suppress(*_DAMAGE), zipfile.ZipFile(path) as archive:
        return MANIFEST in archive.namelist()
    return False


def manifest_of(path: Path) -> Manifest | None:
    """Unchecked. None if it cannot be read."""
    with contextlib.suppress(*_DAMAGE), zipfile.ZipFile(path) as archive:
        return Manifest.model_validate_json(archive.read(MANIFEST))
    return None


class Writer:
    def __init__(self, archive: zipfile.ZipFile) -> None:
        self._archive = archive
        self.sums: dict[str, str] = {}

    def add(self, name: str, content: Iterable[bytes]) -> None:
        """If `content` raises, the member stays as far as it got, with a checksum that fits."""
        found = hashlib.sha256()
        try:
            with self._archive.open(name, "w", force_zip64=True) as member:
                for block in content:
                    member.write(block)
                    found.update(block)
        finally:
            self.sums[name] = found.hexdigest()

    def finish(self, manifest: Manifest) -> None:
        self.add(MANIFEST, [manifest.model_dump_json().encode()])
        self.add(SUMS, [f"{digest}  {name}\n".encode() for name, digest in self.sums.items()])


@contextlib.contextmanager
def writing(file: IO[bytes]) -> Iterator[Writer]:
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        yield Writer(archive)


class Reader:
    """A backup of which every byte has been checked."""

    def __init__(self, archive: zipfile.ZipFile, path: Path) -> None:
        self._archive, self.path = archive, path
        if MANIFEST not in archive.namelist():
            raise BackupError(f"{path} is not a Rolecall backup: it has no {MANIFEST}.")
        with self._checking(MANIFEST):
            document = archive.read(MANIFEST)
            if (heading := Heading.model_validate_json(document)).format > FORMAT:
                raise BackupError(
                    f"{path} has format {heading.format}, and this release reads up to format {FORMAT}. "
                    f"Restore it with Rolecall {heading.release} or later."
                )
            self.manifest = Manifest.model_validate_json(document)
        with self._checking(SUMS):
            lines = self.open(SUMS).read().decode().splitlines()
            self.sums = {name: digest for digest, name in (line.split(maxsplit=1) for line in lines)}
        self._check_members()

    def open(self, name: str) -> IO[bytes]:
        try:
            return self._archive.open(name)
        except KeyError:
            raise self.damaged(f"{name} is missing") from None

    def damaged(self, cause: str) -> BackupError:
        return BackupError(f"{self.path} is damaged or was altered: {cause}.")

    def _check_members(self) -> None:
        members = {name for name in self._archive.namelist() if not name.endswith("/")}
        if unlisted := members - {SUMS, *self.sums}:
            raise self.damaged(f"{min(unlisted)} has no checksum")
        for name, digest in self.sums.items():
            with self._checking(name), self.open(name) as member:
                if checksum(member) != digest:
                    raise self.damaged(f"{name} does not match its checksum")

    @contextlib.contextmanager
    def _checking(self, name: str) -> Iterator[None]:
        try:
            yield
        except ValidationError as error:
            place = ".".join(map(str, error.errors()[0]["loc"])) or "its top"
            raise self.damaged(f"{name} is not valid at {place}") from None
        except _DAMAGE:
            raise self.damaged(f"{name} cannot be read") from None


@contextlib.contextmanager
def reading(path: Path) -> Iterator[Reader]:
    with _opened(path) as archive:
        yield Reader(archive, path)


def _opened(path: Path) -> zipfile.ZipFile:
    if path.exists() and not path.is_file():
        raise BackupError(f"{path} is not a file. A backup cannot be read from a folder or a pipe.")
    try:
        with path.open("rb") as file:
            start = file.read(len(_ZIP_START))
    except OSError as error:
        raise BackupError(f"{path} cannot be read: {error.strerror}.") from None
    try:
        return zipfile.ZipFile(path)
    except _DAMAGE:
        if _ZIP_START.startswith(start):
            raise BackupError(f"{path} is cut short, or its end is damaged. Copy it again.") from None
        raise BackupError(f"{path} is not a Rolecall backup.") from None
