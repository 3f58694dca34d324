"""JSON over HTTP with a server that may hang, drip, redirect or answer nonsense."""

import json
import re
import time
from functools import partial
from typing import Any

import httpx
import pydantic

from rolecall.errors import ServerError
from rolecall.io.deadline import Deadline, Transfer

MOST_BYTES = 16_000_000
ANSWER_SECONDS = 15
_REFUSALS = (400, 422, 500)
_IS_IT_UP = " Check that the server is running, and the URL's host and port."


class RefusedError(ServerError):
    """The server turned one request down, and gave a reason."""

    reason = ""


class AbsentError(ServerError):
    """The server has no such path, or no such model."""


class KeyRefusedError(ServerError):
    """The server wants an API key, or another one."""


class Connection:
    def __init__(self, url: str, api_key: str | None, http: httpx.Client, seconds: float) -> None:
        self.root, self._key, self._http = _root_of(url), (api_key or "").strip(), http
        self._total, self._has_answered = Deadline(seconds), False
        if not (self._key.isascii() and self._key.isprintable()):
            raise ServerError("The API key holds a character that a header cannot carry.")

    def ask[Shape: pydantic.BaseModel](
        self, path: str, shape: type[Shape], body: Any = None, slow: bool = False
    ) -> Shape:
        """GET, or POST with a body. A `slow` request may load a model, so only the total deadline holds."""
        status, data = self._exchange(path, body, slow)
        self._has_answered = True
        if status != 200:
            raise self._failure(path, status, data)
        try:
            return shape.model_validate_json(data, strict=True)
        except pydantic.ValidationError as error:
            first = error.errors()[0]
            place = ".".join(map(str, first["loc"])) or "the body"
            fault = self.quote(f"{place}: {first['msg']}")
            raise ServerError(f"The server answered nonsense at {path} ({fault}).") from None

    def without_key(self, text: str) -> str:
        for spelling in {self._key, json.dumps(self._key)[1:-1]} - {""}:
            text = text.replace(spelling, "[API key]")
        return text

    def quote(self, text: str) -> str:
        """The server's words as one short, printable line, without the key."""
        line = " ".join(self.without_key(text)[:2000].split())
        line = "".join(each if each.isprintable() else ascii(each)[1:-1] for each in line)
        return line if len(line) <= 300 else f"{line[:150]} … {line[-150:]}"

    def check_time(self) -> None:
        if self._total.has_passed():
            seconds = self._total.seconds
            raise ServerError(f"The server did not finish answering within {seconds:g} seconds in all.")

    def _exchange(self, path: str, body: Any, slow: bool) -> tuple[int, bytes]:
        self.check_time()
        left = self._total.end - time.monotonic()
        transfer = Transfer(left if slow else min(left, ANSWER_SECONDS), MOST_BYTES)
        method, timeout = "GET" if body is None else "POST", transfer.seconds + 1
        headers = {"authorization": f"Bearer {self._key}"} if self._key else {}
        request = self._http.build_request(
            method, self.root + path, json=body, headers=headers, timeout=timeout
        )
        try:
            response = transfer.fetch(partial(self._http.send, stream=True, follow_redirects=False), request)
        except httpx.HTTPError as error:
            if len(transfer.body) > MOST_BYTES:
                raise ServerError(f"The server's answer at {path} is over {MOST_BYTES:,} bytes.") from None
            if not transfer.has_passed():
                raise ServerError(self._no_answer(path, error)) from None
            self.check_time()
            silence = f"There was no answer from {self.root}{path} within {ANSWER_SECONDS} seconds."
            raise ServerError(silence + self._scheme_advice()) from None
        return response.status_code, bytes(transfer.body)

    def _no_answer(self, path: str, error: httpx.HTTPError) -> str:
        reason = re.sub(r"^\[Errno -?\d+\] ", "", self.quote(str(error) or type(error).__name__)).rstrip(".")
        if not isinstance(error, httpx.ConnectError):
            return f"There was no answer from {self.root}{path}: {reason}."
        advice = self._scheme_advice() if "SSL" in reason else _IS_IT_UP
        return f"There was no answer from {self.root}: {reason}.{advice}"

    def _scheme_advice(self) -> str:
        """A plain server meets a TLS greeting with silence or with nonsense."""
        is_in_doubt = self.root.startswith("https:") and not self._has_answered
        return " If the server has no TLS, start its URL with http://." * is_in_doubt

    def _failure(self, path: str, status: int, data: bytes) -> ServerError:
        if status in (401, 403):
            fault = "refused the API key" if self._key else "wants an API key"
            return KeyRefusedError(f"The server {fault} (status {status} at {path}).")
        if 300 <= status < 400:
            return ServerError(f"The server redirects {path}, which is not followed. Give its final address.")
        reason = self.quote(reason_in(data)).rstrip(".")
        message = f"The server answered {path} with status {status}{': ' * bool(reason)}{reason}."
        if status in _REFUSALS and reason:
            refusal = RefusedError(message)
            refusal.reason = reason
            return refusal
        return AbsentError(message) if status in (404, 405, 501) else ServerError(message)


def reason_in(data: bytes) -> str:
    try:
        found = json.loads(data)
    except ValueError, RecursionError:
        return ""
    while isinstance(found, dict):
        found = found.get("error") or found.get("message") or found.get("detail")
    return found if isinstance(found, str) else ""


def _root_of(text: str) -> str:
    """People give the address that their OpenAI client has, or a whole endpoint's."""
    text = text.strip()
    try:
        url = httpx.URL(text if "://" in text else f"http://{text}")
        is_sound = url.scheme in ("http", "https") and url.host and 0 < (url.port or 1) < 65536
        url.raw_host.decode().encode("idna")
    except httpx.InvalidURL, ValueError:
        is_sound = False
    if not is_sound:
        raise ServerError("The server's URL must look like http://localhost:8080, with http or https.")
    if url.userinfo or url.query:
        raise ServerError("The server's URL cannot hold a password or a query. Give an API key by itself.")
    path = re.sub(r"/(v1(/chat/completions|/completions|/models)?|api/chat)$", "", url.path.rstrip("/"))
    return str(url.copy_with(path=path, fragment=None)).rstrip("/")
