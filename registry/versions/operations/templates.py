"""Starting a line of versions: from an import, or as a fork."""

from django.db import IntegrityError, transaction

from registry.activity.operations import audit
from registry.base import permissions, validation
from registry.base.errors import NameTakenError
from registry.models import PRODUCTION, Template, User, Version
from registry.versions.operations import labels, versions


def fork(version: Version, name: str, author: User) -> Version:
    """A new template whose v1 has the content of `version`, labelled production."""
    permissions.require_author(author)
    name = free_name(name)
    unsaved = versions.prepare(version.to_template(), version.original_files)
    return begin(name, unsaved, author, f"Fork {version.template} {version}", forked_from=version)


def free_name(text: str) -> str:
    name = validation.template_name(text)
    if Template.objects.filter(name=name).exists():
        raise _taken(name)
    return name


@transaction.atomic
def begin(
    name: str,
    unsaved: versions.UnsavedVersion,
    author: User | None,
    message: str,
    forked_from: Version | None = None,
) -> Version:
    """For operations that have checked permission."""
    try:
        template = Template.objects.create(name=name, forked_from=forked_from)
    except IntegrityError:
        raise _taken(name) from None
    audit.record(author, "template.created", f"created {name}", template)
    version = versions.append(template, unsaved, None, author, message)
    labels.move(template, PRODUCTION, version, author)
    return version


def _taken(name: str) -> NameTakenError:
    return NameTakenError(f"A template named {name} already exists. Choose another name.")
