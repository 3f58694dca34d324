"""Opening a change with the page's edits, and adding them to one."""

from typing import Any

from playground.scope import Scope
from playground.state import State
from playground.views.actions import to_save
from playground.views.body import action
from registry.base.errors import ConflictError, OperationError
from registry.models import Change, User
from registry.review.operations import changes, merges
from rolecall import Template
from rolecall.merging import merge


@action
def propose(scope: Scope, state: State, user: User) -> dict[str, Any]:
    proposal = changes.Proposal(**state.proposal.model_dump())
    content = to_save(scope, state)
    return _opened(changes.propose_edit(scope.version, content, proposal, user))


@action
def revise(scope: Scope, state: State, user: User) -> dict[str, Any]:
    change, content = scope.change, to_save(scope, state)
    if change is None:
        raise OperationError("Open a change to add a version to it.")
    if scope.onto:
        merges.resolve(change, scope.version, scope.onto, content, user)
    elif state.carry_over:
        changes.revise(change, change.head, _carried_over(scope, content, change), user, state.message)
    else:
        changes.revise(change, scope.version, content, user, state.message)
    return _opened(change)


def _carried_over(scope: Scope, content: Template, change: Change) -> Template:
    """Edits of an earlier head, made again on the latest."""
    merged = merge(scope.start, content, change.head.to_template())
    if merged.conflicts:
        raise ConflictError(
            f"Your edits and {change.head} conflict. {merged.conflicts[0].description} "
            f"Open {change.head} in another tab, and make them again there."
        )
    return merged.template


def _opened(change: Change) -> dict[str, Any]:
    return {"url": change.get_absolute_url(), "version": change.head.number, "digest": change.head.digest}
