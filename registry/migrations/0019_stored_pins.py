"""Gather each case's accepted IDs by version, and mend the pins that a move of production left behind."""

import hashlib
import json
from typing import Any

from django.apps.registry import Apps
from django.db import migrations
from django.db.models import F

# By the ID of a version: the IDs that it gives, and the ID of the version that they were pinned from.
Accepted = dict[int, tuple[list[int], int]]


def gather(apps: Apps, _editor: object) -> None:
    for case in apps.get_model("registry", "Case").objects.order_by("pk"):
        moves = list(case.template.label_moves.filter(name="production").exclude(after=None).order_by("pk"))
        held = {move.after_id for move in moves}
        accepted = _recorded(case)
        accepted = _proved(apps, case, held, accepted) | accepted
        for version, (ids, pinned_from) in accepted.items():
            case.pins.create(version_id=version, ids=ids, pinned_from_id=pinned_from)
        # A release left the pins right. One from a version that production never held was set on purpose.
        if case.pinned_from_id in held and moves[-1].kind != "release":
            _mend(apps, case, moves[-1].after, accepted)


def _recorded(case: Any) -> Accepted:
    accepted: Accepted = {}
    for repin in case.repins.filter(change__state="released", change__label="production").order_by("pk"):
        if repin.replaced:
            accepted[repin.replaced["version"]] = repin.replaced["ids"], repin.replaced["version"]
        accepted[repin.change.head_id] = repin.ids, repin.change.head_id
    if case.ids is not None:
        accepted[case.pinned_from_id] = case.ids, case.pinned_from_id
    return accepted


def _proved(apps: Apps, case: Any, held: set[Any], recorded: Accepted) -> Accepted:
    """A release without a re-pin left no record, but its check names the pin that it passed."""
    by_hash = {
        "sha256:" + hashlib.sha256(json.dumps([case.conversation, pin[0]]).encode()).hexdigest(): pin
        for pin in recorded.values()
    }
    done: Any = apps.get_model("registry", "Check").objects.filter(version__in=held, errors__isnull=False)
    return {
        check.version_id: pin
        for check in (done.iterator() if by_hash else ())
        if (pin := by_hash.get(check.cases.get(case.name)))
        and ("pinned-case-differs", case.name)
        not in {(f["rule"], f["subject"]) for f in check.result["findings"]}
    }


def _mend(apps: Apps, case: Any, production: Any, accepted: Accepted) -> None:
    version = production
    while version and version.pk not in accepted:
        version = version.parent
    ids, pinned_from = accepted[version.pk if version else min(accepted)]
    if ids == case.ids:
        return
    case.ids, case.pinned_from_id = ids, pinned_from
    case.save()
    templates = apps.get_model("registry", "Template").objects.filter(pk=case.template_id)
    templates.update(cases_revision=F("cases_revision") + 1)
    apps.get_model("registry", "AuditEntry").objects.create(
        action="case.pinned",
        summary=f"re-pinned the case “{case.name}”, since production is at v{production.number}",
        template_id=case.template_id,
        details={"case": case.name},
    )


class Migration(migrations.Migration):
    dependencies = [("registry", "0018_pins")]

    operations = [
        migrations.RunPython(gather, migrations.RunPython.noop),
        migrations.RemoveField(model_name="repin", name="replaced"),
    ]
