"""The HTML that htmx swaps in."""

import json
from typing import Any

import msgspec
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.template.loader import render_to_string
from django.views.decorators.http import require_POST, require_safe
from django_htmx.http import reswap

from playground.basis import Basis
from playground.log_lines import with_characters
from playground.preview import Preview, preview_of
from playground.spelling import spell_inline
from playground.state import State
from playground.views.body import basis_of, read_state, usual_output_cap
from registry.base.errors import ConflictError
from rolecall.errors import RolecallError
from rolecall.formats import bare

LONGEST_QUERY = 200


@require_POST
def preview(request: HttpRequest, **address: Any) -> HttpResponse:
    try:
        with usual_output_cap():
            result, context = _previewed(basis_of(request, **address), read_state(request))
    except RolecallError as error:
        result, context = Preview(unwritten=isinstance(error, ConflictError)).fail(error), {}
    facts = _as_json(result.facts).replace("<", "\\u003c").replace("&", "\\u0026")
    html = render_to_string("playground/preview.html", context | {"preview": result, "facts": facts})
    # An error may quote a lone surrogate from the input.
    response = HttpResponse(html.encode(errors="backslashreplace"))
    return response if result.view else reswap(response, "none")


def _as_json(facts: dict[str, Any]) -> str:
    """msgspec is far quicker with a number for each token, but refuses a text with a lone surrogate."""
    texts = {name: msgspec.Raw(json.dumps(facts[name])) for name in facts.keys() - {"ids", "mask"}}
    return msgspec.json.encode(facts | texts).decode()


def _previewed(scope: Basis, state: State) -> tuple[Preview, dict[str, Any]]:
    scope.require_resolved(state.edits)
    if state.display.view != "against":
        return preview_of(state, scope.start), {"is_bare": bare.is_bare(scope.start)}
    against = scope.compared
    result = preview_of(state, scope.start, against.template if against else None)
    result.facts["production"] = against and against.name
    names = {"is_bare": bare.is_bare(scope.start), "against": against, "name": scope.name_of(state.edits)}
    return result, names | {"scope": scope}


@require_safe
def vocabulary(request: HttpRequest, **address: Any) -> HttpResponse:
    template = basis_of(request, **address).start
    query = request.GET.get("q", "")[:LONGEST_QUERY]
    forms = dict.fromkeys((with_characters(query), query))
    ids = (
        [n for form in forms for n in template.vocabulary.search(form)]
        if query
        else sorted(template.control_ids)[:20]
    )
    texts = {token_id: template.vocabulary.text(token_id) or "" for token_id in ids}
    matches = [
        {"id": n, "text": json.dumps(text), "shown": spell_inline(text), "control": n in template.control_ids}
        for n, text in texts.items()
    ]
    return render(request, "playground/matches.html", {"matches": matches})
