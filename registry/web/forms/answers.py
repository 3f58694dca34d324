"""A form's answer, kept for a repeat of its request.

It can hold a new token or a session. So it is encrypted, with a key that takes the request itself to make.
"""

import base64
import hashlib
import json
from http.cookies import SimpleCookie

from cryptography.fernet import Fernet
from django.conf import settings
from django.http import HttpRequest, HttpResponse
from django.utils.crypto import salted_hmac


class Fingerprint:
    """Of all that a request sent. That includes the CSRF token, which Django masks anew for every page."""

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


def _browser(cookies: dict[str, str]) -> dict[str, str]:
    return {name: cookies.get(name, "") for name in (settings.SESSION_COOKIE_NAME, settings.CSRF_COOKIE_NAME)}


def _files(request: HttpRequest) -> list[tuple[str, str | None, str]]:
    found = []
    for field, files in request.FILES.lists():
        for file in files:
            file.seek(0)
            found.append((field, file.name, hashlib.file_digest(file, "sha256").hexdigest()))
            file.seek(0)
    return found
