"""Taking the port. It comes before Django starts, because the settings depend on the address."""

import errno
import ipaddress
import os
import socket
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

from rolecall.errors import FieldError
from rolecall.site import environment, mail


@dataclass(frozen=True)
class Address:
    listener: socket.socket
    url: str


@dataclass(frozen=True)
class Started:
    url: str
    setup_url: str | None
    needs_account: bool
    listening: str
    home: str
    database: str
    storage: str
    broker: str
    importing: str | None
    worker_pid: int | None = None


def listen(host: str, port: int) -> Address:
    environment.validate()
    listener = _bind(host, port)
    url = os.environ[mail.SERVED_URL] = _allow_host(host, listener)
    return Address(listener, url)


def on_loopback(ports: Sequence[int]) -> socket.socket:
    """On the first of these ports that is free."""
    for port in ports[:-1]:
        with suppress(FieldError):
            return _bind("127.0.0.1", port)
    return _bind("127.0.0.1", ports[-1])


def _bind(host: str, port: int) -> socket.socket:
    try:
        family, _, _, _, address = min(socket.getaddrinfo(host, port, type=socket.SOCK_STREAM))  # IPv4 first
        return socket.create_server(address[:2], family=family)
    except UnicodeError:
        raise FieldError(f"Cannot listen on {host!r}: that is not a host name.") from None
    except OSError as error:
        if error.errno == errno.EADDRINUSE:
            raise FieldError(f"Port {port} is in use on {host}. Choose another with --port.") from None
        raise FieldError(f"Cannot listen on {host}, port {port}: {error.strerror}.") from None


def address_of(listener: socket.socket) -> str:
    address, port = listener.getsockname()[:2]
    return f"[{address}]:{port}" if ":" in address else f"{address}:{port}"


def _allow_host(host: str, listener: socket.socket) -> str:
    """Make the site answer to the host that it listens on, and give its URL."""
    address, port = listener.getsockname()[:2]
    everywhere = ipaddress.ip_address(address).is_unspecified
    name = "localhost" if everywhere else f"[{host}]" if ":" in host else host
    named = environment.ALLOWED_HOSTS.items
    anyone = everywhere and not named and not environment.URL.text
    os.environ[environment.ALLOWED_HOSTS.name] = ",".join(["*"] if anyone else [*named, name])
    return environment.URL.text.rstrip("/") or f"http://{name}:{port}"
