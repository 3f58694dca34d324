"""A template's policy: which labels are protected, and how many approvals their releases need."""

from collections.abc import Iterable

from django.db import transaction

from registry.activity.operations import audit
from registry.base import permissions
from registry.base.errors import OperationError
from registry.models import Role, Template, User
from registry.versions.operations import labels
from rolecall.io.wording import counted

MOST_APPROVALS = 10
MOST_PROTECTED = 20


@transaction.atomic
def set_policy(template: Template, protected: Iterable[str], approvals: int, admin: User) -> None:
    permissions.require_person(admin, Role.ADMIN)
    names = sorted({labels.label_name(name) for name in protected})
    if len(names) > MOST_PROTECTED:
        raise OperationError(f"At most {MOST_PROTECTED} labels can be protected.")
    if not 0 <= approvals <= MOST_APPROVALS:
        raise OperationError(f"The number of approvals must be from 0 to {MOST_APPROVALS}.")
    stored = template.lock()
    before = {"protected_labels": stored.protected_labels, "approvals": stored.approvals}
    after = {"protected_labels": names, "approvals": approvals}
    template.protected_labels, template.approvals = names, approvals
    if before != after:
        template.save(update_fields=list(after))
        needed = counted(approvals, "approval")
        summary = f"protected {', '.join(names) or 'no label'}, with {needed} for a release"
        audit.record(admin, "policy.changed", summary, template, before=before, after=after)
