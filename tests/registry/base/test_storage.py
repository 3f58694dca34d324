"""The storage, in the data folder on one stack and in a real bucket on the other."""

import io
import random
import socket
import tempfile
import tracemalloc
import uuid
from datetime import timedelta

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from django.core.files.storage import default_storage
from django.utils import timezone

from registry.base import storage
from registry.base.errors import StorageError
from rolecall.runs.rows import open_dataset
from rolecall.site import bucket
from tests.services import S3
from tests.settings import IS_COMPANY

DATA = random.Random(0).randbytes(300_000)

pytestmark = pytest.mark.django_db


@pytest.fixture
def folder():
    return uuid.uuid4().hex


@pytest.fixture
def bucket_at(settings, monkeypatch):
    def use(endpoint, name="rolecall"):
        monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
        options = {"endpoint_url": endpoint, "bucket_name": name, "region_name": "us-east-1", "proxies": {}}
        options |= {"access_key": S3.key, "secret_key": S3.secret}
        entry = {"BACKEND": "rolecall.site.bucket.BucketStorage", "OPTIONS": options}
        settings.STORAGES = settings.STORAGES | {"default": entry}

    return use


def test_files_are_listed_dated_and_removed(folder):
    keys = {storage.save(folder, data): data for data in (DATA, b"")}
    inner = storage.save(f"{folder}/inner", b"not listed")
    storage.remove([folder])
    assert {key: storage.read(key) for key in storage.keys_in(folder)} == keys
    assert abs(storage.modified_at(inner) - timezone.now()) < timedelta(minutes=10)
    storage.remove([f"{folder}/never", *keys, inner])
    assert (list(storage.keys_in(folder)), storage.exists(inner)) == ([], False)
    for ask in (storage.read, storage.opened):
        with pytest.raises(StorageError, match="is not in the storage"):
            ask(inner)


def test_an_open_file_reads_and_seeks_as_one_in_memory_does(folder):
    chance, same = random.Random(1), io.BytesIO(DATA)
    with storage.opened(storage.save(folder, DATA)) as file:
        for _ in range(30):
            place = chance.choice([(chance.randrange(310_000), 0), (0, 1), (-chance.randrange(9000), 2)])
            size = chance.choice([-1, 0, 1, 9000, 100_000])
            assert (file.seek(*place), file.read(size)) == (same.seek(*place), same.read(size))


def test_a_download_is_never_wholly_in_memory(folder):
    size = 40_000_000
    with tempfile.TemporaryFile() as file:
        file.truncate(size)
        key = storage.save(folder, file)
    tracemalloc.start()
    try:
        response = storage.download(key, "out.parquet")
        sent = sum(map(len, response.streaming_content))
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
        storage.remove([key])
    assert (sent, response["Content-Length"], peak < size / 8) == (size, str(size), True)
    assert (response.file_to_stream is None) == IS_COMPANY


def test_a_storage_that_fails_during_a_split_is_not_taken_for_damaged_rows(monkeypatch):
    class Failing(io.BytesIO):
        first_readable = 0

        def read(self, size=-1):
            if self.tell() < self.first_readable:
                raise OSError(5, "Input/output error")
            return super().read(size)

    stored = Failing()
    pq.write_table(pa.table({"prompt": [DATA.hex()], "completion": ["Yes"]}), stored)
    monkeypatch.setattr(default_storage, "open", lambda key: stored)
    with storage.opened("key") as file:
        found = open_dataset(file, "rows.parquet", None)
        stored.first_readable = 1000  # The footer can still be read, and the rows cannot.
        with pytest.raises(StorageError, match="Cannot read from the storage: Input/output error"):
            list(found.shards(1000))


def test_a_bucket_that_never_answers_is_given_up_on(bucket_at, monkeypatch):
    monkeypatch.setattr(bucket, "SILENT_SECONDS", 0.05)
    monkeypatch.setattr(bucket, "TRIES", 1)
    with socket.create_server(("127.0.0.1", 0)) as silent:
        bucket_at(f"http://127.0.0.1:{silent.getsockname()[1]}")
        for ask in (storage.read, storage.opened, storage.modified_at, storage.exists, storage.keys_in):
            with pytest.raises(StorageError, match="Read timeout"):
                ask("key")
        keys = iter(["one", "two"])
        storage.remove(keys)
        assert list(keys) == ["two"]


class TestTheRealBucket:
    __test__ = IS_COMPANY

    def test_a_missing_one_is_named_and_no_secret_is(self, bucket_at, s3):
        bucket_at(s3.endpoint, "missing")
        for ask in (storage.read, storage.keys_in, lambda folder: storage.save(folder, b"a")):
            with pytest.raises(StorageError, match="bucket does not exist") as refusal:
                ask("key")
            assert S3.secret not in str(refusal.value)

    def test_a_reading_goes_on_after_the_server_has_restarted(self, folder, s3):
        data = DATA * 100  # More than the sockets' buffers hold.
        key = storage.save(folder, data)
        with storage.opened(key) as file:
            start = file.read(1000)
            s3.kill()
            s3.start()
            assert start + file.read() == data
        storage.remove([key])
