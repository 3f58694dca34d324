"""What the page shows for one state: the tokens or the error, with notes."""

from dataclasses import dataclass, field, replace
from typing import Any

from playground import edits, notes
from playground.chat import read_conversation
from playground.loss_mask import LossMask, loss_mask_of
from playground.losses import about_losses
from playground.notes import Note
from playground.state import State
from playground.token_view import TokenView, show_text, show_tokens
from rolecall import Template
from rolecall.comparison import Group, groups_for
from rolecall.conversation import Conversation
from rolecall.errors import RolecallError
from rolecall.excerpt import covering
from rolecall.text import parse_ids
from rolecall.tokens.encoding import Encoding

MOST_TOKENS = 100_000  # past this a browser stalls; Copy still gives everything


@dataclass
class Preview:
    """Filled in step by step, so that an error keeps what was known before it."""

    view: TokenView | None = None
    html: str = ""
    count: int | None = None
    conversation: Conversation | None = None  # as the template gets it
    groups: tuple[Group, ...] = ()  # how its IDs differ from those of production, or of a change's base
    loss_mask: LossMask | None = None
    error: RolecallError | None = None
    unwritten: bool = False  # the error is only that the source is unwritten, or has conflicts
    notes: list[Note] = field(default_factory=list)
    facts: dict[str, Any] = field(default_factory=dict)  # for the page's script

    def fail(self, error: RolecallError) -> "Preview":
        self.error = error
        self.facts["error"] = {"message": error.message, "line": error.line}
        return self


def preview_of(state: State, saved: Template, against: Template | None = None) -> Preview:
    preview = Preview()
    try:
        template = edits.apply(state.edits, saved)
        preview.facts |= _template_facts(template, state)
        preview.unwritten = not template.sources and state.input.tab in ("messages", "json")
        encoding = encode(preview, template, state)
        _describe(preview, encoding, template, state)
        if against and preview.conversation:
            preview.groups = groups_for(against, template, preview.conversation)
    except RolecallError as error:
        preview.fail(error)
    return preview


def stop_texts(template: Template) -> dict[int, str | None]:
    return {token_id: template.vocabulary.text(token_id) for token_id in template.stop_ids}


def _template_facts(template: Template, state: State) -> dict[str, Any]:
    compiled = {"compiled": template.source} if state.edits.layout else {}
    return {"roles": list(template.roles), "stops": stop_texts(template), **compiled}


def encode(preview: Preview, template: Template, state: State) -> Encoding:
    given = state.input
    if given.tab == "raw":
        return template.encode_text(given.raw, add_special_tokens=given.add_special_tokens)
    if given.tab == "ids":
        return template.inspect_ids(parse_ids(given.ids))
    preview.conversation = _conversation(preview, template, state)
    return template.encode_conversation(preview.conversation, protect=state.display.protects, offsets=True)


def as_rendered(conversation: Conversation, state: State, template: Template) -> Conversation:
    """The conversation after the page's switches."""
    if state.input.parse_arguments:
        conversation = conversation.with_parsed_arguments()
    if state.input.join_parts:
        conversation = conversation.with_joined_parts()
    if state.display.source in template.sources:
        conversation = replace(conversation, chat_template=state.display.source)
    return conversation


def _conversation(preview: Preview, template: Template, state: State) -> Conversation:
    conversation = read_conversation(state.input)
    preview.notes += notes.about_arguments(conversation, state.input.parse_arguments)
    preview.notes += notes.about_parts(conversation, state.input.join_parts)
    conversation = as_rendered(conversation, state, template)
    preview.facts["now"] = conversation.now and conversation.now.isoformat()
    preview.facts["source"] = template.source_name(conversation)
    return conversation


def _describe(preview: Preview, encoding: Encoding, template: Template, state: State) -> None:
    display = state.display
    spelled = notes.spelled_in(encoding, template, display.protects)
    preview.count = len(encoding.ids)
    preview.notes += notes.about_bos(encoding, template, state.input)
    preview.notes += notes.about_spelled(spelled, encoding.text, template.roles, display.protects)
    if preview.conversation:
        preview.notes += about_losses(preview.conversation, encoding.rendered, template.roles)
    preview.facts |= {"view": display.view, "text": encoding.text, "ids": encoding.ids}
    if display.view == "mask":
        preview.loss_mask = loss_mask_of(encoding, template, preview.conversation)
        preview.facts["mask"] = preview.loss_mask.mask
    if display.view != "against":
        _show(preview, encoding, template, state, frozenset(each.start for each in spelled))


def _show(
    preview: Preview, encoding: Encoding, template: Template, state: State, forged: frozenset[int]
) -> None:
    display, cut = state.display, len(encoding.ids) > MOST_TOKENS
    if cut:
        text = f"The first {MOST_TOKENS:,} tokens are shown. Copy gives all."
        preview.notes.append(Note("long", "info", text))
    if display.view == "text":
        preview.facts["decoded"] = whole = template.decode(encoding.ids, display.decode)
        preview.view = show_text(
            template.decode(encoding.ids[:MOST_TOKENS], display.decode) if cut else whole
        )
    else:
        mask = preview.loss_mask.mask if preview.loss_mask else ()
        pieces = template.vocabulary.pieces
        preview.view = show_tokens(encoding, MOST_TOKENS, pieces, forged, display.view == "ids", mask)
        if state.mark:
            marked = covering(encoding.tokens, *state.mark)
            preview.facts["marked"] = [marked.start, marked.stop]
    preview.html = preview.view.html(state.on_screen)
