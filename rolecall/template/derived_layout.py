"""Finding the layout of a Jinja template, by rendering conversations and reading between the messages."""

import dataclasses
from collections.abc import Iterator
from typing import TYPE_CHECKING

from rolecall.conversation import RESERVED_VARIABLES
from rolecall.errors import LimitError
from rolecall.io.alignment import trimmed
from rolecall.io.prefixes import shared_start
from rolecall.layout.model import Layout, Turn
from rolecall.probes import PROBES
from rolecall.render.syntax import spelling
from rolecall.template.probing import gaps_around, text_of

if TYPE_CHECKING:
    from rolecall.template import Template

# What a layout has to reproduce to be exact, and the probes that show each.
_FEATURES = {
    "some text around the turns": ("single turn", "multi-turn", "ends with a reply"),
    "system prompts": ("system prompt", "finished chat"),
    "whitespace": ("edge whitespace",),
    "tools": ("tools", "tool call", "tool result"),
    "reasoning": ("reasoning", "reasoning in content"),
    "documents": ("documents",),
}


def derive(template: Template) -> Layout | None:
    try:
        layout = _read(template)
        if layout is None:
            return None
        differences = tuple(_differences(template, layout))
    except LimitError:
        return None
    return layout.model_copy(
        update={"kind": "approximate" if differences else "exact", "differences": differences}
    )


def _read(template: Template) -> Layout | None:
    chat = gaps_around(template, "user", "assistant", "user")
    reply = gaps_around(template, "user", "assistant")
    asked = gaps_around(template, "user", "assistant", "user", prompt=True)
    if not (chat and reply and asked):
        return None
    opening, to_reply, to_user, ending = chat
    user_suffix = _closing(template, ending, to_reply)
    reply_suffix = _closing(template, reply[-1], to_user)
    user = Turn(prefix=to_user.removeprefix(reply_suffix), suffix=user_suffix)
    assistant = Turn(prefix=to_reply.removeprefix(user_suffix), suffix=reply_suffix)
    layout = Layout(
        bos=opening.removesuffix(user.prefix) if opening.endswith(user.prefix) else "",
        system="refuse",
        turns={"user": user, "assistant": assistant, **dict(_other_turns(template, assistant))},
        generation_prompt=asked[-1].removeprefix(user_suffix),
        trim=gaps_around(template, "user", "assistant", "user", padding=" ") == chat,
    )
    return _with_system(template, layout)


def _other_turns(template: Template, assistant: Turn) -> Iterator[tuple[str, Turn]]:
    """The separators of roles such as `tool`, read from between two replies."""
    for role in template.roles:
        is_other = role not in ("system", "user", "assistant")
        gaps = is_other and gaps_around(template, "user", "assistant", role, "assistant")
        if gaps and gaps[2].startswith(assistant.suffix) and gaps[3].endswith(assistant.prefix):
            prefix, suffix = gaps[2].removeprefix(assistant.suffix), gaps[3].removesuffix(assistant.prefix)
            yield role, Turn(prefix=prefix, suffix=suffix)


def _closing(template: Template, at_end: str, before_next: str) -> str:
    """What ends a turn whether or not another follows. It never stops inside a control token."""
    shared = shared_start(at_end, before_next)
    for token in template.encode_text(before_next).tokens:
        if token.control and token.start < len(shared) < token.end:
            return shared[: token.start]
    return shared


def _with_system(template: Template, layout: Layout) -> Layout:
    gaps = gaps_around(template, "system", "user")
    if gaps is None:
        return layout
    before, after, _ = gaps
    user = layout.turns["user"].prefix
    if not after.endswith(user) and before.startswith(layout.bos + user):
        system = Turn(prefix=before.removeprefix(layout.bos + user), suffix=after)
        return layout.model_copy(update={"system": "merge", "turns": {"system": system, **layout.turns}})
    suffix = after.removesuffix(user)
    bos, default = _split_opening(template, layout, before, suffix)
    turns = {"system": Turn(prefix=before.removeprefix(bos), suffix=suffix), **layout.turns}
    return layout.model_copy(update={"bos": bos, "system": "turn", "default_system": default, "turns": turns})


def _split_opening(template: Template, layout: Layout, before: str, suffix: str) -> tuple[str, str]:
    """What opens a conversation that has no system prompt, as BOS and a default system prompt."""
    opening = layout.bos
    # The default's own suffix may differ from a given one's in its whitespace.
    end = suffix if opening.endswith(suffix) else suffix.strip()
    has_system_turn = bool(end) and opening.startswith(before) and end in opening.removeprefix(before)
    if before.startswith(opening) and not has_system_turn:
        return opening, ""
    bos = template.special_tokens.get("bos_token", "")
    # A BOS that also opens every turn, as `<|im_start|>` can, is part of the separators.
    if not before.startswith(bos) or layout.turns["user"].prefix.startswith(bos):
        bos = ""
    return bos, opening.removeprefix(before).rpartition(end)[0] if has_system_turn else ""


def _differences(template: Template, layout: Layout) -> Iterator[str]:
    compiled = dataclasses.replace(template, sources={"default": layout.to_jinja()})
    edits: set[tuple[str, str]] = set()
    for feature, names in _FEATURES.items():
        texts = ((text_of(template, PROBES[name]), text_of(compiled, PROBES[name])) for name in names)
        found = {_edit(own, other) for own, other in texts if own is not None and own != other}
        # A difference in every conversation, such as a fixed preamble, is named once.
        if found - edits:
            yield feature
        edits |= found
    image = text_of(template, PROBES["image"])
    if image is not None and "'type'" not in image:
        yield "content parts"
    if len(template.sources) > 1:
        yield "named sources"
    read = spelling(template.source).free_variables - RESERVED_VARIABLES - template.special_tokens.keys()
    yield from ("the clock" if name == "strftime_now" else f"the variable {name}" for name in sorted(read))


def _edit(own: str, other: str | None) -> tuple[str, str]:
    """The two texts without the start and the end that they share."""
    if other is None:
        return own, ""
    old, new = trimmed(own, other)
    return own[old.start : old.stop], other[new.start : new.stop]
