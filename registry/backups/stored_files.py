"""The storage's files, into a backup and out of it."""

from registry.backups.archive import Reader, Writer, blocks, checksum
from registry.backups.manifest import BackupError
from registry.backups.schema import Models
from registry.base import site_files, storage
from registry.base.errors import StorageError
from rolecall.io.wording import counted

# Each column that names a file, and the rows in which it does.
KEY_COLUMNS: dict[tuple[str, str], dict[str, None]] = {
    ("registry_dataset", "key"): {"deleted_at": None},
    ("registry_shard", "key"): {},
    ("registry_shardrun", "output_key"): {},
    ("registry_shardrun", "flagged_key"): {},
    ("registry_datasetresult", "output_key"): {},
}


def named(models: Models) -> set[str]:
    keys: set[str] = set()
    for (table, column), condition in KEY_COLUMNS.items():
        if table in models:
            keys.update(models[table]._base_manager.filter(**condition).values_list(column, flat=True))
    return keys - {""}


class Copier:
    """A file is never written again, so one copy serves every snapshot that names it."""

    def __init__(self, archive: Writer) -> None:
        self._archive = archive
        self._tried: set[str] = set()
        self.gone: set[str] = set()

    def copy(self, keys: set[str]) -> None:
        for key in sorted(keys - self._tried):
            self._tried.add(key)
            try:
                with storage.opened(key) as file:
                    self._archive.add(_member(key), blocks(file))
            except StorageError:
                if storage.exists(key):
                    raise
                self.gone.add(key)


def require_unused(archive: Reader, own_marks: set[str]) -> None:
    remedy = "Give this site an empty data folder or bucket. Or, if it replaces that one, add --take-storage."
    if others := storage.all_keys() - {*archive.manifest.files, *archive.manifest.missing_files}:
        raise BackupError(
            f"The storage holds {counted(len(others), 'file')} not in this backup, such as {min(others)}. "
            f"They may be another site's, and this one would remove them. {remedy}"
        )
    if site_files.owners() - own_marks:
        raise BackupError(f"The storage belongs to another site, which could no longer write to it. {remedy}")


def restore(archive: Reader) -> None:
    """If it fails, the files that it added are removed."""
    added: list[str] = []
    try:
        for key in archive.manifest.files:
            if not storage.exists(key):
                added.append(key)
            _restore(key, archive)
    except BaseException:
        storage.remove(added)
        raise


def _restore(key: str, archive: Reader) -> None:
    """A file that is there already stays, unless it differs, as one that a killed restore left would."""
    with archive.open(_member(key)) as member:
        if storage.exists(key):
            with storage.opened(key) as stored:
                if checksum(stored) == archive.sums[_member(key)]:
                    return
            storage.remove([key])
        if (saved := storage.save_as(key, member)) != key:
            storage.remove([saved])
            raise BackupError(f"The storage would not keep {key} under that name.")


def _member(key: str) -> str:
    return f"files/{key}"
