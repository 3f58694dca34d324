"""FastChat's conversation templates, as JSON of their fields."""

import dataclasses
import shlex
from collections.abc import Iterator
from functools import partial
from typing import Any

from rolecall.conversation import Conversation
from rolecall.errors import LoadError
from rolecall.formats.export import Export, Step, Target
from rolecall.formats.structured import fitting, schema, styled
from rolecall.formats.structured.fitting import Serve
from rolecall.formats.structured.frame import Frame, frames
from rolecall.formats.structured.styled import Styled
from rolecall.formats.structured.styles import FASTCHAT
from rolecall.io.text import visible
from rolecall.template import Template

FILE, SCRIPT = "conversation.json", "worker.py"

_WORKER = f'''"""Register the conversation template beside this file, and start FastChat's model worker."""

import json
import runpy
from pathlib import Path

from fastchat.conversation import Conversation, SeparatorStyle, register_conv_template

fields = json.loads(Path(__file__).with_name("{FILE}").read_text(encoding="utf-8"))
fields["sep_style"] = SeparatorStyle[fields["sep_style"]]
register_conv_template(Conversation(**fields), override=True)

if __name__ == "__main__":
    runpy.run_module("fastchat.serve.model_worker", run_name="__main__")
'''
_UNNAMED = Step("Put the model's hub name or folder in place of `MODEL`. FastChat loads no GGUF.")
_NOTES = (
    Step(
        "Start `python -m fastchat.serve.controller` first, "
        "`python -m fastchat.serve.openai_api_server` last."
    ),
    "FastChat cannot be sent other roles than system, user and assistant, or null fields. "
    "It takes content parts only from the user, and only in the style ADD_COLON_TWO.",
)
# Where several fit, the one that FastChat's own templates would use.
_PREFERRED = ("CHATML", "ADD_COLON_SINGLE", "ADD_COLON_TWO", "NO_COLON_SINGLE", "NO_COLON_TWO")
_EXPORTED = (*_PREFERRED, *(name for name in FASTCHAT if name not in (*_PREFERRED, "CHATGLM", "YUAN2")))


def read(base: Template, value: dict[str, Any]) -> Template:
    """The worker tokenizes with the tokenizer's own BOS, and always stops at its EOS."""
    if "system" in value and "system_message" not in value:  # Its name in early releases.
        value = {"system_message" if name == "system" else name: item for name, item in value.items()}
    conv = schema.parse(Styled, value)
    template = schema.with_ids(base, _source(conv), base.vocabulary.leading_ids, base.vocabulary.trailing_ids)
    stop_ids = [*(conv.stop_token_ids or ()), *([] if base.eos_id is None else [base.eos_id])]
    return template.replace(stop_ids=dict.fromkeys(stop_ids), stop_strings=schema.stop_strings(conv.stop_str))


def export(template: Template, target: Target) -> Export:
    found = list(frames(template, "FastChat", template.vocabulary.leading_ids))
    options = [conv for name in _EXPORTED for frame in found if (conv := _fitted(frame, name))]
    conv, proof = fitting.best(template, "FastChat", options, _model)
    stops = {"stop_token_ids": list(template.stop_ids), "stop_str": list(template.stop_strings) or None}
    folder = "" if target.names_gguf else target.weights
    flags = {"model-path": folder or "MODEL", "model-names": target.name, "conv-template": target.name}
    return Export(
        files={FILE: conv.to_file(name=target.name, **stops), SCRIPT: _WORKER.encode()},
        command=shlex.join(["python", SCRIPT, *(f"--{flag}={value}" for flag, value in flags.items())]),
        losses=(*proof.losses, *_lost_stops(template)),
        notes=(*[_UNNAMED] * (not folder), *_NOTES, *proof.notes),
        proved=len(proof.matched),
    )


def _source(conv: Styled) -> str:
    if conv.sep_style is None:
        raise LoadError("Its sep_style is null, so it has no prompt: it is for a model behind an API.")
    numbered = {str(number): each for number, each in enumerate(FASTCHAT, 1)}
    name = numbered.get(str(conv.sep_style), str(conv.sep_style))
    return styled.source_of(conv, styled.style_named(name, FASTCHAT), joiner="\n")


def _fitted(frame: Frame, name: str) -> Styled | None:
    """The fields that give this frame's separators in a style, if there are any."""
    style = FASTCHAT[name]
    patterns = (
        style.turn.replace("{alt}", "{sep}"),
        (style.odd or (style.turn,))[0].replace("{alt}", "{sep2}"),
    )
    values: dict[str, str] = {}
    for role, turn, pattern in zip(styled.ROLES, (frame.user, frame.assistant), patterns, strict=True):
        halves = pattern.replace("{role}", f"{{{role}}}").split("{content}")
        for half, text in zip(halves, (turn.prefix, turn.suffix), strict=True):
            if not _solve(half, text, values):
                return None
    closing = style.start.removeprefix("{system}").format(sep=values.get("sep", ""))
    *before, last = frame.opening
    if not (style.first or last.endswith(frame.user.prefix)):
        # This style cannot merge a system prompt into the first turn, so it goes before it.
        before, last = [""], ""
    last = last if style.first else last.removesuffix(frame.user.prefix).removesuffix(closing)
    parts = (text.replace("{", "{{").replace("}", "}}") for text in (*before, last))
    return Styled(
        system_template="{system_message}".join(parts),
        system_message=frame.default_system,
        roles=(values["user"], values["assistant"]),
        sep_style=name,
        sep=values.get("sep", ""),
        sep2=values.get("sep2", "") if style.uses_sep2 else None,
    )


def _solve(pattern: str, text: str, values: dict[str, str]) -> bool:
    """Give the pattern's first field the value with which the pattern spells the text."""
    before, _, rest = pattern.partition("{")
    field, _, after = rest.partition("}")
    if not field:
        return text == before
    after = after.format(sep2="")
    if not (text.startswith(before) and text.removeprefix(before).endswith(after)):
        return False
    value = text.removeprefix(before).removesuffix(after)
    return values.setdefault(field, value) == value


def _model(template: Template, conv: Styled) -> Serve:
    vocabulary = template.vocabulary
    received = partial(_received, takes_parts=conv.sep_style == "ADD_COLON_TWO")
    return fitting.serving(template, _source(conv), received, vocabulary.leading_ids, vocabulary.trailing_ids)


def _received(conversation: Conversation, takes_parts: bool) -> Conversation | None:
    """The API server accepts tools, documents and a message's other fields, and ignores them."""
    for message in conversation.messages:
        is_text = isinstance(message["content"], str) or (takes_parts and message["role"] == "user")
        if not is_text or None in message.values():
            return None
    messages = [{"role": each["role"], "content": each["content"]} for each in conversation.messages]
    return dataclasses.replace(conversation, messages=messages, tools=None, documents=None)


def _lost_stops(template: Template) -> Iterator[str]:
    if template.eos_id is not None and template.eos_id not in template.stop_ids:
        eos = visible(template.special_tokens["eos_token"])
        yield f"Stops: FastChat also stops at the tokenizer's EOS, `{eos}`, and the template does not."
    added_texts = template.vocabulary.added_texts
    for text in template.stop_strings:
        ids = template.encode_text(text).ids
        has_special = any(added_texts[token_id][1] for token_id in ids if token_id in added_texts)
        if has_special and set(ids).isdisjoint(template.stop_ids):
            yield f"Stops: FastChat hides special tokens, so it never finds `{visible(text)}`."
