"""Moving labels, with a history of every move."""

import re
from typing import Any

from django.db import transaction

from registry.activity.operations import audit
from registry.base import permissions, signals, validation
from registry.base.errors import OperationError, ProtectedError
from registry.models import PRODUCTION, Label, LabelMove, Template, User, Version
from registry.versions.operations import cases


def label_name(text: str) -> str:
    """The name as it is stored."""
    name = validation.slug(text, "A label", 50)
    if re.fullmatch(r"v?\d+", name):
        raise OperationError(
            f"A label named {name} would be taken for a version. Use a word, such as staging."
        )
    return name


def version_of(template: Template, name: str) -> Version | None:
    return Version.objects.filter(labels__template=template, labels__name=name).first()


@transaction.atomic
def set_label(version: Version, name: str, author: User) -> str:
    """Point an unprotected label at a version, creating it when it is new. Gives the stored name."""
    permissions.require_author(author)
    name = _unprotected(version.template, name)
    if move(version.template, name, version, author):
        summary = f"pointed {name} at {version}"
        audit.record(author, "label.set", summary, version.template, label=name, version=version.number)
    return name


@transaction.atomic
def remove_label(template: Template, name: str, author: User) -> None:
    permissions.require_author(author)
    name = _unprotected(template, name)
    if move(template, name, None, author):
        audit.record(author, "label.removed", f"removed the label {name}", template, label=name)


@transaction.atomic
def move(
    template: Template, name: str, after: Version | None, author: User | None, **why: Any
) -> LabelMove | None:
    """The only writer of labels, for operations that have checked permission and policy."""
    template.lock()
    current = Label.objects.filter(template=template, name=name)
    before = current.values_list("version", flat=True).first()
    if before == (after.pk if after else None):
        return None
    if after:
        columns = {"version": after, "sources_hash": after.sources_hash}
        Label.objects.update_or_create(template=template, name=name, defaults=columns)
    else:
        current.delete()
    moved = LabelMove.objects.create(
        template=template, name=name, before_id=before, after=after, author=author, **why
    )
    # A template has one set of pins, so a move of staging must not make production differ from them.
    if name == PRODUCTION and after:
        cases.follow_production(after, moved.change, author)
    signals.label_moved.send(template, name=name, author=author)
    return moved


def _unprotected(template: Template, text: str) -> str:
    name = label_name(text)
    if name in template.lock().protected_labels:
        raise ProtectedError(
            f"{name} is protected, so only a release or a rollback moves it. Propose a change."
        )
    return name
