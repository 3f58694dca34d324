"""What servers pull. None of it loads a tokenizer."""

import gzip
import re
import threading
from collections.abc import Callable
from http import HTTPStatus
from typing import Literal

from cachetools import LRUCache, cached
from django.db.models import Q
from django.http import Http404, HttpRequest, HttpResponse, JsonResponse
from django.utils.cache import get_conditional_response

from registry import models
from registry.base import lookup
from registry.base.api.errors import bad_request
from registry.base.api.routing import Subject
from rolecall import bundle
from rolecall.tokens.snapshot import Snapshot

router = Subject("bundles")

_KEPT_BYTES = 32_000_000
_TAKES_GZIP = re.compile(r"(?:^|,)\s*gzip\s*(?:;\s*q=(?:1|0\.\d*[1-9])[\d.]*\s*)?(?:,|$)", re.IGNORECASE)
_ANSWERS = {200: dict, 304: None}
_SCHEMA = {"responses": {200: {"content": {"application/schema+json": {"schema": {"type": "object"}}}}}}


@router.get("/templates/{name}/bundle", url_name="bundle", response=_ANSWERS)
def get_bundle(
    request: HttpRequest,
    name: str,
    label: str | None = None,
    version: str | None = None,
    tokenizer: Literal["url", "inline"] = "url",
) -> HttpResponse:
    """Get a version's bundle, by label or by number.

    With neither, it is production's. `/schemas/bundle` describes it. Send its ETag as If-None-Match to poll.
    """
    if label is not None and version is not None:
        raise bad_request("Give a label or a version, not both.")
    version_id, digest = _find(name, models.PRODUCTION if label is None else label.lower(), version)
    if tokenizer == "inline":
        return _conditional(request, f'"{digest}+inline"', "no-cache", lambda: _inline(version_id))
    return _stored(request, version_id, digest)


@router.get("/tokenizers/{digest}", url_name="tokenizer", response=_ANSWERS)
def get_tokenizer(request: HttpRequest, digest: str) -> HttpResponse:
    """Get the tokenizer that a bundle names, byte for byte as it was hashed."""
    if not (
        re.fullmatch("sha256:[0-9a-f]{64}", digest) and models.Snapshot.objects.filter(pk=digest).exists()
    ):
        raise Http404(f"There is no tokenizer with the hash {digest!r}.")
    caching = "max-age=31536000, immutable"
    return _conditional(request, f'"{digest}"', caching, lambda: models.Snapshot.read(digest))


@router.get(
    "/schemas/bundle", url_name="bundle-schema", auth=None, response={200: None}, openapi_extra=_SCHEMA
)
def get_bundle_schema(request: HttpRequest) -> HttpResponse:
    """Get the bundle's JSON Schema."""
    return JsonResponse(bundle.json_schema(), content_type="application/schema+json")


def _find(name: str, label: str, number: str | None) -> tuple[int, str]:
    """The ID of the version, and the hash of its bundle."""
    wanted = Q(labels__name=label) if number is None else Q(number=lookup.version_number(number))
    try:
        return models.Version.objects.values_list("pk", "bundle__hash").get(wanted, template__name=name)
    except models.Version.DoesNotExist:
        template = lookup.template_or_404(name)
    raise lookup.no_label(template, label) if number is None else lookup.no_version(template, number)


def _stored(request: HttpRequest, version_id: int, digest: str) -> HttpResponse:
    zipped = bool(_TAKES_GZIP.search(request.META.get("HTTP_ACCEPT_ENCODING", "")))
    # A strong tag names exact bytes. If-None-Match compares weakly, so either tag serves for both forms.
    etag = f'W/"{digest}"' if zipped else f'"{digest}"'
    response = _conditional(request, etag, "no-cache", lambda: _body(version_id, digest, zipped))
    response["Vary"] = "Accept-Encoding"
    if zipped and response.status_code == HTTPStatus.OK:
        response["Content-Encoding"] = "gzip"
    return response


@cached(LRUCache(_KEPT_BYTES, len), lock=threading.Lock())
def _body(version_id: int, digest: str, zipped: bool) -> bytes:
    """A bundle never changes. Its hash is in the key, as a restored database may give its ID to another."""
    data = models.Bundle.objects.get(pk=version_id).document.encode()
    return gzip.compress(data, mtime=0) if zipped else data


def _inline(version_id: int) -> str:
    version = models.Version.objects.get(pk=version_id)
    snapshot = Snapshot.of(models.Snapshot.read(version.snapshot_hash))
    return bundle.parse(version.bundle.document).inline(snapshot).to_json()


def _conditional(
    request: HttpRequest, etag: str, caching: str, read: Callable[[], str | bytes]
) -> HttpResponse:
    response = get_conditional_response(request, etag=etag) or HttpResponse(read(), "application/json")
    response["ETag"] = etag
    response["Cache-Control"] = f"private, {caching}"
    return response
