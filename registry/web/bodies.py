"""Receiving a request's body, which waitress keeps whole before Django sees the request.

No middleware runs that early, so the size limit, the check of the sender and a full disk are handled here.
A body that is not kept is still read to its end, because most clients read no answer before that.
"""

import contextlib
import io
import logging
from concurrent.futures import Future, ThreadPoolExecutor
from importlib import import_module
from tempfile import SpooledTemporaryFile
from typing import IO, Any

from django.conf import settings
from django.contrib.auth import get_user
from django.db import connection
from django.http import HttpRequest, parse_cookie
from waitress.channel import HTTPChannel
from waitress.parser import HTTPRequestParser
from waitress.utilities import InternalServerError, RequestEntityTooLarge

from registry.people.operations import tokens
from registry.web import failures
from rolecall import limits

logger = logging.getLogger(__name__)

_DATASET_PATHS = ("/datasets/", "/api/v1/datasets")
# Past this, only a signed-in sender's body is kept. A stranger's is dropped before it reaches the disk.
_UNCHECKED_BYTES = 1_000_000
_BYTES_IN_MEMORY = 2 * _UNCHECKED_BYTES

# The lookup must not block waitress's own thread, which serves every connection.
_lookups = ThreadPoolExecutor(1, "senders")


class _Body:
    """Stands in for waitress's buffer, which hangs up on a full disk. Once closed, it keeps nothing."""

    def __init__(self) -> None:
        self.file = SpooledTemporaryFile(_BYTES_IN_MEMORY)  # noqa: SIM115
        self.fault: BaseException | None = None

    def __len__(self) -> int:
        return 0 if self.file.closed else self.file.tell()

    def append(self, data: bytes) -> None:
        if self.file.closed:
            return
        try:
            self.file.write(data)
            self.file.flush()
        except OSError as error:
            logger.error("A request could not be kept: %s", error)
            self.fault = error.with_traceback(None)  # Its frames may hold the file.
            self.close()

    def getfile(self) -> IO[bytes]:
        if self.file.closed:
            return io.BytesIO()
        self.file.seek(0)
        return self.file

    def close(self) -> None:
        with contextlib.suppress(OSError):
            self.file.close()


class _Request(HTTPRequestParser):
    path: str  # The stubs lack this, and mistake the next two.
    headers: dict[str, str]
    body_rcv: Any
    sender_is_known: Future[bool] | None = None

    def parse_header(self, header_plus: bytes) -> None:
        super().parse_header(header_plus)
        if self.body_rcv is not None:
            self.body_rcv.buf = _Body()

    def received(self, data: bytes) -> int:
        consumed = super().received(data)
        if self.body_rcv is not None and not self.error:
            self._check(self.body_rcv.buf)
        if self.error:
            self.expect_continue = False  # Or waitress would ask for a body that it has refused.
        return consumed

    def _check(self, body: _Body) -> None:
        known = self.sender_is_known
        if known and (known.exception() or not known.result()):
            body.fault = known.exception()
            body.close()
            # Django then refuses it in its usual way, and nothing can act on the empty body.
            self.headers.update(CONTENT_LENGTH="0", AUTHORIZATION="", COOKIE="")
        limit = limits.DATASET if self.path.startswith(_DATASET_PATHS) else limits.TOKENIZER
        size = max(self.content_length, self.body_bytes_received)
        if size >= limit.value + settings.DATA_UPLOAD_MAX_MEMORY_SIZE:
            self.error, self.completed = RequestEntityTooLarge(str(limit.error())), True
        elif self.completed and body.fault:
            self.error = _NotKeptError(self.path, body.fault)


class _NotKeptError(InternalServerError):
    def __init__(self, path: str, fault: BaseException) -> None:
        super().__init__("The request could not be kept. The server's log has more.")
        self._path, self._fault = path, fault

    def to_response(self, ident: str | None = None) -> Any:
        if (response := failures.answer(self._path, self._fault)) is None:
            return super().to_response(ident)
        return f"{response.status_code} {response.reason_phrase}", list(response.items()), response.content


class Channel(HTTPChannel):
    parser_class = _Request

    def readable(self) -> bool:
        """Reading pauses while the sender of a large body is looked up."""
        request: Any = self.request
        if request and request.body_bytes_received > _UNCHECKED_BYTES:
            if request.sender_is_known is None:
                request.sender_is_known = _lookups.submit(_is_signed_in, request.headers)
                request.sender_is_known.add_done_callback(lambda _: self.server.pull_trigger())
            if not request.sender_is_known.done():
                return False
        return super().readable()

    def handle_close(self) -> None:
        """Waitress leaves the file of a broken-off upload to the garbage collector, which runs seldom."""
        if self.request:
            self.request.close()
        super().handle_close()


def _is_signed_in(headers: dict[str, str]) -> bool:
    """It grants nothing. The whole request is checked as any other is, once it is here."""
    scheme, _, secret = headers.get("AUTHORIZATION", "").partition(" ")
    with contextlib.closing(connection):
        if scheme.lower() == "bearer":
            return tokens.authenticate(secret.strip()) is not None
        request = HttpRequest()
        key = parse_cookie(headers.get("COOKIE", "")).get(settings.SESSION_COOKIE_NAME)
        request.session = import_module(settings.SESSION_ENGINE).SessionStore(key)
        return get_user(request).is_authenticated
