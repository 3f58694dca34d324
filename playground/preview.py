"""What the page shows for one state: the tokens or the error, with notes."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import accumulate
from typing import Any

from playground import edits, id_rows, notes
from playground.chat import is_changed_by_reading, read_tab, value_of
from playground.loss_mask import LossMask, loss_mask_of
from playground.loss_notes import about_losses
from playground.notes import Note
from playground.state import Display, State
from playground.token_view import TokenView, show_text, show_tokens
from rolecall import Template
from rolecall.comparison import Group, groups_for
from rolecall.conversation import Conversation
from rolecall.errors import RolecallError
from rolecall.template.padding import inspect_rows
from rolecall.tokens.encoding import Encoding
from rolecall.tokens.excerpt import covering
from rolecall.tokens.logged_ids import read_rows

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
    if state.edits.layout:
        # Before anything can fail: the Jinja tab shows this even when the edits make no template.
        preview.facts["compiled"] = state.edits.layout.to_jinja()
    try:
        template = edits.apply(state.edits, saved)
        preview.facts |= {"roles": list(template.roles), "stops": stop_texts(template)}
        preview.unwritten = not template.sources and state.input.tab in ("messages", "json")
        if state.input.tab == "ids":
            _describe_rows(preview, template, state)
        else:
            _describe(preview, encode(preview, template, state), template, state)
        if against and preview.conversation:
            preview.groups = groups_for(against, template, preview.conversation)
    except RolecallError as error:
        preview.fail(error)
    return preview


def stop_texts(template: Template) -> dict[int, str | None]:
    return {token_id: template.vocabulary.text(token_id) for token_id in template.stop_ids}


def encode(preview: Preview, template: Template, state: State) -> Encoding:
    given = state.input
    if given.tab == "raw":
        return template.encode_text(given.raw, add_special_tokens=given.add_special_tokens)
    preview.conversation = _conversation(preview, template, state)
    return template.encode_conversation(preview.conversation, protect=state.display.protects, offsets=True)


def as_rendered(conversation: Conversation, state: State, template: Template) -> Conversation:
    """The conversation with the source that the page has chosen."""
    if state.display.source in template.sources:
        conversation = replace(conversation, chat_template=state.display.source)
    return conversation


def _conversation(preview: Preview, template: Template, state: State) -> Conversation:
    preview.notes += notes.about_reading(is_changed_by_reading(value_of(state.input)), state.input.as_written)
    body = read_tab(state.input)
    preview.notes += notes.about_unread(body.left_out)
    conversation = as_rendered(body.conversation, state, template)
    preview.facts["now"] = conversation.now and conversation.now.isoformat()
    preview.facts["source"] = template.source_name(conversation)
    return conversation


def _describe(preview: Preview, encoding: Encoding, template: Template, state: State) -> None:
    display = state.display
    spelled = notes.spelled_in(encoding, template, display.protects)
    preview.count = len(encoding.ids)
    preview.notes += notes.about_bos(encoding, template, state.input)
    preview.notes += notes.about_spelled(spelled, encoding.text, template.roles, display.protects)
    given = preview.conversation and template.fitted(preview.conversation)
    if given:
        preview.notes += about_losses(given, encoding.rendered, template.roles, template.render_conversation)
    preview.facts |= {"view": display.view, "text": encoding.text, "ids": encoding.ids}
    if display.view == "mask":
        preview.loss_mask = loss_mask_of(encoding, template, given)
        preview.facts["mask"] = preview.loss_mask.mask
    if display.view == "against":
        return
    if display.view == "text":
        preview.facts["decoded"] = template.decode(encoding.ids, display.decode)
    elif state.mark:
        marked = covering(encoding.tokens, *state.mark)
        preview.facts["marked"] = [marked.start, marked.stop]
    forged, mask = frozenset(each.start for each in spelled), preview.facts.get("mask", ())
    _show(preview, _view(encoding, template, display, MOST_TOKENS, forged, mask), state)


def _describe_rows(preview: Preview, template: Template, state: State) -> None:
    display, rows = state.display, inspect_rows(template, read_rows(state.input.ids))
    ids = [row.encoding.ids for row in rows]
    preview.count = sum(map(len, ids))
    preview.notes += id_rows.about_rows(rows, template)
    text = "\n".join(row.encoding.text for row in rows)
    preview.facts |= {"view": display.view, "text": text, "ids": ids if len(ids) > 1 else ids[0]}
    if display.view == "mask":
        preview.loss_mask = LossMask([0] * preview.count)
        preview.facts["mask"] = preview.loss_mask.mask
    if display.view == "text":
        preview.facts["decoded"] = "\n".join(template.decode(each, display.decode) for each in ids)
    if display.view != "against":
        rooms = (MOST_TOKENS - before for before in accumulate(map(len, ids), initial=0))
        shown = zip(rows, rooms, strict=False)
        views = [_view(row.encoding, template, display, room) for row, room in shown if room > 0]
        _show(preview, id_rows.stacked(rows, views), state)


def _view(
    encoding: Encoding,
    template: Template,
    display: Display,
    most: int,
    forged: frozenset[int] = frozenset(),
    mask: Sequence[int] = (),
) -> TokenView:
    if display.view == "text":
        return show_text(template.decode(encoding.ids[:most], display.decode))
    return show_tokens(encoding, most, template, forged, display.view == "ids", mask)


def _show(preview: Preview, view: TokenView, state: State) -> None:
    if (preview.count or 0) > MOST_TOKENS:
        text = f"The first {MOST_TOKENS:,} tokens are shown. Copy gives all."
        preview.notes.append(Note("long", "info", text))
    preview.view, preview.html = view, view.html(state.on_screen)
