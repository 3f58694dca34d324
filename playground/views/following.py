"""What the page asks once the tokens are shown: the outline, where something leads, and other templates."""

from collections.abc import Callable
from functools import wraps
from typing import Any

from django.http import HttpResponse
from django.template.loader import render_to_string

from playground import following, side_by_side
from playground.basis import Basis, Named
from playground.outline import outline_of
from playground.preview import slow_notes
from playground.prompts import Prompt, prompt_of
from playground.side_by_side import Column
from playground.state import State
from playground.views.body import action, usual_output_cap
from rolecall import Template
from rolecall.errors import ConversationError, RolecallError
from rolecall.template.padding import inspect_rows
from rolecall.tokens.logged_ids import read_rows

_Answer = Callable[[Basis, State, object], dict[str, Any]]


def _aside(answer: _Answer) -> Callable[..., HttpResponse]:
    """A template that fails is no bad request: the page asks while a person types."""

    @wraps(answer)
    def answered(scope: Basis, state: State, user: object) -> dict[str, Any]:
        try:
            with usual_output_cap():
                return answer(scope, state, user)
        except RolecallError as error:
            return {"error": str(error)}

    return action(answered)


@_aside
def details(scope: Basis, state: State, user: object) -> dict[str, Any]:
    prompt = prompt_of(state, scope.edited(state.edits))
    notes = slow_notes(prompt, state.input) if prompt.is_long else []
    return outline_of(prompt, state.display.protects) | {
        "runs": prompt.followed.runs if prompt.followed else {},
        "notes": render_to_string("playground/notes.html", {"notes": notes}).strip(),
    }


@_aside
def places(scope: Basis, state: State, user: object) -> dict[str, Any]:
    prompt = _prompt(scope.edited(state.edits), state)
    return following.places_of(prompt, state.following, state.display.protects)


@_aside
def values(scope: Basis, state: State, user: object) -> dict[str, Any]:
    return following.values_of(_prompt(scope.edited(state.edits), state), state.following)


@_aside
def beside(scope: Basis, state: State, user: object) -> dict[str, Any]:
    if state.input.tab in ("raw", "ids"):
        raise ConversationError("Only a conversation passes through a template. Open Messages or JSON.")
    own = prompt_of(state, scope.edited(state.edits))
    columns = [
        Column(scope.name_of(state.edits), own),
        *(_column(scope, name, state) for name in state.display.beside),
    ]
    assert own.conversation
    rows = side_by_side.rows_of(columns, own.conversation, opened := state.following.owner)
    context = {
        "columns": columns,
        "rows": rows,
        "opened": opened,
        "is_cut": len(rows) == side_by_side.MOST_ROWS,
    }
    return {"html": render_to_string("playground/side_by_side.html", context)}


def _column(scope: Basis, name: str, state: State) -> Column:
    other: Named | None = None
    try:
        other = scope.other(name)
        return Column(other.name, prompt_of(state, other.template))
    except RolecallError as error:
        return Column(other.name if other else name, error=str(error))


def _prompt(template: Template, state: State) -> Prompt:
    if state.input.tab != "ids":
        return prompt_of(state, template)
    rows = inspect_rows(template, read_rows(state.input.ids))
    return Prompt(template, template.inspect_ids(each for row in rows for each in row.encoding.ids))
