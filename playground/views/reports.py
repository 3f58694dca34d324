"""The slow answers about the template as edited: its findings, and its diff."""

from typing import Any

from django.template.loader import render_to_string

from playground import slow_work
from playground.basis import Basis
from playground.findings import findings_of
from playground.opening import example_of
from playground.state import State
from playground.views.body import action
from rolecall.formats import bare


@action
def findings(scope: Basis, state: State, user: object) -> dict[str, Any]:
    if (is_bare := bare.is_bare(scope.start)) or scope.unresolved(state.edits):
        html = render_to_string("playground/finding_list.html", {"is_bare": is_bare})
        return {"html": html, "counts": "", "data": {}}
    found = findings_of(state.edits, scope.start, scope.since.template, scope.cases)
    context = {"findings": found, "version": scope.saved, "since": scope.since}
    return {
        "html": render_to_string("playground/finding_list.html", context),
        "counts": render_to_string("playground/finding_counts.html", context),
        "data": {each.key: each.data for each in found.listed},
    }


@action
def comparison(scope: Basis, state: State, user: object) -> dict[str, Any]:
    if (against := scope.compared) is None or scope.unresolved(state.edits):
        return {"html": "", "examples": []}
    edited = scope.edited(state.edits)
    edited.compile()
    result = slow_work.diff(against.template, edited, scope.cases)
    context = {"comparison": result, "against": against, "name": scope.name_of(state.edits)}
    examples = [example_of(group) for group in result.groups]
    return {"html": render_to_string("playground/comparison.html", context), "examples": examples}
