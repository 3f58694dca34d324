"""A row of the table: one request, and who may make it."""

import json
import re
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

from django.core.files.uploadedfile import SimpleUploadedFile
from django.test.client import BOUNDARY, MULTIPART_CONTENT, encode_multipart

ROLES = ["viewer", "author", "reviewer", "admin"]
# The tokens are the admin's, so that only their scope, and that they are tokens, can stop them.
TOKENS = ["read token", "write token", "gateway token"]
ACTORS = ["visitor", "deactivated", *ROLES, *TOKENS]

ANYONE = None
VIEWER, AUTHOR, REVIEWER, ADMIN = ROLES


class File(NamedTuple):
    name: str
    text: str


@dataclass(frozen=True)
class Row:
    """`{name}` in the path or the body is one of the world's values.

    A request that is allowed must succeed, and must change the database unless it is a GET or `inert`.
    """

    method: str
    path: str
    role: str | None = VIEWER
    body: dict | None = None
    person: bool = False  # no token will do
    gateway: bool = False  # only a gateway's token will do
    inert: bool = False
    moves: bool = False  # it moves a protected label
    status: int | None = None  # what even those who are allowed get, in place of a success
    hidden: bool = False  # a role that is too low gets 404, and not 403

    def __str__(self):
        return f"{self.method} {self.path}"

    @property
    def is_api(self):
        return self.path.startswith("/api/")

    @property
    def writes(self):
        return self.method != "GET" and not self.inert

    def allows(self, actor):
        if self.role is ANYONE:
            return True
        if self.gateway:
            return actor == "gateway token"
        if actor in TOKENS:
            return self.is_api and not self.person and (actor == "write token" or not self.writes)
        return actor in ROLES[ROLES.index(self.role) :]

    def request(self, values):
        """The keywords of `Client.generic`."""
        request, body = {"method": self.method, "path": self.path.format(**values)}, fill(self.body, values)
        if body is None:
            return request
        files = {key: _upload(value) for key, value in body.items() if isinstance(value, File)}
        if self.path.startswith(("/api/", "/playground/")) and not files:
            return request | {"data": json.dumps(body), "content_type": "application/json"}
        return request | {"data": encode_multipart(BOUNDARY, body | files), "content_type": MULTIPART_CONTENT}


def fill(given, values):
    if isinstance(given, dict):
        return {key: fill(value, values) for key, value in given.items()}
    if isinstance(given, list):
        return [fill(value, values) for value in given]
    if isinstance(given, str):
        return values[given[1:-1]] if re.fullmatch(r"{\w+}", given) else given.format(**values)
    return given


def _upload(file):
    return SimpleUploadedFile(file.name, file.text.encode())


GET, POST, PUT, PATCH, DELETE = (partial(Row, method) for method in ("GET", "POST", "PUT", "PATCH", "DELETE"))
