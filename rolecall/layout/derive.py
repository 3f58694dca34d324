"""Finding the layout of a Jinja template, by rendering conversations and reading between the messages."""

import dataclasses
from collections.abc import Iterator
from os.path import commonprefix
from typing import TYPE_CHECKING, Any

from rolecall.conversation import RESERVED_VARIABLES, Conversation
from rolecall.errors import LimitError, RolecallError
from rolecall.layout.model import Layout, Turn
from rolecall.probes import NOW, PROBES
from rolecall.render.syntax import spelling

if TYPE_CHECKING:
    from rolecall.template import Template

# What a layout has to reproduce to be exact, and the probes that show each.
_FEATURES = {
    "turn order": ("single turn", "multi-turn", "ends with a reply"),
    "system prompt": ("system prompt", "finished chat"),
    "whitespace": ("edge whitespace",),
    "tools": ("tools", "tool call", "tool result"),
    "reasoning": ("reasoning", "reasoning in content"),
    "documents": ("documents",),
}


def derive(template: "Template") -> Layout | None:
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


def _text(template: "Template", conversation: Conversation) -> str | None:
    try:
        return template.render_conversation(conversation).text
    except LimitError:
        raise
    except RolecallError:
        return None


def _gaps(template: "Template", *roles: str, prompt: bool = False, padding: str = "") -> list[str] | None:
    """The text around the messages of a conversation with these roles, if all appear once and in order."""
    marks = [f"Mark{index}of{len(roles)}" for index in range(len(roles))]
    for as_parts in (False, True):
        contents = [_content(padding + mark + padding, as_parts) for mark in marks]
        messages = [{"role": role, "content": content} for role, content in zip(roles, contents, strict=True)]
        rest = _text(template, Conversation(messages, add_generation_prompt=prompt, now=NOW)) or ""
        gaps = []
        for mark in marks:
            if rest.count(mark) != 1:
                break
            gap, _, rest = rest.partition(mark)
            gaps.append(gap)
        else:
            return [*gaps, rest]
    return None


def _content(text: str, as_parts: bool) -> Any:
    return [{"type": "text", "text": text}] if as_parts else text


def _read(template: "Template") -> Layout | None:
    chat = _gaps(template, "user", "assistant", "user")
    reply = _gaps(template, "user", "assistant")
    asked = _gaps(template, "user", "assistant", "user", prompt=True)
    if not (chat and reply and asked):
        return None
    opening, to_reply, to_user, ending = chat
    user_suffix = _closing(template, ending, to_reply)
    reply_suffix = _closing(template, reply[-1], to_user)
    user = Turn(prefix=to_user.removeprefix(reply_suffix), suffix=user_suffix)
    turns = {"user": user, "assistant": Turn(prefix=to_reply.removeprefix(user_suffix), suffix=reply_suffix)}
    lead = opening.removesuffix(user.prefix) if opening.endswith(user.prefix) else ""
    fields = {"bos": lead, "system": "refuse", "turns": turns} | _system(template, turns, lead)
    for role in template.roles:
        gaps = role not in ("system", *turns) and _gaps(template, "user", "assistant", role, "assistant")
        if gaps and gaps[2].startswith(reply_suffix) and gaps[3].endswith(turns["assistant"].prefix):
            suffix = gaps[3].removesuffix(turns["assistant"].prefix)
            fields["turns"] = {
                **fields["turns"],
                role: Turn(prefix=gaps[2].removeprefix(reply_suffix), suffix=suffix),
            }
    trim = _gaps(template, "user", "assistant", "user", padding=" ") == chat
    return Layout(**fields, generation_prompt=asked[-1].removeprefix(user_suffix), trim=trim)


def _closing(template: "Template", at_end: str, before_next: str) -> str:
    """What ends a turn whether or not another follows. It never stops inside a control token."""
    shared = commonprefix([at_end, before_next])  # noqa: RUF071
    for token in template.encode_text(before_next).tokens:
        if token.control and token.start < len(shared) < token.end:
            return shared[: token.start]
    return shared


def _system(template: "Template", turns: dict[str, Turn], lead: str) -> dict[str, Any]:
    gaps = _gaps(template, "system", "user")
    if gaps is None:
        return {}
    before, after, _ = gaps
    user = turns["user"].prefix
    if not after.endswith(user) and before.startswith(lead + user):
        system = Turn(prefix=before.removeprefix(lead + user), suffix=after)
        return {"system": "merge", "turns": {"system": system, **turns}}
    bos_token = template.special_tokens.get("bos_token", "")
    # A BOS that also opens every turn, as `<|im_start|>` can, is part of the separators.
    opens_with_bos = before.startswith(bos_token) and not user.startswith(bos_token)
    is_default = lead.endswith(suffix := after.removesuffix(user)) and lead.startswith(before) and suffix
    bos = lead if before.startswith(lead) and not is_default else bos_token * opens_with_bos
    default = lead.removeprefix(before).removesuffix(suffix) if is_default else ""
    system = Turn(prefix=before.removeprefix(bos), suffix=suffix)
    return {"bos": bos, "system": "turn", "default_system": default, "turns": {"system": system, **turns}}


def _differences(template: "Template", layout: Layout) -> Iterator[str]:
    compiled = dataclasses.replace(template, sources={"default": layout.to_jinja()})
    for feature, names in _FEATURES.items():
        texts = ((_text(template, PROBES[name]), _text(compiled, PROBES[name])) for name in names)
        if any(own is not None and own != other for own, other in texts):
            yield feature
    image = _text(template, PROBES["image"])
    if image is not None and "'type'" not in image:
        yield "content parts"
    if len(template.sources) > 1:
        yield "named sources"
    read = spelling(template.source).free_variables - RESERVED_VARIABLES - template.special_tokens.keys()
    yield from ("the clock" if name == "strftime_now" else f"the variable {name}" for name in sorted(read))
