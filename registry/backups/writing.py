"""`rolecall backup`: one moment of a site, which goes on running."""

import contextlib
import os
from collections.abc import Iterator
from importlib.metadata import version
from pathlib import Path
from typing import Any, cast

from django.db import connection, transaction
from django.utils import timezone

from registry.backups import archive, schema, stored_files, tables
from registry.backups.manifest import FORMAT, BackupError, Manifest
from registry.models import Site
from rolecall.formats.outputs import Kind, Output
from rolecall.io import files
from rolecall.io.wording import counted
from rolecall.site import services
from rolecall.site.schema import explaining

# A session's key would sign in whoever reads the backup. The others are of use only to the running site.
_LEFT_OUT = ("django_session", "registry_worker", "registry_site", "registry_submission")

_MOST_SNAPSHOTS = 50


def back_up(path: Path, allow_missing: bool = False) -> Manifest:
    with explaining(BackupError), files.explaining(path, BackupError):
        _require_site()
        site = _this_site()
        output, earlier = _output(path), _earlier_backup(path, site)
        with output.open() as file, archive.writing(file) as writer:
            if earlier is None:  # An empty file's mode was not chosen for secrets.
                os.fchmod(file.fileno(), 0o600)
            manifest = _write(writer, site, allow_missing)
            _require_no_last_copy(path, earlier, manifest)
            writer.finish(manifest)
    return manifest


def _write(writer: archive.Writer, site: Site | None, allow_missing: bool) -> Manifest:
    """The site removes a file only after its row has let go of it.

    So when a snapshot names a file that is gone, the next one does not, or else the file is really lost.
    """
    migrations = schema.applied()
    models, copier = schema.models_at(migrations), stored_files.Copier(writer)
    # The long part needs no snapshot, and an open one makes the database keep old rows.
    copier.copy(stored_files.named(models))
    for _ in range(_MOST_SNAPSHOTS):
        gone_before = set(copier.gone)
        with _snapshot():
            created_at, keys = timezone.now(), stored_files.named(models)
            if schema.applied() != migrations:
                raise BackupError("The database was migrated during the backup. Try again.")
            copier.copy(keys)
            missing = keys & copier.gone
            if missing - gone_before:
                continue
            if missing and not allow_missing:
                raise _lost(missing)
            kept = [name for name in sorted(models) if name not in _LEFT_OUT]
            return Manifest(
                format=FORMAT,
                release=version("rolecall"),
                created_at=created_at,
                site=site.key.hex if site else "",
                database=services.in_use()["database"],
                migrations=migrations,
                tables={name: tables.dump(models[name], writer) for name in kept},
                files=sorted(keys - missing),
                missing_files=sorted(missing),
            )
    raise BackupError("The site keeps removing files before they can be copied. Try again later.")


@contextlib.contextmanager
def _snapshot() -> Iterator[None]:
    """Every query sees the database as the first one did, and no writer waits."""
    with contextlib.ExitStack() as stack:
        cursor = stack.enter_context(connection.cursor())
        if connection.vendor == "sqlite":  # The site's own transactions begin by taking the write lock.
            sqlite = cast(Any, connection)
            stack.callback(setattr, sqlite, "transaction_mode", sqlite.transaction_mode)
            sqlite.transaction_mode = "DEFERRED"
        with transaction.atomic():
            if connection.vendor == "postgresql":
                cursor.execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY")
            yield


def _this_site() -> Site | None:
    """The database may lack this release's migrations."""
    has_table = Site._meta.db_table in connection.introspection.table_names()
    return Site.objects.only("key", "restored_from").first() if has_table else None


def _require_site() -> None:
    name = connection.settings_dict["NAME"]
    is_absent = connection.vendor == "sqlite" and not Path(name).exists()  # Connecting would create it.
    migrations = [] if is_absent else schema.applied()
    if not migrations:
        raise BackupError(
            f"There is no site in {name}. Set ROLECALL_HOME or DATABASE_URL as the site has it."
        )
    if later := schema.unknown(migrations):
        raise BackupError(f"A later release has migrated {name} ({later}). Back it up with that release.")


def _lost(keys: set[str]) -> BackupError:
    return BackupError(
        f"The storage lacks {counted(len(keys), 'file')} that the database names, such as "
        f"{min(keys)}. Set ROLECALL_HOME, ROLECALL_S3_URL or ROLECALL_STORAGE as the site has it. "
        "If the files are lost, --allow-missing backs up all the rest."
    )


def _output(path: Path) -> Output:
    """An empty file may be replaced, but not one of SQLite's journals."""
    database = connection.settings_dict["NAME"]
    journals = [f"{database}{end}" for end in ("-wal", "-shm")] if connection.vendor == "sqlite" else []
    return Output(path, Kind("a backup", archive.is_backup), journals, BackupError, mode=0o600)


def _earlier_backup(path: Path, site: Site | None) -> Manifest | None:
    """The one to be replaced. It must be of this site, or of the one that this was restored from."""
    if not (path.exists() and path.stat().st_size):
        return None
    earlier, ours = archive.manifest_of(path), (site.key.hex, site.restored_from) if site else ()
    if earlier and earlier.site not in ("", *ours):
        raise BackupError(
            f"{path} is a backup of another site, which was in {earlier.database}, so it is left alone. "
            f"These settings name {services.in_use()['database']}. Correct them, or choose another name."
        )
    return earlier


def _require_no_last_copy(path: Path, earlier: Manifest | None, new: Manifest) -> None:
    """A job that runs each night must never cost the last good copy of a file."""
    if earlier and (only_there := set(earlier.files).intersection(new.missing_files)):
        raise BackupError(
            f"{path} holds {counted(len(only_there), 'file')} that the storage lacks, so it is left alone. "
            "Choose another name."
        )
