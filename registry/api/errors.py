"""One shape for every error: {"error": {"code": ..., "message": ...}}."""

import logging
from http import HTTPStatus

from django.core.exceptions import SuspiciousOperation
from django.http import Http404, HttpRequest, JsonResponse
from ninja import Schema
from ninja.errors import AuthenticationError, HttpError, ValidationError

logger = logging.getLogger(__name__)

_CODES = {
    400: "bad-request",
    401: "unauthorized",
    404: "not-found",
    405: "method-not-allowed",
    500: "internal",
}


class Problem(Schema):
    code: str
    message: str


class Error(Schema):
    error: Problem


def error_response(status: int, message: str) -> JsonResponse:
    problem = Problem(code=_CODES.get(status, "error"), message=message)
    headers = {"WWW-Authenticate": "Bearer"} if status == HTTPStatus.UNAUTHORIZED else {}
    return JsonResponse(Error(error=problem).model_dump(), status=status, headers=headers)


def handle(request: HttpRequest, error: object) -> JsonResponse:
    match error:
        case AuthenticationError():
            return error_response(401, "Send a valid API token as 'Authorization: Bearer TOKEN', or sign in.")
        case ValidationError():
            return error_response(400, " ".join(f"{e['loc'][-1]}: {e['msg']}." for e in error.errors))
        case HttpError():
            return error_response(error.status_code, error.message)
        case Http404() | SuspiciousOperation():
            return error_response(404 if isinstance(error, Http404) else 400, str(error))
    logger.exception("%s failed", request.path)
    return error_response(500, "Rolecall itself failed. The server's log has more.")


HANDLED = (Exception, AuthenticationError, ValidationError, HttpError, Http404)
