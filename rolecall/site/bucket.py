"""Django's storage on S3, which gives up in time, and never holds a whole file in memory or on disk."""

import io
from functools import cached_property
from typing import Any

from boto3.s3.transfer import TransferConfig
from botocore.config import Config
from botocore.exceptions import BotoCoreError, ClientError
from django.core.files import File
from storages.backends.s3 import S3Storage

CONNECT_SECONDS = 3
SILENT_SECONDS = 15
TRIES = 2
_PARTS_AT_ONCE = 4


class BucketStorage(S3Storage):  # type: ignore[misc]
    def get_default_settings(self) -> dict[str, Any]:
        client = Config(
            connect_timeout=CONNECT_SECONDS,
            read_timeout=SILENT_SECONDS,
            retries={"mode": "standard", "total_max_attempts": TRIES},
            max_pool_connections=50,
        )
        transfer = TransferConfig(max_concurrency=_PARTS_AT_ONCE)
        transfer.max_in_memory_upload_chunks = _PARTS_AT_ONCE
        return dict(super().get_default_settings()) | {
            "client_config": client,
            "transfer_config": transfer,
            "object_parameters": {"ContentType": "application/octet-stream"},  # Never an uploader's word.
        }

    @cached_property
    def connection(self) -> Any:
        """One for all threads, as `bucket` is already: each new one parses S3's whole description."""
        return super().connection

    def _open(self, name: str, mode: str = "rb") -> File[Any]:
        if mode != "rb":
            raise ValueError("A file in the bucket is opened only to read its bytes.")
        return File(io.BufferedReader(_Download(self.connection.meta.client, self._address(name))), name)

    def _save(self, name: str, content: File[Any]) -> str:
        """Most files are shards, for which the threads of an upload in parts cost more than the request."""
        if content.size >= self.transfer_config.multipart_threshold:
            return str(super()._save(name, content))
        content.seek(0)
        self.connection.meta.client.put_object(
            **self._address(name), **self.object_parameters, Body=content.read()
        )
        return name

    def _address(self, name: str) -> dict[str, str]:
        return {"Bucket": self.bucket_name, "Key": self._normalize_name(name)}


class _Download(io.RawIOBase):
    """An object as a seekable file. One request lasts for as long as it is read in order.

    django-storages downloads the whole object before the first byte. pyarrow.fs (27) reports a missing
    bucket as a missing file, and an outage as a bare OSError, so a run would fail where it should wait.
    """

    def __init__(self, client: Any, address: dict[str, str]) -> None:
        self._client, self._address = client, address
        self._body: Any = None
        self._place = self._body_place = 0
        answer = self._get()
        self._body, self._size = answer["Body"], int(answer["ContentLength"])

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        place = offset + {io.SEEK_SET: 0, io.SEEK_CUR: self._place, io.SEEK_END: self._size}[whence]
        if place < 0:
            raise ValueError("A file has no place before its start.")
        self._place = place
        return place

    def readinto(self, buffer: Any) -> int:
        data = self._take(len(buffer))
        buffer[: len(data)] = data
        return len(data)

    def readall(self) -> bytes:
        return b"".join(iter(lambda: self._take(self._size), b""))

    def close(self) -> None:
        self._drop()
        super().close()

    def _take(self, most: int) -> bytes:
        if (size := min(most, self._size - self._place)) <= 0:
            return b""
        if self._body_place != self._place:
            self._drop()
        try:
            data = self._next(size)
        except BotoCoreError:  # A server hangs up on a reader who pauses.
            self._drop()
            data = self._next(size)
        self._place = self._body_place = self._place + len(data)
        return data

    def _next(self, size: int) -> bytes:
        body = self._body = self._body or self._get(Range=f"bytes={self._place}-")["Body"]
        self._body_place = self._place
        return bytes(body.read(size))

    def _get(self, **options: str) -> Any:
        try:
            return self._client.get_object(**self._address, **options)
        except ClientError as error:
            if error.response["Error"].get("Code") == "NoSuchKey":
                raise FileNotFoundError(self._address["Key"]) from None
            raise

    def _drop(self) -> None:
        body, self._body = self._body, None
        if body is not None:
            body.close()
