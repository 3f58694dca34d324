"""A template's cases: saving, pinning and deleting them. Each change has the template checked again."""

import dataclasses
import json

from django.db import transaction
from django.db.models import F

import rolecall
from registry.activity.operations import audit
from registry.base import permissions, signals, validation
from registry.base.errors import NameTakenError, OperationError
from registry.models import Case, Change, Template, User, Version
from registry.models.lineage import Lineage
from registry.versions.operations import checks
from rolecall.probes import NOW

NAME_LIMIT = 100


def case_of(template: Template, case_id: int) -> Case:
    if case := template.cases.filter(pk=case_id).first():
        return case
    raise OperationError(f"{template} has no such case. It may have been deleted.")


def save_case(
    template: Template,
    name: str,
    conversation: rolecall.Conversation,
    author: User,
    pin_to: Version | None = None,
) -> Case:
    """A conversation without a clock gets the probes'. Saving the same case twice saves it once."""
    permissions.require_author(author)
    body = _body(conversation if conversation.now else dataclasses.replace(conversation, now=NOW))
    case = Case(template=template, name=_name(name), conversation=body, author=author)
    case.ids, case.pinned_from = (ids_of(case, pin_to) if pin_to else None), pin_to
    with transaction.atomic():
        template.lock()
        if existing := template.cases.filter(name=case.name).first():
            return _same(existing, case)
        case.save()
        if pin_to and case.ids is not None:
            accept(case, pin_to, case.ids, pin_to)
        audit.record(
            author, "case.saved", f"saved the case “{case}”", template, case=case.name, pinned=bool(pin_to)
        )
        _changed(template)
    return case


def pin(case: Case, version: Version, author: User) -> None:
    """Fix the case's IDs as those that `version` gives, in place of any that it had."""
    permissions.require_author(author)
    ids = ids_of(case, version)
    with transaction.atomic():
        set_pin(case, ids, version, author)
        accept(case, version, ids, version)


def unpin(case: Case, author: User) -> None:
    permissions.require_author(author)
    set_pin(case, None, None, author)


@transaction.atomic
def delete_case(case: Case, author: User) -> None:
    permissions.require_author(author)
    case.template.lock()
    if stored := Case.objects.filter(pk=case.pk).first():
        stored.delete()
        audit.record(author, "case.deleted", f"deleted the case “{case}”", case.template, case=case.name)
        if stored.ids is not None:
            signals.pin_altered.send(case.template, actor=author, deed=f"deleted the pinned case “{case}”")
        _changed(case.template)


def _name(text: str) -> str:
    name = " ".join(validation.line(text, "A case's name", NAME_LIMIT).split())
    if not name:
        raise OperationError("Give the case a name.")
    return name


def _body(conversation: rolecall.Conversation) -> object:
    """As it will be read back, so that the pinned IDs are those of what is stored."""
    try:
        return json.loads(json.dumps(conversation.to_json()))
    except TypeError as error:
        raise OperationError(f"A case must be JSON. {error}.") from None


def ids_of(case: Case, version: Version) -> list[int]:
    if version.template_id != case.template_id:
        raise OperationError(f"{version} is not a version of {case.template}.")
    try:
        return version.to_template().reference_ids(case.to_case().conversation)
    except rolecall.RolecallError as error:
        raise OperationError(f"{version} gives no IDs to pin for this case. {error}") from error


def _same(existing: Case, case: Case) -> Case:
    # Dictionaries compare equal in any order, but a template can print their keys.
    if json.dumps([existing.conversation, existing.ids]) != json.dumps([case.conversation, case.ids]):
        raise NameTakenError(f"A case named “{case}” already exists. Choose another name.")
    return existing


def accept(case: Case, version: Version, ids: list[int], pinned_from: Version) -> None:
    """Keep what `version` gives, for whenever production points at it. The caller holds the lock."""
    case.pins.update_or_create(version=version, defaults={"ids": ids, "pinned_from": pinned_from})


@transaction.atomic
def set_pin(case: Case, ids: list[int] | None, version: Version | None, author: User | None) -> None:
    """For operations that have checked permission."""
    case.template.lock()
    row = Case.objects.filter(pk=case.pk)
    before = list(row.values_list("ids", flat=True))
    if not row.update(ids=ids, pinned_from=version):
        raise OperationError(f"The case “{case}” has been deleted.")
    case.ids, case.pinned_from = ids, version
    if before != [ids]:
        word = "unpinned" if ids is None else "pinned" if before == [None] else "re-pinned"
        action = "case.unpinned" if ids is None else "case.pinned"
        summary = f"{word} the case “{case}”" + (f" to {version}" if version else "")
        audit.record(author, action, summary, case.template, case=case.name)
        if before != [None]:
            signals.pin_altered.send(case.template, actor=author, deed=summary)
        _changed(case.template)


def follow_production(version: Version, release: Change | None, author: User | None) -> None:
    """Give each pinned case the IDs that were accepted for `version`, which production now points at.

    `release` is the change that moved it, if one did. The caller holds the lock.
    """
    pinned = list(version.template.cases.exclude(ids=None).select_related("pinned_from").order_by("pk"))
    if release:  # Its gate found that each pin holds, or is re-pinned.
        repins = dict(release.repins.values_list("case", "ids"))
        for case in pinned:
            ids = repins.get(case.pk, case.ids)
            assert ids is not None
            kept = case.pinned_from if ids == case.ids else None
            accept(case, version, ids, kept or version)
    line = Lineage(version.template_id).of(version)
    for case in pinned:
        accepted = {pin.version_id: pin for pin in case.pins.order_by("version")}
        # A case that is younger than the whole line falls back on its earliest version's IDs.
        pin = next((accepted[pk] for pk in line if pk in accepted), next(iter(accepted.values())))
        set_pin(case, pin.ids, pin.pinned_from, author)


def _changed(template: Template) -> None:
    Template.objects.filter(pk=template.pk).update(cases_revision=F("cases_revision") + 1)
    for version in checks.watched().filter(template=template):
        checks.current(version)
