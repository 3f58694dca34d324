"""The markers of a layout that are not tokens, and the step that adds them."""

from typing import Any

from playground.basis import Basis
from playground.scope import Scope
from playground.state import State
from playground.views.body import action
from registry.base.errors import OperationError
from registry.models import User
from registry.versions.operations import vocabulary
from rolecall.vocabulary.missing import missing


@action
def listing(scope: Basis, state: State, user: object) -> dict[str, Any]:
    """Only for an authored layout: a model may have been trained on its own markers as plain text."""
    template = scope.edited(state.edits)
    layout = template.authored_layout
    return {"missing": layout and missing(template, layout)._asdict()}


@action
def add(scope: Scope, state: State, user: User) -> dict[str, Any]:
    if scope.onto:
        raise OperationError("Save the merge first, and then add the markers.")
    saved = vocabulary.add_markers(scope.version, scope.edited(state.edits), user).version
    return {"url": f"{Scope(saved).url}&saved", "version": saved.number, "digest": saved.digest}
