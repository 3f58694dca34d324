"""What the page's buttons and tabs ask for."""

from typing import Any

from playground import chat, edits, sharing
from playground.formatting import formatted
from playground.preview import Preview, encode
from playground.scope import Scope
from playground.state import Edits, State
from playground.views.body import action, usual_output_cap
from registry.models import User
from registry.versions.operations.versions import save_version
from rolecall.io.text import parse_json
from rolecall.render import isolation


@action
def convert(scope: Scope, state: State, user: User) -> dict[str, Any]:
    """Bring the Messages tab or the JSON tab, whichever is behind, up to date."""
    if state.input.behind == "messages":
        body = parse_json(state.input.body, "The conversation")
        return {"chat": chat.from_body(body, state.input.as_written).model_dump()}
    return {"body": chat.dump(chat.to_body(state.input.chat))}


@action
def prompt(scope: Scope, state: State, user: User) -> dict[str, Any]:
    """The conversation's text and IDs, to fill the two tabs that take a server's log."""
    with usual_output_cap():
        encoding = encode(Preview(), scope.edited(state.edits), state)
    return {"text": encoding.text, "ids": encoding.ids}


@action
def layout(scope: Scope, state: State, user: User) -> dict[str, Any]:
    """The layout of the source as edited."""
    found = scope.version.layout
    if state.edits != Edits() or scope.onto:
        template = scope.edited(state.edits)
        template.compile()
        found = template.layout
    return {"layout": found and found.model_dump()}


@action
def controls(scope: Scope, state: State, user: User) -> dict[str, Any]:
    """The control tokens that the source gives, before the page's own additions and removals."""
    only_source = Edits(**state.edits.model_dump(include={"sources", "layout", "loader"}))
    template = edits.apply(only_source, scope.start)
    ids = sorted(template.control_ids)
    texts = {n: template.vocabulary.text(n) for n in (*ids, *state.edits.control_added)}
    return {"ids": ids, "texts": texts}


@action
def format_sources(scope: Scope, state: State, user: User) -> dict[str, Any]:
    """The sources as edited, laid out for reading."""
    sources = scope.edited(state.edits).sources
    return {"sources": {name: isolation.run(formatted, source) for name, source in sources.items()}}


@action
def save(scope: Scope, state: State, user: User) -> dict[str, Any]:
    version, content = scope.version, scope.edited(state.edits)
    saved = save_version(version.template, version, content, user, state.message).version
    return {"url": f"{Scope(saved).url}&saved", "version": saved.number, "digest": saved.digest}


@action
def share(scope: Scope, state: State, user: User) -> dict[str, Any]:
    return {"url": sharing.share(scope, state, user).get_absolute_url()}
