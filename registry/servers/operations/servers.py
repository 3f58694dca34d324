"""What admins do with servers. verifications.py has the runs."""

import re
from dataclasses import dataclass, field
from typing import Any

from django.db import IntegrityError, transaction

from registry.activity.operations import audit
from registry.base import addresses, permissions, signals, validation
from registry.base.errors import NameTakenError, OperationError, StaleError
from registry.models import Role, Server, Template, User
from registry.servers.operations import verifications
from registry.versions.operations import labels

_KEY = re.compile("[!-~]{0,4000}")
# With another value of one of these, earlier results are about something else.
_IDENTITY = {"template", "label", "url", "model"}


@dataclass(frozen=True)
class Registration:
    """An `api_key` of None keeps the stored one, and an empty one removes it."""

    name: str
    url: str
    template: Template
    label: str
    model: str = ""
    api_key: str | None = field(default=None, repr=False)
    allow_private: bool = False


def register(given: Registration, admin: User) -> Server:
    """Its first verification starts at once."""
    server = Server(**_checked(given, None, admin))
    with transaction.atomic():
        server.template.lock()
        _save(server)
        _audit(admin, "registered", server)
        verifications.start(server, admin)
    return server


def update(server: Server, given: Registration, admin: User) -> None:
    columns, seen = _checked(given, server, admin), _reach(server)
    with transaction.atomic():
        Template.lock_all([server.template_id, given.template.pk])
        verifications.lock(server)
        if seen != _reach(server):
            raise StaleError("The server was edited meanwhile. Look at it again.")
        if changed := {name: value for name, value in columns.items() if getattr(server, name) != value}:
            _alter(server, changed, admin)


@transaction.atomic
def remove(server: Server, admin: User) -> None:
    permissions.require_writer(admin, Role.ADMIN)
    verifications.lock(server)
    _audit(admin, "removed", server)
    verifications.break_off(server, "The server was removed.")
    Server.objects.filter(pk=server.pk).delete()


def _alter(server: Server, changed: dict[str, Any], admin: User) -> None:
    if "template" in changed:
        signals.server_leaving.send(server, admin=admin)
    if changed.keys() & _IDENTITY:
        verifications.start_afresh(server)
    for name, value in changed.items():
        setattr(server, name, value)
    _save(server)
    _audit(admin, "edited", server, changed=sorted(changed))
    if changed.keys() != {"name"}:
        verifications.start(server, admin)


def _checked(given: Registration, before: Server | None, admin: User) -> dict[str, Any]:
    """Outside any transaction, since a look-up can be slow."""
    permissions.require_writer(admin, Role.ADMIN)
    url = given.url.strip().rstrip("/")
    columns = {
        "name": validation.slug(given.name, "A server's name", 100),
        "template": given.template,
        "label": _label(given, before),
        "url": url,
        "model": " ".join(validation.line(given.model, "The model's name", 500).splitlines()),
        "api_key": _key(given.api_key, url, before),
        "allow_private": given.allow_private,
    }
    if before is None or (before.url, before.allow_private) != (url, given.allow_private):
        _check_address(url, given.allow_private, admin)
    return columns


def _check_address(url: str, allow_private: bool, admin: User) -> None:
    if allow_private:
        permissions.require_person(admin, Role.ADMIN)
    parsed = addresses.parse(url)
    if "?" in url or "#" in url:
        raise addresses.AddressError("The URL cannot hold a query or a fragment. A key has its own field.")
    addresses.check(parsed, allow_private=allow_private)


def _label(given: Registration, before: Server | None) -> str:
    name = labels.label_name(given.label)
    kept = before and (before.template, before.label) == (given.template, name)
    if not (kept or labels.version_of(given.template, name)):
        known = ", ".join(given.template.labels.values_list("name", flat=True)[:10]) or "none"
        raise OperationError(f"{given.template} has no label {name}. It has {known}.")
    return name


def _key(given: str | None, url: str, before: Server | None) -> str:
    if given is None:
        if before and before.api_key and before.url != url:
            raise OperationError(
                "The stored API key is not sent to another URL. Enter it again, or remove it."
            )
        return before.api_key if before else ""
    if not _KEY.fullmatch(given.strip()):
        raise OperationError("An API key is at most 4,000 ASCII characters, with no spaces or line breaks.")
    return given.strip()


def _reach(server: Server) -> tuple[int, str, bool, str]:
    return server.template_id, server.url, server.allow_private, server.api_key


def _save(server: Server) -> None:
    try:
        with transaction.atomic():
            server.save()
    except IntegrityError:
        # Not chained: a database's own message can quote the row.
        raise NameTakenError(f"There is already a server named {server}.") from None


def _audit(admin: User, verb: str, server: Server, **details: Any) -> None:
    summary = f"{verb} the server {server} for {server.label}"
    summary += ", with private addresses allowed" if server.allow_private and verb != "removed" else ""
    shown = {name: getattr(server, name) for name in ("name", "label", "url", "model", "allow_private")}
    audit.record(admin, f"server.{verb}", summary, server.template, server=server.pk, **shown, **details)
