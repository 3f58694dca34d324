"""What a request gets when no view can answer it. Nothing here asks the database."""

import logging
import sys
from http import HTTPStatus

from django.core.exceptions import DisallowedHost
from django.http import HttpRequest, HttpResponse
from django.template.loader import render_to_string
from django.utils.log import log_response
from django.views import defaults

from registry.base.api import errors

logger = logging.getLogger(__name__)


def bad_request(request: HttpRequest, exception: Exception) -> HttpResponse:
    if isinstance(exception, DisallowedHost) and request.path.startswith("/api/"):
        return errors.bad_request(
            "This host name is not in ROLECALL_URL or ROLECALL_ALLOWED_HOSTS."
        ).response()
    return defaults.bad_request(request, exception)


def server_error(request: HttpRequest) -> HttpResponse:
    """Django calls it while it handles the error, whether a view or a middleware raised it."""
    error = sys.exception()
    if error is None or (response := answer(request.path, error, request.method == "GET")) is None:
        return defaults.server_error(request)
    errors.drop_uploads(request)
    # In place of the traceback that Django would log for every request of an outage.
    log_response("The request was refused: %s", error, response=response, logger=logger, level="warning")
    return response


def answer(path: str, error: BaseException, is_visit: bool = False) -> HttpResponse | None:
    """None for a fault of ours. A visit, unlike a form, is offered another try."""
    if (refusal := errors.unavailable(error)) is None:
        return None
    if path.startswith("/api/"):
        return refusal.response()
    is_full = refusal.status == HTTPStatus.INSUFFICIENT_STORAGE
    context = {"title": "The disk is full" if is_full else "Rolecall is unavailable", "reason": str(refusal)}
    page = render_to_string("error.html", context | {"is_visit": is_visit})
    return HttpResponse(page, status=refusal.status, headers=refusal.headers)
