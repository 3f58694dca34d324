"""What a restore refuses, and that it then changes nothing."""

import json
import random
import shutil

import pytest
from allauth.socialaccount.models import SocialAccount
from django.db import connection, transaction

from registry.backups import archive, restoring, tables
from registry.backups.archive import MANIFEST
from registry.backups.manifest import BackupError
from registry.base import storage
from registry.base.errors import StorageError
from registry.models import Case, Comment, Shard, Worker

USERS, VERSIONS = "tables/registry_user.jsonl", "tables/registry_version.jsonl"


def saying(**fields):
    return lambda members: members.update(
        {MANIFEST: json.dumps(json.loads(members[MANIFEST]) | fields).encode()}
    )


def replacing(name, old, new):
    def edit(members):
        assert old in members[name]
        members[name] = members[name].replace(old, new, 1)

    return edit


@pytest.fixture
def refusal(new_site):
    """The message with which a new site refuses a file."""

    def refuse(path, site=None):
        site = site or new_site()
        before = site.tables(), site.files()
        with pytest.raises((BackupError, StorageError)) as raised:
            site.restore(path)
        assert (site.tables(), site.files()) == before
        return str(raised.value)

    return refuse


@pytest.fixture
def unused(site):
    """A site with templates and no account."""
    with site.opened():
        storage.remove(site.files())
        with connection.constraint_checks_disabled():
            connection.cursor().execute("DELETE FROM registry_user")
    return site


def test_a_file_that_is_cut_short_or_is_no_backup_is_named(sample, refusal, tmp_path):
    whole, path = sample.backup.read_bytes(), tmp_path / "copy.zip"
    for length in (0, 100, len(whole) // 2, len(whole) - 1):
        path.write_bytes(whole[:length])
        assert f"{path} is cut short" in refusal(path)
    assert "is not a Rolecall backup" in refusal(sample.home / "rolecall.sqlite3")
    assert "cannot be read: No such file" in refusal(tmp_path / "none.zip")
    assert "is not a file" in refusal(tmp_path)


@pytest.mark.parametrize(
    ("edit", "mend", "message"),
    [
        (replacing(USERS, b'"author"', b'"writer"'), False, f"{USERS} does not match its checksum"),
        (saying(files=[]), False, f"{MANIFEST} does not match its checksum"),
        (lambda members: members.pop(USERS), False, f"{USERS} is missing"),
        (lambda members: members.pop("SHA256SUMS"), False, "SHA256SUMS is missing"),
        (lambda members: members.update(more=b""), False, "more has no checksum"),
        (lambda members: members.pop(MANIFEST), False, "is not a Rolecall backup"),
        (
            saying(format=2, release="9.0", tables=7),
            False,
            "has format 2, and this release reads up to format 1",
        ),
        (saying(migrations=[["registry", "9999_x"]], release="9.0"), True, "Rolecall 9.0 or later"),
        (saying(files=["uploads/../../secret"]), True, "is not valid at files.0"),
        (saying(files=["/uploads/a"]), True, "is not valid at files.0"),
        (saying(files=["uploads/a\n"]), True, "is not valid at files.0"),
    ],
)
def test_an_altered_or_later_backup_is_named(edited, refusal, edit, mend, message):
    assert message in refusal(edited(edit, mend))


def test_a_changed_bit_is_refused_or_changes_no_content(sample, tmp_path):
    def content(path):
        with archive.reading(path) as reader:
            return {name: reader.open(name).read() for name in reader.sums}

    whole, expected, chance, refused = sample.backup.read_bytes(), content(sample.backup), random.Random(1), 0
    for place in chance.sample(range(len(whole)), 60):
        data = bytearray(whole)
        data[place] ^= 1 << chance.randrange(8)
        (tmp_path / "copy.zip").write_bytes(data)
        try:
            assert content(tmp_path / "copy.zip") == expected
        except BackupError:
            refused += 1
    assert refused > 30


def test_a_site_with_an_account_is_left_alone(sample, site, refusal):
    assert "has an account, and a restore replaces no work" in refusal(sample.backup, site)
    assert site.rows() == sample.rows()


def test_a_running_site_is_left_alone(sample, unused, refusal):
    with unused.opened():
        Worker.objects.create(name="worker")
    assert "The site is running" in refusal(sample.backup, unused)


def test_another_programs_database_is_left_alone(sample, new_site, refusal):
    site = new_site()
    site.execute("CREATE TABLE orders (id integer)")
    assert "has the table orders, which is not Rolecall's" in refusal(sample.backup, site)


def test_another_sites_storage_is_left_alone(sample, new_site, refusal):
    with new_site().opened() as site:
        key = storage.save(storage.folder_of(900), b"an output")
    assert f"not in this backup, such as {key}" in refusal(sample.backup, site)


def test_a_failure_at_the_last_file_undoes_everything(sample, unused, refusal, monkeypatch):
    before, save_as = unused.rows(), storage.save_as

    def fail_at_last(key, content):
        if key == max(sample.files()):
            raise StorageError("Cannot write to the storage: No space left on device.")
        return save_as(key, content)

    monkeypatch.setattr(storage, "save_as", fail_at_last)
    assert "No space left" in refusal(sample.backup, unused)
    assert unused.rows() == before


def test_files_that_are_there_already_are_kept_or_mended(sample, site):
    """As a killed restore leaves them."""
    (site.home / "rolecall.sqlite3").unlink()
    shutil.rmtree(site.home / "files" / storage.OWNER)
    (site.home / "files" / max(sample.files())).write_bytes(b"half")
    assert site.restore(sample.backup).files() == sample.files()


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (replacing(VERSIONS, b"Be helpful", b"Be harmful"), "shop v1 does not match its digest"),
        (replacing(USERS, b"[1, ", b"["), f"line 1 of {USERS} is not a row"),
        (replacing(USERS, b"[1, ", b"[9, "), "invalid foreign key"),
    ],
)
def test_rows_that_were_edited_with_their_checksums_are_still_verified(edited, refusal, edit, message):
    assert message in refusal(edited(edit))


@pytest.mark.parametrize(
    ("table", "column", "value", "subject"),
    [
        ("registry_version", "stop_ids", "[0]", "shop v1"),
        ("registry_bundle", "document", "{}", "The bundle of shop v1"),
        ("registry_snapshot", "data", b"{}", "registry_snapshot"),
        ("registry_originalfile", "data", b"{}", "registry_originalfile"),
    ],
)
def test_each_kind_of_digest_is_worked_out_again(site, table, column, value, subject):
    site.execute(f"DROP TRIGGER {table}_immutable")
    site.execute(f"UPDATE {table} SET {column} = %s", value)
    with site.opened(), pytest.raises(BackupError, match=f"{subject} does not match its digest"):
        restoring.verify_digests()


def test_a_row_that_only_sqlite_can_hold_is_named(site, new_company, refusal):
    path, company = site.home / "backup.zip", new_company()
    site.execute("UPDATE registry_change SET description = %s WHERE id = 2", "a\0b")
    message = "PostgreSQL cannot hold the row of registry_change with id 2: its description holds a NUL"
    assert message in refusal(site.back_up(path), company)

    site.execute("UPDATE registry_change SET description = ''")
    company.restore(site.back_up(path))
    for model, column, value, cause in [
        (Comment, "body", "\0", "its body holds a NUL"),
        (Case, "name", "a" * 101, "its name has 101 characters, and 100 fit"),
        (Shard, "rows", 2**40, "integer out of range"),
        (SocialAccount, "extra_data", "\0", "its extra_data holds a NUL"),
    ]:
        with site.opened():
            model.objects.update(**{column: value})
        with archive.reading(site.back_up(path)) as reader, company.opened():
            table = model._meta.db_table
            with pytest.raises(BackupError, match=f"{table} with id 1: {cause}"), transaction.atomic():
                tables.load(model, reader.manifest.tables[table], reader)
