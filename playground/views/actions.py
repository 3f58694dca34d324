"""What the page's buttons and tabs ask for."""

from typing import Any, cast

from django.http import HttpRequest

from playground import chat, edits, sharing
from playground.formatting import formatted
from playground.preview import Preview, encode
from playground.state import Edits, State
from playground.views.body import action
from playground.views.pages import page_url
from registry.models import User, Version
from registry.operations.versions import save_version
from rolecall.render import isolation
from rolecall.text import parse_json


@action
def convert(request: HttpRequest, version: Version, state: State) -> dict[str, Any]:
    """Bring the Messages tab or the JSON tab, whichever is behind, up to date."""
    if state.input.behind == "messages":
        return {"chat": chat.from_body(parse_json(state.input.body, "The conversation")).model_dump()}
    return {"body": chat.dump(chat.to_body(state.input.chat))}


@action
def prompt(request: HttpRequest, version: Version, state: State) -> dict[str, Any]:
    """The conversation's text and IDs, to fill the two tabs that take a server's log."""
    encoding = encode(Preview(), edits.apply(state.edits, version.to_template()), state)
    return {"text": encoding.text, "ids": encoding.ids}


@action
def layout(request: HttpRequest, version: Version, state: State) -> dict[str, Any]:
    """The layout of the source as edited."""
    found = version.layout
    if state.edits != Edits():
        template = edits.apply(state.edits, version.to_template())
        template.compile()
        found = template.layout
    return {"layout": found and found.model_dump()}


@action
def controls(request: HttpRequest, version: Version, state: State) -> dict[str, Any]:
    """The control tokens that the source gives, before the page's own additions and removals."""
    only_source = Edits(sources=state.edits.sources, layout=state.edits.layout, loader=state.edits.loader)
    template = edits.apply(only_source, version.to_template())
    ids = sorted(template.control_ids)
    texts = {n: template.vocabulary.text(n) for n in (*ids, *state.edits.control_added)}
    return {"ids": ids, "texts": texts}


@action
def format_sources(request: HttpRequest, version: Version, state: State) -> dict[str, Any]:
    """The sources as edited, laid out for reading."""
    sources = edits.apply(state.edits, version.to_template()).sources
    return {"sources": {name: isolation.run(formatted, source) for name, source in sources.items()}}


@action
def save(request: HttpRequest, version: Version, state: State) -> dict[str, Any]:
    content = edits.apply(state.edits, version.to_template())
    saved = save_version(version.template, version, content, cast(User, request.user), state.message).version
    return {"url": f"{page_url(saved)}&saved", "version": saved.number, "digest": saved.digest}


@action
def share(request: HttpRequest, version: Version, state: State) -> dict[str, Any]:
    return {"url": sharing.share(version, state, cast(User, request.user)).get_absolute_url()}
