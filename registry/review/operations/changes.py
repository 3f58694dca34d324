"""Opening a change, adding versions to it, and closing it."""

from dataclasses import dataclass

from django.core.exceptions import PermissionDenied
from django.db import transaction
from django.utils import timezone

import rolecall
from registry.activity.operations import audit
from registry.base import permissions, validation
from registry.base.errors import OperationError, StaleError, UnchangedError
from registry.models import PRODUCTION, Batch, Change, User, Version
from registry.models.lineage import Lineage
from registry.review.operations import repins, rounds
from registry.versions.operations import checks, labels, versions

TITLE_LIMIT = 200


@dataclass(frozen=True)
class Proposal:
    title: str
    label: str = PRODUCTION
    description: str = ""

    def checked(self) -> Proposal:
        title = " ".join(validation.line(self.title, "The title", TITLE_LIMIT).split())
        if not title:
            raise OperationError("Give the change a title.")
        return Proposal(
            title, labels.label_name(self.label), validation.prose(self.description, "The description")
        )


def propose(version: Version, proposal: Proposal, author: User) -> Change:
    """Open a change to a saved version. Proposing the same one twice opens it once."""
    permissions.require_author(author)
    return begin(version, proposal, author)


def propose_edit(parent: Version, content: rolecall.Template, proposal: Proposal, author: User) -> Change:
    """Save an edit of `parent`, and open a change to it. With no edit, the change is to `parent` itself."""
    permissions.require_author(author)
    proposal = proposal.checked()
    current = labels.version_of(parent.template, proposal.label)
    if current and versions.holds(current, content):
        raise UnchangedError(f"{proposal.label} ({current}) already has this content.")
    earlier = parent.template.changes.filter(state=Change.State.OPEN, label=proposal.label, author=author)
    for change in earlier.filter(head__digest=content.digest):
        if versions.holds(change.head, content):
            return change
    if not versions.holds(parent, content):
        parent = versions.save_version(parent.template, parent, content, author, proposal.title).version
    return begin(parent, proposal, author)


def promote(version: Version, source: str, target: str, author: User) -> Change:
    """Propose for `target` the version that the person saw at the label `source`."""
    source, target = labels.label_name(source), labels.label_name(target)
    permissions.require_author(author)
    if labels.version_of(version.template, source) != version:
        raise StaleError(f"{source} does not point at {version}.")
    return begin(version, Proposal(f"Promote {source} ({version}) to {target}", target), author)


@transaction.atomic
def begin(
    head: Version,
    proposal: Proposal,
    author: User | None,
    base: Version | None = None,
    batch: Batch | None = None,
) -> Change:
    """For operations that have checked permission. Without a `base`, it follows from the head's lineage."""
    proposal, template = proposal.checked(), head.template.lock()
    current = labels.version_of(template, proposal.label)
    if current == head:
        raise UnchangedError(f"{proposal.label} already points at {head}.")
    if same := template.changes.filter(state=Change.State.OPEN, label=proposal.label, head=head).first():
        return same
    lineage = Lineage(template)
    base = base or (lineage.base_for(head, current) if current else _base_of_a_new_label(head))
    change = Change.objects.create(
        template=template, base=base, head=head, author=author, batch=batch, **vars(proposal)
    )
    change.versions.add(head)
    change.writers.add(*lineage.writers(base, head), *filter(None, [author]))
    checks.current(base)
    checks.current(head)
    summary = f"proposed {head} for {change.label}"
    audit.record(author, "change.opened", summary, change, label=change.label, version=head.number)
    return change


def revise(
    change: Change, parent: Version, content: rolecall.Template, author: User, message: str = ""
) -> Version:
    """Add an edit of the change's head. `parent` is the head that the edit started from."""
    permissions.require_author(author)
    message = validation.line(message, "The message", versions.MESSAGE_LIMIT)
    if versions.holds(change.head, content):
        raise UnchangedError(f"Nothing has changed since {change.head}.")
    unsaved, kept = versions.prepare_edit(content, parent.original_files), repins.still_true(change, content)
    with transaction.atomic():
        rounds.lock_open(change)
        if change.head != parent:
            raise StaleError(f"Change {change} is now at {change.head}, and this edit started from {parent}.")
        version = versions.append(change.template, unsaved, parent, author, message)
        take(change, version, kept, author, f"added {version}" + (f": {message}" if message else ""))
    return version


def take(change: Change, head: Version, kept: list[int], actor: User | None, summary: str) -> None:
    """Make a version the head, with only the `kept` re-pins. The caller holds the lock."""
    change.head = head
    change.save(update_fields=["base", "head"])
    change.versions.add(head)
    change.writers.add(*filter(None, [head.author]))
    change.repins.exclude(pk__in=kept).delete()
    audit.record(actor, "change.revised", summary, change, version=head.number, base=change.base.number)
    rounds.advance(change, actor, "the change has a new version")


@transaction.atomic
def reword(change: Change, title: str | None, description: str | None, user: User) -> None:
    """None keeps what is there once the lock is held, so that edits of one each do not undo each other."""
    _require_owner(change, user)
    rounds.lock_open(change)
    title = change.title if title is None else title
    description = change.description if description is None else description
    new = Proposal(title, change.label, description).checked()
    before = {"title": change.title, "description": change.description}
    if before != {"title": new.title, "description": new.description}:
        change.title, change.description = new.title, new.description
        change.save(update_fields=list(before))
        audit.record(user, "change.reworded", "edited the title or description", change, before=before)


@transaction.atomic
def close(change: Change, user: User) -> None:
    _require_owner(change, user)
    rounds.lock_open(change)
    end(change, Change.State.CLOSED, user)
    audit.record(user, "change.closed", "closed the change", change)


@transaction.atomic
def reopen(change: Change, user: User) -> None:
    _require_owner(change, user)
    change.template.lock()
    change.refresh_from_db()
    if change.state != Change.State.CLOSED:
        raise StaleError(f"Change {change} is {change.state}, and only a closed one can be reopened.")
    change.state, change.ended_at, change.ended_by = Change.State.OPEN, None, None
    change.save()
    audit.record(user, "change.reopened", "reopened the change", change)
    # Pins may have been altered meanwhile, which voids approvals only on open changes.
    rounds.advance(change, user, "the change was reopened")


def end(change: Change, state: Change.State, user: User) -> None:
    change.state, change.ended_at, change.ended_by = state, timezone.now(), user
    change.save()


def may_manage(change: Change, user: User) -> bool:
    """Whether this person may reword, close or reopen it."""
    return user.is_reviewer or (user.is_author and change.author_id in (user.pk, None))


def _require_owner(change: Change, user: User) -> None:
    permissions.require_author(user)
    if not may_manage(change, user):
        raise PermissionDenied("Only the change's author or a reviewer can do this.")


def _base_of_a_new_label(head: Version) -> Version:
    return labels.version_of(head.template, PRODUCTION) or head.template.versions.earliest("number")
