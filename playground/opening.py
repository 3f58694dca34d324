"""All that the page's script needs to start, with the example, switch or dataset's row that a link names."""

import re
from itertools import islice
from typing import Any

from playground.basis import Basis
from playground.chat import dump
from playground.edits import JSON_BOXES
from playground.examples import OPENING, as_input, examples
from playground.preview import stop_texts
from playground.scope import Scope
from playground.state import Display, Edits, Input, State
from registry.datasets.operations import dataset_runs
from registry.datasets.pages.tags import row_name
from registry.datasets.queries import dataset_rows
from registry.models import Run
from registry.review.queries import anchors
from registry.versions.operations import checks, diffs
from registry.versions.pages.evidence_tags import key_of
from registry.versions.queries import model_facts
from rolecall import RolecallError, Template
from rolecall.comparison import Group
from rolecall.layout import PRESETS, Reasoning, Tools
from rolecall.merging import markers
from rolecall.render.filters import traced_filters
from rolecall.template.content import as_json

COMMON_ACTIONS = (
    *("preview", "vocabulary", "prompt", "layout", "controls", "format", "convert", "read_reply"),
    *("findings", "comparison", "details", "places", "values", "beside", "markers"),
)
ACTIONS = (
    *("save", "share", "cases", "load_case", "save_case", "pin_case", "delete_case"),
    *("propose", "revise", "generate", "reply", "cancel_reply", "add_markers"),
)
_MOST_COMPLETED = 300
_SPARE = re.compile(r"(reserved|unused|placeholder|special|control|dummy)\D*\d", re.IGNORECASE)


def data_of(basis: Basis) -> dict[str, Any]:
    template = basis.start
    controls = map(template.vocabulary.text, sorted(template.control_ids))
    return {
        "digest": template.digest,
        "saved": _saved(template),
        "examples": examples(),
        "presets": {name: layout.model_dump() for name, layout in PRESETS.items()},
        "layout_parts": {"tools": Tools().model_dump(), "reasoning": Reasoning().model_dump()},
        "words": {
            "control": [
                *islice((each for each in controls if each and not _SPARE.search(each)), _MOST_COMPLETED)
            ],
            "variable": list(template.own_variables),
            "filter": sorted(name for name in traced_filters() if name.isidentifier()),
        },
    }


def data_in_site(scope: Scope) -> dict[str, Any]:
    version = scope.version
    return data_of(scope) | {
        "name": version.template.name,
        "version": version.number,
        "digest": version.digest,
        "url": scope.url,
        "urls": {action: scope.url_of(action) for action in (*COMMON_ACTIONS, *ACTIONS)},
        "merge": _merge(scope),
        "cases_revision": version.template.cases_revision,
        "context": model_facts.context_limit(version),
    }


def first_state(basis: Basis) -> dict[str, Any]:
    display = Display(editor="jinja" if basis.start.sources else "layout")
    return State(input=Input(chat=OPENING), display=display).model_dump() | {"edits": {}}


def example_of(group: Group) -> dict[str, Any]:
    line = min(group.lines, default=None)
    return {"probe": group.example, "input": as_input(group.conversation), "line": line}


def linked_example(scope: Scope, key: str) -> dict[str, Any] | None:
    """The example of one of a change's token differences, if it still has that one."""
    try:
        groups = diffs.between(scope.against, scope.version).groups if scope.against else ()
    except RolecallError:
        return None
    return next((example_of(group) for group in groups if anchors.key_of(group) == key), None)


def linked_switch(scope: Scope, key: str) -> dict[str, Any] | None:
    """The conversation that shows one of the version's switches, if its check has that one."""
    check = checks.current(scope.version)
    for switch in check.report.switches if check.done else ():
        if key_of(switch) == key:
            name = switch.name.replace("`", "")
            return {"name": name, "input": as_input(switch.conversation), "line": switch.line}
    return None


def linked_row(run: Run, number: int, is_rejected: bool = False) -> dict[str, Any]:
    """With the run's variables and clock. A row that cannot be opened gives an `error`.

    A pair opens with its chosen answer, unless `is_rejected`.
    """
    assert run.dataset
    place, settings = row_name(run.dataset, number), dataset_runs.settings_of(run)
    name = f"{place} of {run.dataset}"
    try:
        found = dataset_rows.rows(run.dataset, [number]).get(number)
        if found is None:
            return {"error": f"There is no {name}."}
        row = found.rejected if is_rejected and found.rejected else found.row
        given = as_input(row.conversation(settings.now, settings.variables).to_json())
        Input(**given).check_size()
    except RolecallError as error:
        return {"error": f"The playground cannot open {name}. {error}"}
    return {"kind": f"conversation in {place} of", "name": run.dataset.name, "input": given}


def _saved(template: Template) -> dict[str, Any]:
    """The fields before any edit, in the form that Edits gives them."""
    saved = {name: value for name, value in as_json(template).items() if name in Edits.model_fields}
    return (
        saved
        | {name: dump(saved.get(name, {})) for name in JSON_BOXES}
        | {"stop_texts": stop_texts(template)}
    )


def _merge(scope: Scope) -> dict[str, Any] | None:
    if not scope.onto:
        return None
    forms = [markers.for_lines(scope.names), markers.within_a_line(scope.names)]
    return {"onto": scope.onto.number, "names": scope.names, "markers": forms}
