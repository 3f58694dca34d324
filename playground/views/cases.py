"""The template's cases. Each answer holds their list as it now is."""

from typing import Any

from django.template.loader import render_to_string

from playground.chat import read_conversation
from playground.examples import as_input
from playground.prompts import as_rendered
from playground.scope import Scope
from playground.state import State
from playground.views.body import action
from registry.models import Case, User, Version
from registry.review.pages.context import number
from registry.versions.operations import cases
from rolecall.probes import NOW


@action
def listing(scope: Scope, state: State, user: User) -> dict[str, Any]:
    return listed(scope.version)


@action
def load(scope: Scope, state: State, user: User) -> dict[str, Any]:
    case = _chosen(scope.version, state)
    return {"name": case.name, "input": as_input(case.conversation)}


@action
def save(scope: Scope, state: State, user: User) -> dict[str, Any]:
    given = state.input.model_copy(update={"now": state.input.now or NOW.isoformat()})
    conversation = as_rendered(read_conversation(given), state, scope.start)
    version = scope.version
    pin_to = version if state.case.pin else None
    case = cases.save_case(version.template, state.case.name, conversation, user, pin_to)
    return listed(scope.version) | {"name": case.name}


@action
def pin(scope: Scope, state: State, user: User) -> dict[str, Any]:
    if state.case.pin:
        cases.pin(_chosen(scope.version, state), scope.version, user)
    else:
        cases.unpin(_chosen(scope.version, state), user)
    return listed(scope.version)


@action
def delete(scope: Scope, state: State, user: User) -> dict[str, Any]:
    cases.delete_case(_chosen(scope.version, state), user)
    return listed(scope.version)


def listed(version: Version) -> dict[str, Any]:
    template = version.template
    template.refresh_from_db(fields=["cases_revision"])
    rows = template.cases.values("pk", "name", "pinned_from__number")
    html = render_to_string("playground/case_list.html", {"cases": rows, "version": version})
    return {"html": html, "revision": template.cases_revision}


def _chosen(version: Version, state: State) -> Case:
    return cases.case_of(version.template, number(state.case.id))
