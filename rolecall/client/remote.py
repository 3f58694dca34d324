"""Requests to a registry's API."""

import json
import os
import re
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager
from functools import partial
from typing import Any, NamedTuple

import httpx
import pydantic

from rolecall import limits
from rolecall.errors import RolecallError
from rolecall.io.deadline import ResponseTooLargeError, Transfer

URL_SETTING = "ROLECALL_URL"
TOKEN_SETTING = "ROLECALL_TOKEN"
# Saving a version renders its test vectors, which a busy site may take a while over.
TIMEOUT = httpx.Timeout(60, connect=10)
_SECONDS_PER_BYTE = 1 / 100_000  # A large body earns more time.
_PAGE = 100


class RegistryError(RolecallError):
    """The registry did not answer, or refused. `code` is the API's own, or `unreachable` or `nonsense`."""

    code = ""
    status: int | None = None
    """The HTTP status, if it was a refusal."""


class Tagged(NamedTuple):
    etag: str
    body: bytes


class _Refusal(pydantic.BaseModel):
    code: str = pydantic.Field(validation_alias=pydantic.AliasPath("error", "code"))
    message: str = pydantic.Field(validation_alias=pydantic.AliasPath("error", "message"))


class _Page(pydantic.BaseModel):
    count: int
    items: list[Any]


class Remote(AbstractContextManager["Remote"]):
    """The address and the token come from the caller or the environment, and never from a file."""

    def __init__(
        self, url: str | None = None, token: str | None = None, timeout: httpx.Timeout = TIMEOUT
    ) -> None:
        self.url = _address(url or os.environ.get(URL_SETTING, ""))
        self._token_name = "the token that was given" if token else f"the token in {TOKEN_SETTING}"
        bearer = _token(token or os.environ.get(TOKEN_SETTING, ""), self._token_name)
        self._http = httpx.Client(
            base_url=f"{self.url}/api/v1",
            headers={"Authorization": f"Bearer {bearer}"},
            timeout=timeout,
            # A proxy could read the token of a plain request. An encrypted one it only tunnels.
            trust_env=self.url.startswith("https:"),
            # A server that forks its workers must not leave them one socket to share.
            limits=httpx.Limits(max_keepalive_connections=0),
        )

    def __exit__(self, *_: object) -> None:
        self._http.close()

    def get[Shape: pydantic.BaseModel](self, shape: type[Shape], path: str, **query: Any) -> Shape:
        return self._as(shape, _json(self.download(path, **query).body))

    def post[Shape: pydantic.BaseModel](self, shape: type[Shape], path: str, **body: Any) -> Shape:
        return self._as(shape, _json(self._send("POST", path, json=body).body))

    def each[Shape: pydantic.BaseModel](self, shape: type[Shape], path: str, **query: Any) -> Iterator[Shape]:
        """The items of a paged list. A page is fetched when it is reached."""
        seen = 0
        while True:
            page = self.get(_Page, path, **query, limit=_PAGE, offset=seen)
            yield from (self._as(shape, item) for item in page.items)
            seen += len(page.items)
            if not page.items or seen >= page.count:
                return

    def upload[Shape: pydantic.BaseModel](
        self, shape: type[Shape], path: str, files: Sequence[tuple[str, Any]], **fields: Any
    ) -> Shape:
        """Post a form. Each of `files` is a field's name, and a file's name and bytes."""
        return self._as(shape, _json(self._send("POST", path, data=fields, files=files).body))

    def download(self, path: str, known: Tagged | None = None, **query: Any) -> Tagged:
        """The document as it is now, which is `known` itself if its ETag still holds."""
        return self._send("GET", path, known, params=query)

    def _send(self, method: str, path: str, known: Tagged | None = None, **options: Any) -> Tagged:
        headers = {"If-None-Match": known.etag} if known and known.etag else {}
        response, body = self._exchange(method, path, headers=headers, **options)
        if known and headers and response.status_code == httpx.codes.NOT_MODIFIED:
            return known
        if not response.is_success:
            error = self._refusal(response, body)
            error.status = response.status_code
            raise error
        etag = response.headers.get("etag", "")
        return Tagged(etag if re.fullmatch("[!-~]{1,200}", etag) else "", body)

    def _exchange(self, method: str, path: str, **options: Any) -> tuple[httpx.Response, bytes]:
        try:
            request = self._http.build_request(method, path, **options)
            upload_seconds = int(request.headers.get("content-length", 0)) * _SECONDS_PER_BYTE
            seconds = (self._http.timeout.read or 0) + upload_seconds
            transfer = Transfer(
                seconds, limits.BUNDLE.value, seconds_per_byte=_SECONDS_PER_BYTE, decompress=True
            )
            return transfer.fetch(partial(self._http.send, stream=True), request), bytes(transfer.body)
        except ResponseTooLargeError:
            raise limits.BUNDLE.error() from None
        except httpx.TimeoutException:
            raise self._unreachable("did not answer in time.") from None
        except (httpx.HTTPError, httpx.InvalidURL) as error:
            raise self._unreachable(f"cannot be reached: {error}") from None

    def _refusal(self, response: httpx.Response, body: bytes) -> RegistryError:
        if response.status_code == httpx.codes.UNAUTHORIZED:
            reason = "It may be mistyped, expired or revoked."
            return _error("unauthorized", f"{self.url} does not accept {self._token_name}. {reason}")
        if response.has_redirect_location:
            target = response.headers["location"]
            return self._nonsense(f"it redirects to {target:.200}, where no token is sent")
        try:
            problem = _Refusal.model_validate(_json(body))
        except pydantic.ValidationError:
            if response.is_server_error:
                return self._unreachable(f"is down (HTTP {response.status_code}).")
            return self._nonsense(f"HTTP {response.status_code}")
        return _error(problem.code, problem.message)

    def _as[Shape: pydantic.BaseModel](self, shape: type[Shape], value: Any) -> Shape:
        try:
            return shape.model_validate(value)
        except pydantic.ValidationError as error:
            place = ".".join(map(str, error.errors()[0]["loc"]))
            raise self._nonsense(f"no fitting {place}" if place else "no JSON object") from None

    def _unreachable(self, fault: str) -> RegistryError:
        return _error("unreachable", f"The registry at {self.url} {fault}")

    def _nonsense(self, detail: str) -> RegistryError:
        return _error("nonsense", f"{self.url} did not answer as a Rolecall registry does ({detail}).")


def _error(code: str, message: str) -> RegistryError:
    error = RegistryError(message)
    error.code = code
    return error


def _json(body: bytes) -> Any:
    try:
        return json.loads(body)
    except ValueError, RecursionError:
        return None


def _address(text: str) -> str:
    if not text.strip():
        raise RegistryError(
            f"Set {URL_SETTING} to the registry's address, such as https://rolecall.example.com."
        )
    try:
        url = httpx.URL(text.strip())
    except httpx.InvalidURL, UnicodeError:
        url = httpx.URL()
    if url.scheme not in ("http", "https") or not url.host or url.userinfo or url.query or url.fragment:
        raise RegistryError(
            "The registry's address must start with http:// or https://, with no password or query."
        )
    return str(url).rstrip("/").removesuffix("/api/v1")


def _token(text: str, name: str) -> str:
    if not text.strip():
        raise RegistryError(f"Set {TOKEN_SETTING} to an API token. Create one in the site, under API tokens.")
    if not re.fullmatch(r"[!-~]+", text.strip()):
        raise RegistryError(f"There is a space or an odd character in {name}. Give it alone, without Bearer.")
    return text.strip()
