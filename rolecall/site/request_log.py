"""A line for each request. It names the route's pattern, since a path or a query can hold a key."""

import logging
import random
import re
import time
from collections.abc import Callable

from django.conf import settings
from django.http import HttpRequest, HttpResponseBase

from rolecall.site import logs, pages

logger = logging.getLogger(__name__)

_View = Callable[[HttpRequest], HttpResponseBase]

_PROXYS_ID = re.compile(r"[0-9a-fA-F-]{16,36}")
_METHODS = {"GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS"}


def middleware(get_response: _View) -> _View:
    def answer(request: HttpRequest) -> HttpResponseBase:
        began = time.perf_counter()
        given = request.META.get("HTTP_X_REQUEST_ID")
        name = given if given and _PROXYS_ID.fullmatch(given) else f"{random.getrandbits(64):016x}"
        with logs.about(request_id=name):
            response = get_response(request)
            _log(request, response.status_code, began)
        response.headers["X-Request-ID"] = name
        return response

    return answer


def _log(request: HttpRequest, status: int, began: float) -> None:
    level = logging.WARNING if status >= 500 else logging.INFO
    if request.path in settings.ROLECALL_HEALTH_PATHS:
        level = logging.DEBUG
    if logger.isEnabledFor(level):
        fields = {
            "method": request.method if request.method in _METHODS else "other",
            "route": _route(request),
            "status": status,
            "duration_ms": round(1000 * (time.perf_counter() - began), 1),
        }
        # Made by hand, as `logger.log` would search the stack for its caller.
        logger.handle(
            logger.makeRecord(logger.name, level, "", 0, "request", (), None, extra={"fields": fields})
        )


def _route(request: HttpRequest) -> str | None:
    if request.resolver_match:
        return f"/{request.resolver_match.route}"
    if request.path in settings.ROLECALL_HEALTH_PATHS:
        return request.path
    return pages.STATIC_URL if request.path.startswith(pages.STATIC_URL) else None
