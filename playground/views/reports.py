"""The slow answers about the template as edited: its findings, and its diff."""

from typing import Any

from django.template.loader import render_to_string

from playground import slow_work
from playground.findings import findings_of
from playground.opening import example_of
from playground.scope import Scope
from playground.state import State
from playground.views.body import action
from registry.models import User


@action
def findings(scope: Scope, state: State, user: User) -> dict[str, Any]:
    if scope.unresolved(state.edits):
        return {"html": render_to_string("playground/finding_list.html"), "counts": "", "data": {}}
    # In a change, what is new is what its release will be asked about.
    since = scope.against if scope.change and scope.against else scope.version
    found = findings_of(state.edits, scope.start, since.to_template(), since.template.to_cases())
    context = {"findings": found, "version": scope.version, "since": since}
    return {
        "html": render_to_string("playground/finding_list.html", context),
        "counts": render_to_string("playground/finding_counts.html", context),
        "data": {each.key: each.data for each in found.listed},
    }


@action
def comparison(scope: Scope, state: State, user: User) -> dict[str, Any]:
    if scope.against is None or scope.unresolved(state.edits):
        return {"html": "", "examples": []}
    edited = scope.edited(state.edits)
    edited.compile()
    result = slow_work.diff(scope.against.to_template(), edited, scope.version.template.to_cases())
    context = {"comparison": result, "against": scope.against, "name": scope.name_of(state.edits)}
    examples = [example_of(group) for group in result.groups]
    return {"html": render_to_string("playground/comparison.html", context), "examples": examples}
