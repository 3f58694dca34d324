"""The template that the page's edits make of a saved version."""

from typing import Any

from playground.chat import read_object
from playground.state import Edits
from rolecall import Template
from rolecall.template.content import content_of

# The fields that are typed as JSON, and what an error calls each one's box.
JSON_BOXES = {
    "allow": "The Allow box",
    "variables": "The Default variables box",
    "parsers": "The Parsers box",
    "authored_reply_format": "The Reply format box",
    "response_template": "The Response template box",
}


def apply(edits: Edits, saved: Template) -> Template:
    changes = _source_changes(edits, saved) | _field_changes(edits)
    template = saved.replace(**changes) if changes else saved
    if not edits.control_added and not edits.control_removed:
        return template
    control_ids = {*template.control_ids, *edits.control_added} - {*edits.control_removed}
    return template.replace(control_ids=sorted(control_ids))


def _source_changes(edits: Edits, saved: Template) -> dict[str, Any]:
    if edits.layout is not None:
        return {"layout": edits.layout}
    if edits.sources is not None and edits.sources != saved.sources:
        return {"template": edits.sources}
    return {}


def _field_changes(edits: Edits) -> dict[str, Any]:
    given = {name: value for name, value in content_of(edits).items() if name != "sources"}
    return given | {name: read_object(given[name], box) for name, box in JSON_BOXES.items() if name in given}
