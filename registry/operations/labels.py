"""Moving labels, with a history of every move."""

import re

from django.db import transaction

from registry.errors import OperationError
from registry.models import Label, LabelMove, Template, User, Version
from registry.operations import drafts, permissions, wording


def set_label(version: Version, name: str, author: User) -> str:
    """Point a label at a version, creating the label when it is new. Gives the name as it is stored."""
    permissions.require_author(author)
    name = wording.slug(name, "A label", 50)
    if re.fullmatch(r"v?\d+", name):
        raise OperationError(
            f"A label named {name} would be taken for a version. Use a word, such as staging."
        )
    move(version.template, name, version, author)
    return name


def remove_label(template: Template, name: str, author: User) -> None:
    permissions.require_author(author)
    move(template, wording.slug(name, "A label", 50), None, author)


@transaction.atomic
def move(template: Template, name: str, after: Version | None, author: User | None) -> None:
    """The only writer of labels, for operations that have checked permission."""
    drafts.lock(template)
    current = Label.objects.filter(template=template, name=name)
    before = current.values_list("version", flat=True).first()
    if before == (after.pk if after else None):
        return
    if after:
        Label.objects.update_or_create(template=template, name=name, defaults={"version": after})
    else:
        current.delete()
    LabelMove.objects.create(template=template, name=name, before_id=before, after=after, author=author)
