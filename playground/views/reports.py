"""The slow answers about the template as edited: its findings, and its diff against production."""

from typing import Any

from django.http import HttpRequest
from django.template.loader import render_to_string

from playground import edits, slow_work
from playground.examples import as_input
from playground.findings import findings_of
from playground.state import State
from playground.views.body import action, production_of
from registry.models import Version
from registry.operations.cases import cases_of


@action
def findings(request: HttpRequest, version: Version, state: State) -> dict[str, Any]:
    found = findings_of(state.edits, version.to_template(), cases_of(version.template))
    context = {"findings": found, "version": version}
    return {
        "html": render_to_string("playground/finding_list.html", context),
        "counts": render_to_string("playground/finding_counts.html", context),
        "data": {each.key: each.data for each in found.listed},
    }


@action
def comparison(request: HttpRequest, version: Version, state: State) -> dict[str, Any]:
    production = production_of(version)
    if production is None:
        return {"html": "", "examples": []}
    edited = edits.apply(state.edits, version.to_template())
    edited.compile()
    result = slow_work.diff(production.to_template(), edited, cases_of(version.template))
    context = {"comparison": result, "production": production, "name": state.edits.name_of(version.number)}
    examples = [
        {
            "probe": group.example,
            "input": as_input(group.conversation),
            "line": min(group.lines, default=None),
        }
        for group in result.groups
    ]
    return {"html": render_to_string("playground/comparison.html", context), "examples": examples}
