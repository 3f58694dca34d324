"""The mail server, from its URL."""

import os
from email.utils import parseaddr
from typing import Any
from urllib.parse import SplitResult, unquote, urlsplit

from rolecall.errors import FieldError
from rolecall.site import environment

# How `serve` tells its worker the address that it listens on.
SERVED_URL = "_ROLECALL_SERVED_URL"

_PORTS = {"smtp": 25, "smtp+tls": 587, "smtps": 465}


def django_settings() -> dict[str, Any]:
    base = environment.URL.text.rstrip("/") or os.environ.get(SERVED_URL, "http://127.0.0.1:8000")
    url = environment.EMAIL_URL.text
    mailer = _server(url) if url else {"BACKEND": "django.core.mail.backends.dummy.EmailBackend"}
    found = {"MAILERS": {"default": mailer}, "ROLECALL_SENDS_EMAIL": bool(url), "ROLECALL_LINK_BASE": base}
    return found | {"DEFAULT_FROM_EMAIL": _sender()} if url else found


def _server(text: str) -> dict[str, Any]:
    url = _parse(text)
    options = {
        "host": url.hostname,
        "port": url.port or _PORTS[url.scheme],
        "username": unquote(url.username or ""),
        "password": unquote(url.password or ""),
        "use_tls": url.scheme == "smtp+tls",
        "use_ssl": url.scheme == "smtps",
        "timeout": 10,
    }
    return {"BACKEND": "django.core.mail.backends.smtp.EmailBackend", "OPTIONS": options}


def _parse(text: str) -> SplitResult:
    """No error quotes any part of the URL: in a malformed one, any part could be the password."""
    try:
        url = urlsplit(text)
        fault = _fault(url)
    except ValueError:
        fault = "Its host or port cannot be read"
    if fault:
        raise FieldError(
            f"{environment.EMAIL_URL.name} must look like smtp+tls://user:password@host:587. {fault}."
        )
    return url


def _fault(url: SplitResult) -> str:
    if url.scheme not in _PORTS:
        return "Its scheme must be smtp, smtp+tls or smtps"
    if url.path not in ("", "/") or url.query or url.fragment:
        return "Nothing may follow the port. In a password, write / as %2F, ? as %3F and # as %23"
    if not url.hostname or " " in url.hostname or url.port == 0:
        return "Its host or port cannot be read"
    if bool(url.username) != bool(url.password):
        return "Give both a user and a password, or neither"
    return ""


def _sender() -> str:
    text = environment.EMAIL_FROM.text
    local, _, domain = parseaddr(text)[1].rpartition("@")
    if not (local and domain and text.isprintable()):
        raise FieldError(f"{environment.EMAIL_FROM.name} must look like rolecall@example.com, not {text!r}.")
    return text
