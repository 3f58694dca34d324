"""One submission acts once. A repeat of it waits for the first request, and gets the same answer.

Two requests are one submission when they send the same values from the same drawing of a page.
forms.js adds a value that tells a deliberate second submission from a repeat.
"""

import base64
import hashlib
import json
import logging
import time
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass, field
from datetime import timedelta
from http import HTTPStatus
from http.cookies import SimpleCookie
from typing import Any

from cryptography.fernet import Fernet
from django.conf import settings
from django.db import Error, IntegrityError, transaction
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.utils import timezone
from django.utils.crypto import salted_hmac

from registry.models import Submission
from registry.web.forms.writes import before_first_write
from registry.web.middleware import View

KEPT = timedelta(hours=1)
SECONDS_TO_WAIT = 50  # Proxies commonly give up after 60.

logger = logging.getLogger(__name__)


class _Fingerprint:
    """Of all that a request sent. That includes the CSRF token, which Django masks anew for every page.

    An answer can hold a new token or a session, so it is kept encrypted with a key made from the request.
    """

    def __init__(self, request: HttpRequest) -> None:
        sent = json.dumps([request.get_full_path(), list(request.POST.lists()), _files(request)])
        name, secret = (salted_hmac(f"form {use}", sent, algorithm="sha256") for use in ("name", "secret"))
        self.key = name.hexdigest()
        self._cipher = Fernet(base64.urlsafe_b64encode(secret.digest()))
        self._browser = _browser(request.COOKIES)

    def seal(self, response: HttpResponse) -> str:
        """A repeat can come with the cookies of before the answer, or with those that the answer set."""
        after = self._browser | {name: each.value for name, each in response.cookies.items()}
        answer = {
            "browsers": [self._browser, _browser(after)],
            "status": response.status_code,
            "headers": dict(response.headers),
            "cookies": [cookie.OutputString() for cookie in response.cookies.values()],
            "body": base64.b64encode(response.content).decode(),
        }
        return self._cipher.encrypt(json.dumps(answer).encode()).decode()

    def open(self, sealed: str) -> HttpResponse | None:
        """None for another browser, or for this one once it has signed out."""
        answer = json.loads(self._cipher.decrypt(sealed))
        if self._browser not in answer["browsers"]:
            return None
        body = base64.b64decode(answer["body"])
        response = HttpResponse(body, status=answer["status"], headers=answer["headers"])
        for cookie in answer["cookies"]:
            response.cookies.update(SimpleCookie(cookie))
        return response


@dataclass
class _Visit:
    stack: ExitStack = field(default_factory=ExitStack)
    claimed: _Fingerprint | None = None
    has_written: bool = False
    repeated: HttpResponse | None = None


class OnceMiddleware:
    """It goes outside those that set cookies, since a browser drops the first answer at a second click."""

    def __init__(self, get_response: View) -> None:
        self._get_response = get_response

    def __call__(self, request: HttpRequest) -> HttpResponse:
        if request.method != "POST":
            return self._get_response(request)
        visit = request.META[__name__] = _Visit()
        with visit.stack:
            response = self._get_response(request)
        if visit.claimed:
            _finish(visit.claimed, response, visit.has_written)
        return visit.repeated or response

    def process_view(self, request: HttpRequest, view: Callable[..., Any], *_: Any) -> HttpResponse | None:
        if request.method != "POST" or getattr(view, "csrf_exempt", False) or not _is_from_a_page(request):
            return None
        visit: _Visit = request.META[__name__]
        sent, deadline = _Fingerprint(request), time.monotonic() + SECONDS_TO_WAIT
        while time.monotonic() < deadline:
            answer = Submission.objects.filter(pk=sent.key).values_list("answer", flat=True).first()
            if answer:
                visit.repeated = sent.open(answer)
                return visit.repeated and HttpResponse()  # The inner middleware may do as it likes to this.
            if answer is None and _claim(sent):
                visit.claimed = sent
                visit.stack.enter_context(before_first_write(lambda: setattr(visit, "has_written", True)))
                return None
            time.sleep(0.05)
        reason = "It has had no answer yet. Look whether it took effect, then reload its page if it did not."
        context = {"title": "This form was already sent", "reason": f"It was not done again. {reason}"}
        return render(request, "error.html", context, status=HTTPStatus.CONFLICT)


def _is_from_a_page(request: HttpRequest) -> bool:
    """A script that sends the cookie itself as its token has the same one in every request."""
    cookie = request.COOKIES.get(settings.CSRF_COOKIE_NAME)
    return bool(cookie) and request.POST.get("csrfmiddlewaretoken", cookie) != cookie


def _browser(cookies: dict[str, str]) -> dict[str, str]:
    return {name: cookies.get(name, "") for name in (settings.SESSION_COOKIE_NAME, settings.CSRF_COOKIE_NAME)}


def _files(request: HttpRequest) -> list[tuple[str, str | None, str]]:
    found = []
    for name, files in request.FILES.lists():
        for file in files:
            file.seek(0)
            found.append((name, file.name, hashlib.file_digest(file, "sha256").hexdigest()))
            file.seek(0)
    return found


def _claim(sent: _Fingerprint) -> bool:
    try:
        with transaction.atomic():
            Submission.objects.create(pk=sent.key)
    except IntegrityError:
        return False
    return True


def _finish(sent: _Fingerprint, response: HttpResponse, has_written: bool) -> None:
    """What was refused or did nothing is forgotten, so that it can be tried again."""
    row = Submission.objects.filter(pk=sent.key)
    try:
        if has_written and response.status_code < HTTPStatus.BAD_REQUEST:
            row.update(answer=sent.seal(response))
        else:
            row.delete()
    except Error as error:  # The person still needs the answer.
        logger.warning("The answer to a form could not be kept: %s", error)


def forget_old() -> None:
    Submission.objects.filter(created_at__lt=timezone.now() - KEPT).delete()
