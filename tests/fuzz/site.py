"""The API as schemathesis sees it: in this process, over a registry that can reach nothing outside."""

import json
import re
import signal
import socket
from contextlib import ExitStack, contextmanager
from typing import NamedTuple
from unittest import mock
from urllib.parse import parse_qsl, urlsplit

from django.conf import settings
from django.db import connection
from django.test import Client
from django.urls import resolve
from schemathesis.core import NOT_SET

from registry.base import addresses
from rolecall.formats import hub
from tests.capped import PATIENCE
from tests.registry.web.routes import api
from tests.registry.web.routes.rows import File, fill


class Seed(NamedTuple):
    """The parts of a request that is known to succeed. `encoded` has its body as sent, with files' names."""

    path_parameters: dict
    query: dict
    body: object
    encoded: dict
    sender: str


def seeds_of(world):
    """By each operation's label, from the first row that the table of routes has for it."""
    values, found = world.values_for("admin"), {}
    for row in api.ROWS:
        path, _, query = row.path.format(**values).partition("?")
        match = resolve(path)
        label = f"{row.method} /" + re.sub(r"<(?:\w+:)?(\w+)>", r"{\1}", match.route)
        body = {key: v.text.encode() if isinstance(v, File) else v for key, v in (row.body or {}).items()}
        body = NOT_SET if row.body is None else fill(body, values)
        sender = "person" if row.person else "gateway token" if row.gateway else "write token"
        found.setdefault(label, Seed(match.kwargs, dict(parse_qsl(query)), body, row.request(values), sender))
    return found


def credentials_of(world):
    """The admin's write token, a gateway's, and a session for what no token may do."""
    client = Client()
    client.force_login(world.admin)
    client.get("/api/v1/docs")
    cookies = {name: cookie.value for name, cookie in client.cookies.items()}
    tokens = {name: ({"Authorization": f"Bearer {secret}"}, {}) for name, secret in world.secrets.items()}
    return tokens | {"person": ({"X-CSRFToken": cookies[settings.CSRF_COOKIE_NAME]}, cookies)}


@contextmanager
def cut_off(own_urls):
    """Gives a list of all that tried to get past the tests' own servers. The resolver and hub are mocks."""
    attempts, own = [], [(url.hostname, url.port) for url in map(urlsplit, own_urls) if url.port]
    real_lookup, real_connect = socket.getaddrinfo, socket.socket.connect

    def refuse(*arguments, **_):
        attempts.append(arguments)
        raise OSError("This test has no network.")

    def look_up(host, port, *more, **options):
        return (real_lookup if (host, port) in own else refuse)(host, port, *more, **options)

    def connect(connection, address):
        return real_connect(connection, address) if address in own else refuse(address)

    the_hub = mock.Mock(model_info=refuse, hf_hub_download=refuse, snapshot_download=refuse)
    with ExitStack() as stack:
        stack.enter_context(mock.patch.object(addresses, "resolve", return_value=["93.184.215.14"]))
        stack.enter_context(mock.patch.object(hub, "huggingface_hub", the_hub))
        stack.enter_context(mock.patch.multiple(socket, getaddrinfo=look_up, gethostbyname=refuse))
        stack.enter_context(mock.patch.multiple(socket.socket, connect=connect, connect_ex=refuse))
        yield attempts


def one_connection():
    """Django would close the connection after each request, and the world's transaction with it."""
    return mock.patch.object(connection, "close_if_unusable_or_obsolete")


class Hang(BaseException):
    """No handler of the site's catches it."""


@contextmanager
def watched():
    def give_up(*_):
        raise Hang(f"There was no answer in {PATIENCE} seconds.")

    before = signal.signal(signal.SIGALRM, give_up)
    signal.alarm(PATIENCE)
    try:
        yield
    finally:
        signal.alarm(0)
        signal.signal(signal.SIGALRM, before)


def is_the_error_shape(response):
    if response.headers["content-type"] != ["application/json"]:
        return False
    match json.loads(response.content):
        case {"error": {"code": str(code), "message": str(message), **inner}, **outer}:
            return bool(code and message) and not inner and not outer
    return False
