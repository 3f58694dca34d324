"""One deadline for a whole HTTP exchange. httpx times each read, so a slow drip would never end."""

import contextlib
import socket
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future, wait
from functools import partial
from typing import Any

import httpx

_Send = Callable[[httpx.Request], httpx.Response]


class ResponseTooLargeError(httpx.TransportError):
    """The response passed its cap."""


class Deadline:
    def __init__(self, seconds: float) -> None:
        self.seconds, self.end = seconds, time.monotonic() + seconds

    def has_passed(self) -> bool:
        return time.monotonic() >= self.end

    def left(self) -> float:
        """Raises once no time is left."""
        if (left := self.end - time.monotonic()) <= 0:
            raise httpx.TimeoutException(f"There was no complete response within {self.seconds:g} seconds.")
        return left

    def run[Result](self, function: Callable[[], Result]) -> Result:
        """In a thread that is left behind if it is late, since a DNS look-up cannot be interrupted."""
        outcome: Future[Result] = Future()

        def settle() -> None:
            try:
                outcome.set_result(function())
            except BaseException as error:
                outcome.set_exception(error)

        threading.Thread(target=settle, daemon=True).start()
        while not wait([outcome], self.left()).done:
            pass
        if isinstance(outcome.exception(), httpx.TimeoutException):
            self.left()  # If httpx's own timeout fired at the same moment, ours has the clearer message.
        return outcome.result()


class Transfer(Deadline):
    """One exchange, from the look-up to the last of at most `max_bytes` bytes.

    After an error, `response` and `body` hold what had arrived.
    Each byte of the body adds `seconds_per_byte` to the deadline.
    """

    def __init__(
        self, seconds: float, max_bytes: float, *, seconds_per_byte: float = 0, decompress: bool = False
    ) -> None:
        super().__init__(seconds)
        self._max_bytes, self._seconds_per_byte, self._decompress = max_bytes, seconds_per_byte, decompress
        self._is_abandoned: Future[bool] = Future()
        self.response: httpx.Response | None = None
        self.body = bytearray()

    def fetch(self, send: _Send, request: httpx.Request) -> httpx.Response:
        """`send` must leave the response's body unread."""
        request.extensions = {**request.extensions, "trace": self._trace}
        if not self._decompress:
            request.headers["accept-encoding"] = "identity"
        response = None
        try:
            response = self.run(partial(self._exchange, send, request))
        finally:
            self._is_abandoned.set_result(response is None)
        return response

    def _exchange(self, send: _Send, request: httpx.Request) -> httpx.Response:
        with contextlib.closing(send(request)) as response:
            if not self._decompress:  # A few bytes can decompress to far more than the cap.
                response.headers.pop("content-encoding", None)
            self.response = response
            for chunk in response.iter_bytes():
                self.body += chunk
                if len(self.body) > self._max_bytes:
                    raise ResponseTooLargeError(f"The response is over {self._max_bytes:,} bytes.")
                self.end += len(chunk) * self._seconds_per_byte
                self.left()
        return response

    def _trace(self, event: str, info: dict[str, Any]) -> None:
        if event == "connection.connect_tcp.complete":
            # A copy, because TLS takes the original over.
            copy = info["return_value"].get_extra_info("socket").dup()
            self._is_abandoned.add_done_callback(partial(_release, copy))


def _release(connection: socket.socket, is_abandoned: Future[bool]) -> None:
    """Shutting the connection down ends the thread that is still reading it."""
    with connection, contextlib.suppress(OSError):
        if is_abandoned.result():
            connection.shutdown(socket.SHUT_RDWR)
