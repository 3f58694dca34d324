"""Accounts and templates for a new site. These run in the site's own shell."""

import dataclasses

from django.test import Client

import rolecall
from registry.models import Role, User, Version
from registry.people.operations.tokens import create_token
from registry.versions.operations.templates import begin
from registry.versions.operations.versions import prepare


def template(name: str, content: rolecall.Template, author: User) -> Version:
    """Without the other loader's snapshot, which takes long to build, and which nothing here reads."""
    alone = dataclasses.replace(content, snapshots={content.loader: content.snapshot})
    return begin(name, prepare(alone, {}), author, "")


def templates(sources: dict[str, str]) -> str:
    """Imports each under its name, and gives an admin's write token."""
    admin = User.objects.create_superuser("admin")
    for name, source in sources.items():
        template(name, rolecall.load(source), admin)
    return create_token(admin, "benchmark", "write")


def sessions(count: int) -> str:
    """Signs in this many new authors, and gives their session keys with commas between."""
    clients = [Client() for _ in range(count)]
    for number, client in enumerate(clients):
        client.force_login(User.objects.create_user(f"author-{number}", role=Role.AUTHOR))
    return ",".join(str(client.session.session_key) for client in clients)
