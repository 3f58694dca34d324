"""What the page's buttons and tabs ask for."""

from typing import Any

from django.template.loader import render_to_string

from playground import chat, edits, sharing
from playground.basis import Basis
from playground.formatting import formatted
from playground.parsed_reply import parsed_reply
from playground.preview import preview_of
from playground.prompts import as_rendered
from playground.scope import Scope
from playground.state import Edits, State
from playground.views.body import UnusableError, action, usual_output_cap
from registry.models import User
from registry.versions.operations.versions import save_version
from rolecall import Conversation, Template
from rolecall.errors import ConversationError, LimitError, TemplateError
from rolecall.io.text import parse_json
from rolecall.probes import PROBES
from rolecall.render import isolation
from rolecall.replies import logged


@action
def convert(scope: Basis, state: State, user: object) -> dict[str, Any]:
    """Bring the Messages tab or the JSON tab, whichever is behind, up to date."""
    if state.input.behind == "messages":
        body = parse_json(state.input.body, "The conversation")
        return {"chat": chat.from_body(body, state.input.as_written).model_dump()}
    return {"body": chat.dump(chat.to_body(state.input.chat))}


@action
def prompt(scope: Basis, state: State, user: object) -> dict[str, Any]:
    """All of the prompt: to be copied, or to fill the two tabs that take a server's log."""
    scope.require_resolved(state.edits)
    with usual_output_cap():
        preview = preview_of(state, scope.start)
    if preview.error:
        raise preview.error
    return preview.whole


@action
def layout(scope: Basis, state: State, user: object) -> dict[str, Any]:
    """The layout of the source as edited."""
    found = scope.layout_of(state.edits)
    return {"layout": found and found.model_dump()}


@action
def read_reply(scope: Basis, state: State, user: object) -> dict[str, Any]:
    written = logged.written_in(state.logged.text, state.logged.form)
    with usual_output_cap():
        parsed, facts = parsed_reply(*asked(scope, state), written, state.logged.stopped)
    return {"html": render_to_string("playground/reply.html", {"parsed": parsed})} | facts


def asked(scope: Basis, state: State) -> tuple[Template, Conversation]:
    if state.input.tab in ("raw", "ids"):
        raise ConversationError("A reply answers a conversation. Open the Messages or the JSON tab.")
    content = scope.edited(state.edits)
    return content, as_rendered(chat.read_conversation(state.input), state, content)


def to_save(scope: Basis, state: State) -> Template:
    template, failure = scope.edited(state.edits), None
    if state.anyway or not template.sources or template.sources == scope.start.sources:
        return template
    template.compile()
    for conversation in (*PROBES.values(), *(case.conversation for case in scope.cases)):
        try:
            template.render_conversation(conversation)
        except (TemplateError, ConversationError) as error:
            failure = failure or error
        except LimitError as error:
            raise UnusableError(f"This template fails on a short conversation. {error}") from None
        else:
            return template
    raise UnusableError(f"This template fails on every conversation that was tried. {failure}")


@action
def controls(scope: Basis, state: State, user: object) -> dict[str, Any]:
    """The control tokens that the source gives, before the page's own additions and removals."""
    only_source = Edits(**state.edits.model_dump(include={"sources", "layout", "loader"}))
    template = edits.apply(only_source, scope.start)
    ids = sorted(template.control_ids)
    texts = {n: template.vocabulary.text(n) for n in (*ids, *state.edits.control_added)}
    return {"ids": ids, "texts": texts}


@action
def format_sources(scope: Basis, state: State, user: object) -> dict[str, Any]:
    """The sources as edited, laid out for reading."""
    sources = scope.edited(state.edits).sources
    return {"sources": {name: isolation.run(formatted, source) for name, source in sources.items()}}


@action
def save(scope: Scope, state: State, user: User) -> dict[str, Any]:
    version, content = scope.version, to_save(scope, state)
    saved = save_version(version.template, version, content, user, state.message).version
    return {"url": f"{Scope(saved).url}&saved", "version": saved.number, "digest": saved.digest}


@action
def share(scope: Scope, state: State, user: User) -> dict[str, Any]:
    return {"url": sharing.share(scope, state, user).get_absolute_url()}
