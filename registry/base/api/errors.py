"""One shape for every error: {"error": {"code": ..., "message": ...}}."""

import contextlib
import logging
from collections.abc import Mapping
from typing import Any

from django.conf import settings
from django.core.exceptions import PermissionDenied, RequestDataTooBig, SuspiciousOperation
from django.http import Http404, HttpRequest, JsonResponse, RawPostDataException
from django.http.multipartparser import MultiPartParserError
from ninja.errors import AuthenticationError, HttpError, ValidationError
from pydantic import BaseModel

from registry.base import errors, outages
from registry.base.render_throttle import ThrottledError
from rolecall.errors import (
    ExportError,
    LimitError,
    LossyExportError,
    RefusalError,
    RolecallError,
    TemplateError,
)

logger = logging.getLogger(__name__)

_MOST_NAMED = 5
_HEADERS = {401: {"WWW-Authenticate": "Bearer"}, 429: {"Retry-After": "1"}, 503: {"Retry-After": "5"}}
# The first that matches decides.
_REFUSALS: dict[type[Exception], tuple[int, str]] = {
    PermissionDenied: (403, "forbidden"),
    Http404: (404, "not-found"),
    errors.StaleError: (409, "stale"),
    errors.BlockedError: (409, "blocked"),
    errors.ProtectedError: (409, "protected"),
    errors.ConflictError: (409, "conflict"),
    errors.UnchangedError: (409, "unchanged"),
    errors.NameTakenError: (409, "name-taken"),
    ThrottledError: (429, "busy"),
    errors.StorageError: (503, "storage"),
    LossyExportError: (409, "lossy"),
    ExportError: (409, "cannot-export"),
    LimitError: (413, "too-large"),
    RefusalError: (400, "template-refused"),
    TemplateError: (400, "template-failed"),
    RolecallError: (400, "bad-request"),
    SuspiciousOperation: (400, "bad-request"),
    MultiPartParserError: (400, "bad-request"),
}


class Problem(BaseModel):
    code: str
    message: str


class Error(BaseModel):
    error: Problem


class ApiError(Exception):
    """A refusal that only the API makes."""

    def __init__(self, status: int, code: str, message: str) -> None:
        super().__init__(message)
        self.status, self.code, self.headers = status, code, _HEADERS.get(status, {})

    def response(self) -> JsonResponse:
        body = {"error": {"code": self.code, "message": str(self)}}
        return JsonResponse(body, status=self.status, headers=self.headers)


def bad_request(message: str) -> ApiError:
    return ApiError(400, "bad-request", message)


def unavailable(error: BaseException | None) -> ApiError | None:
    """The refusal for a full disk or an outage of the database, which pages give too."""
    if outages.is_full_disk(error):
        message = "The server's disk has no room for this, so it was not saved. Ask an admin to make room."
        return ApiError(507, "disk-full", message)
    if outages.is_outage(error):
        message = (
            "The database does not answer. Try again shortly. If you were saving, first see if it was saved."
        )
        return ApiError(503, "unavailable", message)
    return None


def drop_uploads(request: HttpRequest) -> None:
    """Django leaves the file that it was writing, which would keep the disk full."""
    for handler in request.upload_handlers:
        with contextlib.suppress(OSError):
            handler.upload_interrupted()


def handle(request: HttpRequest, error: Any) -> JsonResponse:
    if refusal := unavailable(error):
        drop_uploads(request)
        logger.warning("The request was refused: %s", error)
        return refusal.response()
    if refusal := _refusal(error):
        return refusal.response()
    logger.exception("The request failed")
    return ApiError(500, "internal", "Rolecall itself failed. The server's log has more.").response()


def _refusal(error: BaseException | None) -> ApiError | None:
    match error:
        case ApiError():
            return error
        case AuthenticationError():
            message = "Send a valid API token as 'Authorization: Bearer TOKEN', or sign in."
            return ApiError(401, "unauthorized", message)
        case ValidationError():
            return bad_request(" ".join(map(_invalid, error.errors[:_MOST_NAMED])))
        case HttpError():  # Ninja wraps what the parser raised.
            return _refusal(error.__cause__)
        case RequestDataTooBig():
            limit = settings.DATA_UPLOAD_MAX_MEMORY_SIZE
            return ApiError(413, "too-large", f"The request is over the limit of {limit:,} bytes.")
        case RawPostDataException():
            return ApiError(400, "malformed-json", "This address takes JSON, and not a form.")
    found = (answer for kind, answer in _REFUSALS.items() if isinstance(error, kind))
    return next((ApiError(status, code, str(error)) for status, code in found), None)


def _invalid(error: Mapping[str, Any]) -> str:
    """Ninja's place for a field starts with where it came from, and with the name of the view's argument."""
    place = ".".join(map(str, error["loc"][2:] or error["loc"][-1:]))[:100]
    if error["type"] == "unknown_field":
        place = ".".join(map(str, [*error["loc"][2:], error["ctx"]["name"]]))[:100]
        return f"There is no field {place!r}. There are {error['ctx']['known']}."
    if error["type"] == "extra_forbidden":
        return f"There is no field {place!r}."
    if error["type"] in ("model_type", "model_attributes_type"):
        return f"{place}: Input should be an object."
    return f"{place}: {error['msg'].removeprefix('Value error, ')}."


HANDLED = (Exception, AuthenticationError, ValidationError, HttpError, Http404)
