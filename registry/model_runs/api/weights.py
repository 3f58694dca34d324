"""The weights that a template names."""

from typing import Literal

from django.http import HttpRequest

from registry import models
from registry.base.api import find
from registry.base.api.auth import actor
from registry.base.api.routing import Subject
from registry.base.api.shapes import Given, example
from registry.model_runs.operations import weights

router = Subject("weights")


class Weights(Given):
    model_config = example(kind="hub", name="HuggingFaceTB/SmolLM2-135M-Instruct", revision="main")

    kind: Literal["imported", "hub", "alias", "server"]
    """`imported` is the default: the hub model that production came from, if any."""
    name: str = ""
    """A hub name, an alias in a worker's `ROLECALL_WEIGHTS`, or one of the template's servers."""
    revision: str = ""


def _shown(template: models.Template) -> Weights:
    default = {} if weights.chosen(template) else {"kind": weights.IMPORTED}
    return Weights.model_validate((weights.details(weights.of(template)) or {}) | default)


@router.get("/templates/{name}/weights", response=Weights)
def get_weights(request: HttpRequest, name: str) -> Weights:
    """Get the weights that a template's model runs use.

    `name` is empty when there are none.
    """
    return _shown(find.template(name))


@router.put("/templates/{name}/weights", response=Weights)
def set_weights(request: HttpRequest, name: str, body: Weights) -> Weights:
    """Choose a template's weights."""
    template = find.template(name)
    weights.choose(template, body.kind, body.name, body.revision, actor(request))
    return _shown(template)
