"""What the page shows for one state: the tokens or the error, with notes."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import accumulate
from typing import Any

from playground import edits, id_rows, notes
from playground.chat import is_changed_by_reading, value_of
from playground.loss_mask import LossMask, loss_mask_of
from playground.loss_notes import about_losses
from playground.notes import Note
from playground.prompts import LONG, Prompt, prompt_of
from playground.state import Display, Input, State
from playground.token_view import TokenView, show_text, show_tokens
from rolecall import Template
from rolecall.comparison import Group, groups_for
from rolecall.conversation import Conversation
from rolecall.errors import RolecallError
from rolecall.requests.bodies import Body
from rolecall.template.padding import inspect_rows
from rolecall.tokens.encoding import Encoding
from rolecall.tokens.excerpt import covering
from rolecall.tokens.logged_ids import read_rows

NEAR = 3000  # tokens of a long prompt, from the first on screen
_DRAWN = ("tokens", "ids", "text", "mask")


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
    whole: dict[str, Any] = field(default_factory=dict)  # what Copy gives
    facts: dict[str, Any] = field(default_factory=dict)  # for the page's script

    def fail(self, error: RolecallError) -> Preview:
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
            _describe(preview, template, state)
        if against and preview.conversation:
            preview.groups = groups_for(against, template, preview.conversation)
    except RolecallError as error:
        preview.fail(error)
    return preview


def stop_texts(template: Template) -> dict[int, str | None]:
    return {token_id: template.vocabulary.text(token_id) for token_id in template.stop_ids}


def slow_notes(prompt: Prompt, given: Input) -> list[Note]:
    """Those of a long prompt come with its outline."""
    if not (conversation := prompt.conversation):
        return []
    template = prompt.template
    lost = about_losses(conversation, prompt.encoding.rendered, template.roles, template.render_conversation)
    return [*(_about_reading(given) if prompt.is_long else ()), *lost]


def _about_reading(given: Input) -> list[Note]:
    return notes.about_reading(is_changed_by_reading(value_of(given)), given.as_written)


def _describe(preview: Preview, template: Template, state: State) -> None:
    def note_body(body: Body) -> None:
        preview.conversation = conversation = body.conversation
        preview.notes += notes.about_unread(body.left_out)
        preview.facts["now"] = conversation.now and conversation.now.isoformat()
        preview.facts["source"] = template.source_name(conversation)

    given, display, prompt = state.input, state.display, None
    try:
        prompt = prompt_of(state, template, note_body)
    finally:  # Leaving it as written may be the remedy for a failure.
        if given.tab != "raw" and not (prompt and prompt.is_long):
            preview.notes[:0] = _about_reading(given)
    encoding = prompt.encoding
    spelled = notes.spelled_in(encoding, template, display.protects)
    preview.count = len(encoding.ids)
    preview.notes += notes.about_escapes(given) + notes.about_bos(encoding, template, given)
    preview.notes += notes.about_spelled(spelled, encoding.text, template.roles, display.protects)
    preview.notes += [] if prompt.is_long else slow_notes(prompt, given)
    whole: dict[str, Any] = {"text": encoding.text, "ids": encoding.ids}
    if display.view == "mask":
        preview.loss_mask = loss_mask_of(encoding, template, prompt.conversation)
        whole["mask"] = preview.loss_mask.mask
    if display.view == "text":
        whole["decoded"] = template.decode(encoding.ids, display.decode)
    elif state.mark:
        marked = covering(encoding.tokens, *state.mark)
        preview.facts["marked"] = [marked.start, marked.stop]
    _tell(preview, state, whole)
    if display.view in _DRAWN:
        forged, mask = frozenset(each.start for each in spelled), whole.get("mask", ())
        _show(preview, _view(encoding, template, display, _near(preview, state), forged, mask), state)


def _describe_rows(preview: Preview, template: Template, state: State) -> None:
    display, rows = state.display, inspect_rows(template, read_rows(state.input.ids))
    ids = [row.encoding.ids for row in rows]
    preview.count = sum(map(len, ids))
    preview.notes += id_rows.about_rows(rows, template)
    whole: dict[str, Any] = {
        "text": "\n".join(row.encoding.text for row in rows),
        "ids": ids if len(ids) > 1 else ids[0],
    }
    if display.view == "mask":
        preview.loss_mask = LossMask([0] * preview.count)
        whole["mask"] = preview.loss_mask.mask
    if display.view == "text":
        whole["decoded"] = "\n".join(template.decode(each, display.decode) for each in ids)
    _tell(preview, state, whole)
    if display.view in _DRAWN:
        near, befores = _near(preview, state), accumulate(map(len, ids), initial=0)
        ranges = (range(near.start - before, near.stop - before) for before in befores)
        views = [_view(row.encoding, template, display, own) for row, own in zip(rows, ranges, strict=False)]
        _show(preview, id_rows.stacked(rows, views), state)


def _tell(preview: Preview, state: State, whole: dict[str, Any]) -> None:
    """All of a long prompt is only sent to be copied."""
    preview.whole, is_long = whole, (preview.count or 0) > LONG
    preview.facts |= {"view": state.display.view, "count": preview.count, "is_long": is_long}
    preview.facts |= {} if is_long else whole


def _near(preview: Preview, state: State) -> range:
    if (preview.count or 0) <= LONG:
        return range(LONG)
    first = min(state.near, (preview.count or 0) - 1)
    return range(first - NEAR // 2, first + NEAR)


def _view(
    encoding: Encoding,
    template: Template,
    display: Display,
    near: range,
    forged: frozenset[int] = frozenset(),
    mask: Sequence[int] = (),
) -> TokenView:
    if display.view == "text":
        return show_text(template.decode(encoding.ids, display.decode))
    return show_tokens(encoding, near, template, forged, display.view == "ids", mask)


def _show(preview: Preview, view: TokenView, state: State) -> None:
    preview.view, preview.html = view, view.html(state.on_screen)
