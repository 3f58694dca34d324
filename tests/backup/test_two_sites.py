"""One forgotten setting gives two sites one storage, or one site two. Neither may lose a file."""

import io
import json
from datetime import datetime

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.core.management import call_command

from registry import storage
from registry.errors import StorageError
from registry.models import Dataset, Run, User, Version
from registry.operations import dataset_runs, datasets, site_files, tidying
from registry.operations.backups.manifest import BackupError
from rolecall.runs.datasets import Settings
from workers.datasets import run_waiting


def files_in(folder):
    entry = {"BACKEND": "django.core.files.storage.FileSystemStorage", "OPTIONS": {"location": str(folder)}}
    return {"ROLECALL_STORAGE": json.dumps(entry)}


def author():
    return User.objects.get(username="author")


def upload():
    row = {"messages": [{"role": "user", "content": "Hi"}, {"role": "assistant", "content": "Hello"}]}
    return datasets.upload(SimpleUploadedFile("chats.jsonl", json.dumps(row).encode()), "", author())


def run_dataset():
    chosen = Settings(now=datetime(2025, 1, 31), output="jsonl")
    dataset = Dataset.objects.filter(deleted_at=None).earliest("pk")
    run = dataset_runs.start(dataset, Version.objects.get(pk=2), author(), chosen)
    run_waiting()
    return Run.objects.get(pk=run.pk)


@pytest.fixture
def owner(site):
    with site.opened():
        site_files.claim()
    return site


def test_a_copy_of_a_site_on_its_storage_removes_nothing_and_says_why(sample, owner, new_site):
    with owner.opened():
        theirs = run_dataset()
    files = owner.files()
    with new_site(like=sample.home, **files_in(owner.home / "files")).opened():
        ours = run_dataset()
        assert (ours.pk, ours.error_code) == (theirs.pk, "storage")
        assert "The storage belongs to another site" in ours.error
        with pytest.raises(StorageError, match="belongs to another site"):
            upload()
        datasets.delete(ours.dataset, author())
        tidying.sweep()
    assert (theirs.state, owner.files()) == ("succeeded", files)


@pytest.mark.full
def test_a_restore_takes_a_storage_only_when_told_to_and_a_claim_takes_it_back(sample, owner, new_site):
    heir = new_site(**files_in(owner.home / "files"))
    with pytest.raises(BackupError, match="add --take-storage"):
        heir.restore(sample.backup)
    assert not heir.tables()

    with heir.restore(sample.backup, take_storage=True).opened():
        assert site_files.fault() == ""
    with owner.opened():
        assert "belongs to another site" in site_files.fault()
        call_command("claimstorage", stdout=io.StringIO())
        assert storage.exists(upload().key)
    with heir.opened():
        assert "belongs to another site" in site_files.fault()


def test_a_process_that_lacks_the_sites_storage_takes_no_upload_until_it_is_claimed(owner, tmp_path):
    owner.variables = files_in(tmp_path / "elsewhere")
    with owner.opened():
        with pytest.raises(StorageError, match="files are not in this storage"):
            upload()
        assert not (tmp_path / "elsewhere").exists()
        call_command("claimstorage", stdout=io.StringIO())
        assert storage.exists(upload().key)


def test_two_processes_that_mark_a_folder_at_once_agree(owner):
    with owner.opened():
        [mark] = storage.keys_in(storage.OWNER)
        assert storage.save_as(mark, b"") != mark
        assert site_files.fault() == ""


def test_a_backup_replaces_only_one_of_the_same_database(sample, site, new_site, tmp_path):
    path = site.back_up(site.back_up(tmp_path / "nightly.zip"))
    before = path.read_bytes()
    with pytest.raises(BackupError, match=f"is a backup of {site.home}"):
        new_site(like=sample.home).back_up(path)
    assert path.read_bytes() == before


def test_a_backup_of_no_site_makes_no_database(new_site, tmp_path):
    site = new_site()
    with pytest.raises(BackupError, match="There is no site"):
        site.back_up(tmp_path / "none.zip")
    assert not (site.home / "rolecall.sqlite3").exists()
