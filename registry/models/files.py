"""Bytes, addressed by their hash, so that templates with one tokenizer store it once."""

from collections.abc import Callable

from django.db import models

from registry.models.immutable import Immutable


class Blob(Immutable):
    hash = models.CharField(primary_key=True, max_length=71)
    size = models.PositiveBigIntegerField()
    data = models.BinaryField()

    class Meta:
        abstract = True

    @classmethod
    def read(cls, digest: str) -> bytes:
        return bytes(cls._default_manager.values_list("data", flat=True).get(pk=digest))

    @classmethod
    def store(cls, digest: str, read: Callable[[], bytes]) -> None:
        """`read` is called only if the bytes are not stored yet."""
        rows = cls._default_manager
        if not rows.filter(pk=digest).exists():
            data = read()
            rows.bulk_create([cls(hash=digest, size=len(data), data=data)], ignore_conflicts=True)


class Snapshot(Blob):
    """A tokenizer's pipeline, exactly as a loader built it at import."""


class OriginalFile(Blob):
    """One of a model's files, as it was downloaded or uploaded."""
