"""A version in a server's own form. Proving one takes a second or two, so the recent ones are kept."""

import io
import threading
import zipfile

from cachetools import LRUCache, cached

from registry.base.errors import OperationError
from registry.models import Version
from registry.versions.queries import model_facts
from rolecall import exporting
from rolecall.formats.export import Export, Target

WEIGHTS_LIMIT = 500

_CACHE_BYTES = 128_000_000
_OVERHEAD = 100_000


def _cost(export: Export) -> int:
    return _OVERHEAD + sum(map(len, export.files.values()))


def _key(version: Version, kind: str, target: Target) -> tuple[str, str, Target]:
    """The bundle's hash, since the digest leaves out the parsers and the layout."""
    return Version.objects.values_list("bundle__hash", flat=True).get(pk=version.pk), kind, target


@cached(LRUCache(_CACHE_BYTES, _cost), _key, threading.Lock())
def _built(version: Version, kind: str, target: Target) -> Export:
    template = model_facts.with_settings(version.to_template(), version.original_files)
    return exporting.build(template, kind, target)


def build(version: Version, kind: str, weights: str = "") -> Export:
    """The server will call the model by its template's name. `weights` is only text: no path is read."""
    if len(weights) > WEIGHTS_LIMIT or not weights.strip().isprintable():
        raise OperationError(f"Name the weights in one line of at most {WEIGHTS_LIMIT} characters.")
    return _built(version, kind, Target(version.template.name, weights.strip()))


def zipped(export: Export) -> bytes:
    """The same export always gives the same bytes."""
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, data in export.files.items():
            entry = zipfile.ZipInfo(name)
            entry.external_attr = (0o100755 if data.startswith(b"#!") else 0o100644) << 16
            archive.writestr(entry, data, zipfile.ZIP_DEFLATED, compresslevel=1)
    return buffer.getvalue()
