"""Which addresses the site may call for a user."""

import contextlib
import socket
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network

import httpx

from registry.base.errors import OperationError
from rolecall.io.deadline import Deadline

Address = IPv4Address | IPv6Address

URL_LIMIT = 2000
_GLOBAL_IPV6 = ip_network("2000::/3")
# Tunnels, and ranges that some releases of Python call global.
_RESERVED = [
    ip_network(block) for block in ("192.0.0.0/24", "192.88.99.0/24", "2001::/23", "2002::/16", "3fff::/20")
]


class AddressError(OperationError):
    """A URL is malformed, or leads nowhere, or to an address that is not allowed."""


class PrivateAddressError(AddressError):
    """It would pass if private addresses were allowed."""


def parse(text: str) -> httpx.URL:
    if len(text) > URL_LIMIT:
        raise AddressError(f"The URL is over the limit of {URL_LIMIT:,} characters.")
    try:
        url = httpx.URL(text)
        sound = url.scheme in ("http", "https") and url.host and (url.port is None or 0 < url.port < 65536)
    except httpx.InvalidURL, ValueError:
        sound = False
    if not sound or not text.isprintable() or " " in text:
        raise AddressError("The URL must look like https://example.com/path, with http or https.")
    if url.userinfo:
        raise AddressError("The URL cannot hold a user or a password.")
    return url


def check(url: httpx.URL, *, allow_private: bool, seconds: float = 5) -> list[Address]:
    """The host's addresses. One that is not allowed refuses them all."""
    found = _addresses_of(url.raw_host.decode("ascii"), seconds)
    for address in found:
        if not allow_private and (kind := kind_of(address)) != "public":
            source = "" if url.host == str(address) else f"{url.host} leads to {address}. "
            raise PrivateAddressError(
                f"{source}The {kind} address {address} is refused unless an admin allows private addresses."
            )
    return found


def kind_of(address: Address) -> str:
    """`public`, or the reason why it is not."""
    is_ipv6 = isinstance(address, IPv6Address)
    reserved = (is_ipv6 and address not in _GLOBAL_IPV6) or any(address in block for block in _RESERVED)
    kinds = {
        "IPv4-mapped": isinstance(address, IPv6Address) and address.ipv4_mapped is not None,
        "loopback": address.is_loopback,
        "link-local": address.is_link_local,
        "multicast": address.is_multicast,
        "reserved": address.is_reserved or address.is_unspecified,
        "private": not address.is_global,
    }
    return next((kind for kind, applies in kinds.items() if applies), "reserved" if reserved else "public")


def resolve(host: str) -> list[str]:
    return [str(found[4][0]) for found in socket.getaddrinfo(host, None, type=socket.SOCK_STREAM)]


def _addresses_of(host: str, seconds: float) -> list[Address]:
    with contextlib.suppress(ValueError):
        return [ip_address(host)]
    with contextlib.suppress(OSError, ValueError, httpx.TimeoutException):
        if found := Deadline(seconds).run(lambda: resolve(host)):
            return [ip_address(text) for text in dict.fromkeys(found)]
    raise AddressError(f"No address was found for {host}.")
