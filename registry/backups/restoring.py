"""`rolecall restore`: build the backup's own tables, fill them, and migrate, all in one transaction."""

from datetime import timedelta
from pathlib import Path

from django.conf import settings
from django.core.management.color import no_style
from django.db import connection, transaction
from django.utils import timezone

from registry.backups import archive, schema, stored_files, tables
from registry.backups.manifest import BackupError, Manifest
from registry.base import site_files
from registry.datasets.operations.shards import ShardLease
from registry.models import Bundle, OriginalFile, Run, ShardRun, Site, Snapshot, User, Version, Worker
from registry.runs.operations.runs import Lease
from rolecall.site.schema import explaining, locked
from rolecall.tokens.snapshot import hash_of

_ELSEWHERE = "Restore into a new data folder (ROLECALL_HOME) or an empty database (DATABASE_URL)."


def restore(path: Path, take_storage: bool = False) -> Manifest:
    with (
        archive.reading(path) as reader,
        explaining(BackupError),
        locked(),
        # SQLite can migrate within a transaction only if this came first.
        connection.constraint_checks_disabled(),
        transaction.atomic(),
    ):
        _require_known(reader)
        own_marks = _clear_unused_site()
        if not take_storage:
            stored_files.require_unused(reader, own_marks)
        _load(reader)
        schema.migrate()
        verify_digests()
        _hand_back_runs()
        stored_files.restore(reader)
        Site.objects.create(pk=1, restored_from=reader.manifest.site)
        site_files.claim()
    return reader.manifest


def _require_known(reader: archive.Reader) -> None:
    if later := schema.unknown(reader.manifest.migrations):
        raise BackupError(
            f"{reader.path} is from a later release, which has the migration {later}. "
            f"Restore it with Rolecall {reader.manifest.release} or later."
        )


def _clear_unused_site() -> set[str]:
    """Without an account, it holds only what `serve` imported by itself. Gives its marks in the storage."""
    name, migrations = connection.settings_dict["NAME"], schema.applied()
    found = set(connection.introspection.table_names())
    if later := schema.unknown(migrations):
        raise BackupError(f"{name} has the migration {later}, which this release lacks. {_ELSEWHERE}")
    if foreign := found - {*schema.OTHER_TABLES, *schema.models_at(migrations)}:
        raise BackupError(f"{name} has the table {min(foreign)}, which is not Rolecall's. {_ELSEWHERE}")
    if User._meta.db_table in found and _has_account():
        raise BackupError(f"The site in {name} has an account, and a restore replaces no work. {_ELSEWHERE}")
    if Worker._meta.db_table in found:
        _require_stopped()
    marks = site_files.own_marks() if Site._meta.db_table in found else set()
    editor = connection.SchemaEditorClass
    with connection.cursor() as cursor:
        for table in sorted(found):
            cursor.execute(editor.sql_delete_table % {"table": connection.ops.quote_name(table)})
    return marks


def _has_account() -> bool:
    if connection.vendor == "postgresql":  # So that none is made now. SQLite is locked already.
        with connection.cursor() as cursor:
            cursor.execute(f"LOCK TABLE {User._meta.db_table}")
    return User.objects.exists()


def _require_stopped() -> None:
    seconds = settings.ROLECALL_LEASE_SECONDS
    if Worker.objects.filter(seen_at__gte=timezone.now() - timedelta(seconds=seconds)).exists():
        raise BackupError(
            f"The site is running. Stop it and its workers, then restore. "
            f"If it was killed, wait {seconds} seconds."
        )


def _load(reader: archive.Reader) -> None:
    schema.migrate(reader.manifest.migrations)
    models = schema.models_at(reader.manifest.migrations)
    for name, table in reader.manifest.tables.items():
        if name not in models:
            raise reader.damaged(f"its migrations give no table {name}")
        tables.load(models[name], table, reader)
    connection.check_constraints()
    with connection.cursor() as cursor:
        for statement in connection.ops.sequence_reset_sql(no_style(), list(models.values())):
            cursor.execute(statement)


def _hand_back_runs() -> None:
    """Their workers stayed with the old site, which must cost them no attempt."""
    for run in Run.objects.exclude(lease=None):
        Lease(run).release()
    for part in ShardRun.objects.exclude(lease=None).select_related("run"):
        ShardLease(part).release()


def verify_digests() -> None:
    """Works out again every digest and hash that the database records."""
    for model in (Snapshot, OriginalFile):
        for digest in model._default_manager.values_list("hash", flat=True):
            _require_digest(digest, hash_of(model.read(digest)), f"A row of {model._meta.db_table}")
    for version in Version.objects.select_related("template").iterator(20):
        _require_digest(version.digest, version.to_template().digest, f"{version.template} {version}")
    for bundle in Bundle.objects.select_related("version__template").iterator(20):
        subject = f"The bundle of {bundle.version.template} {bundle.version}"
        _require_digest(bundle.hash, hash_of(bundle.document.encode()), subject)


def _require_digest(recorded: str, found: str, subject: str) -> None:
    if found != recorded:
        raise BackupError(f"{subject} does not match its digest {recorded}. Nothing was restored.")
