"""JSON over HTTP with a server that may hang, drip, redirect or answer nonsense."""

import json
import re
import threading
import time
from concurrent.futures import Future, wait
from typing import Any, TypeVar

import httpx
import pydantic

from rolecall.errors import ServerError

MOST_BYTES = 16_000_000
ANSWER_SECONDS = 15
_REFUSALS = (400, 422, 500)
_IS_IT_UP = " Check that the server is running, and the URL's host and port."

Shape = TypeVar("Shape", bound=pydantic.BaseModel)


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
        self._seconds, self._end = seconds, time.monotonic() + seconds
        self._has_answered = False
        if not (self._key.isascii() and self._key.isprintable()):
            raise ServerError("The API key holds a character that a header cannot carry.")

    def ask(self, path: str, shape: type[Shape], body: Any = None, slow: bool = False) -> Shape:
        """GET, or POST with a body. A `slow` request may load a model, so only the total deadline holds."""
        status, data = self._within_time(path, body, slow)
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
        if time.monotonic() >= self._end:
            raise ServerError(f"The server did not finish answering within {self._seconds:g} seconds in all.")

    def _within_time(self, path: str, body: Any, slow: bool) -> tuple[int, bytes]:
        """In a thread, because httpx times each read, and a server can drip even its headers."""
        self.check_time()
        end = self._end if slow else min(self._end, time.monotonic() + ANSWER_SECONDS)
        outcome: Future[tuple[int, bytes]] = Future()

        def settle() -> None:
            try:
                outcome.set_result(self._exchange(path, body, end))
            except Exception as error:
                outcome.set_exception(error)

        threading.Thread(target=settle, daemon=True).start()
        if not wait([outcome], end - time.monotonic()).done:
            self.check_time()
            silence = f"There was no answer from {self.root}{path} within {ANSWER_SECONDS} seconds."
            raise ServerError(silence + self._scheme_advice())
        try:
            return outcome.result()
        except httpx.HTTPError as error:
            raise ServerError(self._no_answer(path, error)) from None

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

    def _exchange(self, path: str, body: Any, end: float) -> tuple[int, bytes]:
        headers = {"accept-encoding": "identity"}
        if self._key:
            headers["authorization"] = f"Bearer {self._key}"
        method, timeout, data = "GET" if body is None else "POST", end - time.monotonic() + 1, bytearray()
        with self._http.stream(
            method, self.root + path, json=body, headers=headers, timeout=timeout, follow_redirects=False
        ) as response:
            # Never unpacked, since a few bytes can unpack to far more than the cap.
            response.headers.pop("content-encoding", None)
            for chunk in response.iter_bytes():
                data += chunk
                if len(data) > MOST_BYTES:
                    raise ServerError(f"The server's answer at {path} is over {MOST_BYTES:,} bytes.")
                if time.monotonic() > end + 1:
                    raise httpx.ReadTimeout("The deadline passed.")
        return response.status_code, bytes(data)

    def _failure(self, path: str, status: int, data: bytes) -> ServerError:
        if status in (401, 403):
            fault = "refused the API key" if self._key else "wants an API key"
            return KeyRefusedError(f"The server {fault} (status {status} at {path}).")
        if 300 <= status < 400:
            return ServerError(f"The server redirects {path}, which is not followed. Give its final address.")
        reason = self.quote(_reason_in(data)).rstrip(".")
        message = f"The server answered {path} with status {status}{': ' * bool(reason)}{reason}."
        if status in _REFUSALS and reason:
            refusal = RefusedError(message)
            refusal.reason = reason
            return refusal
        return AbsentError(message) if status in (404, 405, 501) else ServerError(message)


def _reason_in(data: bytes) -> str:
    try:
        found = json.loads(data)
    except (ValueError, RecursionError):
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
    except (httpx.InvalidURL, ValueError):
        is_sound = False
    if not is_sound:
        raise ServerError("The server's URL must look like http://localhost:8080, with http or https.")
    if url.userinfo or url.query:
        raise ServerError("The server's URL cannot hold a password or a query. Give an API key by itself.")
    path = re.sub(r"/(v1(/chat/completions|/completions|/models)?|api/chat)$", "", url.path.rstrip("/"))
    return str(url.copy_with(path=path, fragment=None)).rstrip("/")
