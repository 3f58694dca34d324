"""The rows that a request names."""

from typing import Any

from django.db.models import Model, QuerySet
from django.http import Http404

from registry.base import lookup
from registry.base.validation import storable
from registry.models import Change, User, Version

template = lookup.template_or_404


def row[Row: Model](rows: QuerySet[Row], pk: int, **more: Any) -> Row:
    if found := rows.filter(pk=pk, **more).first():
        return found
    raise Http404(f"There is no {rows.model._meta.verbose_name} {str(pk)[:40]} here.")


def version(name: str, number: int | str) -> Version:
    return lookup.version_or_404(template(name), number)


def change(change_id: int) -> Change:
    return row(Change.objects.select_related("template", "base", "head", "author", "ended_by"), change_id)


def version_in(of: Change, number: int) -> Version:
    return lookup.version_or_404(of.template, number)


def person(username: str) -> User:
    """The very name, or else the same in another letter case."""
    named = list(User.objects.filter(username__iexact=storable(username[:200])))
    if not named:
        raise Http404(f"There is no account named {username!r:.100}.")
    return min(named, key=lambda user: user.username != username)
