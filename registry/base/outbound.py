"""An HTTP client for addresses that users give. It checks each address, and caps time and size."""

import contextlib
from collections.abc import Iterator
from functools import partial

import httpx

from registry.base.addresses import Address, check, parse
from rolecall.io.deadline import Deadline, Transfer


def client(*, allow_private: bool, seconds: float, max_bytes: int = 32_000_000) -> httpx.Client:
    """Each request has `seconds` in all, from the look-up to the last of at most `max_bytes` bytes.

    It raises AddressError or httpx.HTTPError, follows no redirect and uses no proxy.
    """
    transport = _Transport(allow_private, seconds, max_bytes)
    return httpx.Client(transport=transport, trust_env=False, follow_redirects=False, timeout=seconds)


class _Transport(httpx.BaseTransport):
    def __init__(self, allow_private: bool, seconds: float, max_bytes: int) -> None:
        self._allow_private, self._seconds, self._max_bytes = allow_private, seconds, max_bytes
        # No connection is kept: one that was verified for one name must not serve another.
        self._inner = httpx.HTTPTransport(limits=httpx.Limits(max_keepalive_connections=0))

    def handle_request(self, request: httpx.Request) -> httpx.Response:
        transfer, failure = Transfer(self._seconds, self._max_bytes), None
        found = check(parse(str(request.url)), allow_private=self._allow_private, seconds=self._seconds)
        try:
            response = transfer.fetch(partial(self._try_each, found, transfer), request)
        except httpx.TransportError as error:
            if transfer.response is None:
                raise
            response, failure = transfer.response, error
        body = _body(bytes(transfer.body[: self._max_bytes]), failure)
        return httpx.Response(response.status_code, headers=response.headers, content=body)

    def close(self) -> None:
        self._inner.close()

    def _try_each(self, found: list[Address], deadline: Deadline, request: httpx.Request) -> httpx.Response:
        for index, address in enumerate(found[:-1]):
            with contextlib.suppress(httpx.ConnectError, httpx.ConnectTimeout):
                return self._inner.handle_request(_pinned(request, address, deadline, len(found) - index))
        return self._inner.handle_request(_pinned(request, found[-1], deadline, 1))


def _body(data: bytes, failure: Exception | None) -> Iterator[bytes]:
    """A body that is too long or too slow fails only when it is read, so a webhook still gets its status."""
    yield data
    if failure:
        raise failure


def _pinned(request: httpx.Request, address: Address, deadline: Deadline, shares: int) -> httpx.Request:
    """To the very address that was checked, with the name kept for Host and for TLS."""
    extensions = {
        **request.extensions,
        "sni_hostname": request.url.raw_host.decode("ascii").rstrip("."),
        "timeout": httpx.Timeout(deadline.left(), connect=deadline.left() / shares).as_dict(),
    }
    url = request.url.copy_with(host=str(address))
    return httpx.Request(
        request.method, url, headers=request.headers, stream=request.stream, extensions=extensions
    )
