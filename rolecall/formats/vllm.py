"""vLLM: a template file, the tokenizer's folder and the flags. Written from the source of vLLM 0.35."""

import dataclasses
import shlex
from collections.abc import Iterator, Mapping
from functools import partial
from typing import Any

from rolecall.conversation import Conversation
from rolecall.formats import hf_export, replay, serving
from rolecall.formats.export import Export, Target
from rolecall.formats.serving import Message
from rolecall.probes import PROBES, in_parts
from rolecall.template import Template
from rolecall.text import read_text

_HABITS = (
    "parses tool arguments, fills in null content, gives all content one form, "
    "and turns a `developer` role that the source does not name into `system`"
)
_OWN_CONFIG = (
    "vLLM stops at this tokenizer's EOS, and takes its other stops and its sampling defaults from the "
    "model's own `generation_config.json`. As it was imported, that gives this template's stops. "
    "For weights with other stops, add `--generation-config ./tokenizer`."
)


def export(template: Template, target: Target) -> Export:
    source = serving.source(template)
    form, requests, changed = _best_form(template, source)
    served = hf_export.loaded(template, {"default": read_text(source.encode(), serving.FILE)})
    proved, losses = replay.prove(template, served, requests)
    keeps_config = _has_own_stops(template, target)
    return Export(
        files=serving.files(template, target, source),
        command=shlex.join(_command(template, target, form, keeps_config)),
        losses=(*losses, *serving.losses(template)),
        notes=(
            *serving.notes(template, target, "vllm"),
            *([_OWN_CONFIG] if keeps_config else hf_export.sampling_notes(target)),
            *serving.changed_note("vLLM", _HABITS, changed),
        ),
        proved=proved,
    )


def received(conversation: Conversation, source: str, form: str) -> Conversation:
    """A request's messages as vLLM hands them to the template, under this content format."""
    messages = [_message(message, form) for message in conversation.messages]
    names_developer = '"developer"' in source or "'developer'" in source
    if not names_developer and any(message["role"] == "developer" for message in messages):
        messages = _as_system(messages)
    return dataclasses.replace(conversation, messages=messages)


def _message(message: Mapping[str, Any], form: str) -> Message:
    is_text = form == "string" or message["role"] == "tool"
    content = serving.joined(message, "\n") if is_text else serving.parts_of(message)
    kept = {key: value for key, value in message.items() if value not in (None, [])}
    return kept | {"content": content}


def _as_system(messages: list[Message]) -> list[Message]:
    renamed = [each | {"role": "system"} if each["role"] == "developer" else each for each in messages]
    if all(message["role"] != "system" for message in renamed[1:]):
        return renamed
    texts = (serving.joined(message, "\n") for message in renamed if message["role"] == "system")
    others = [message for message in renamed if message["role"] != "system"]
    return [{"role": "system", "content": "\n\n".join(filter(None, texts))}, *others]


def _best_form(template: Template, source: str) -> tuple[str, dict[str, Conversation], list[str]]:
    """vLLM guesses the content format from the source's loops. Trying both is surer."""
    tried = []
    for form in ("openai",) if _needs_parts(template) else ("string", "openai"):
        requests = serving.requests(partial(received, source=source, form=form))
        tried.append((form, requests, serving.changed(template, requests)))
    return min(tried, key=lambda each: len(each[2]))


def _needs_parts(template: Template) -> bool:
    """Some sources write a message only if it comes in parts, so joining them would drop every message."""
    plain = PROBES["single turn"]
    parted = dataclasses.replace(plain, messages=[in_parts(message) for message in plain.messages])
    question = plain.messages[0]["content"]
    as_text, as_parts = (question in (replay.text_of(template, each) or "") for each in (plain, parted))
    return as_parts and not as_text


def _has_own_stops(template: Template, target: Target) -> bool:
    """vLLM reads stops and sampling defaults from one file. Unseen, it is best left alone if it is right."""
    own = template.config_stops.get(hf_export.GENERATION)
    is_same_model = target.weights in ("", template.provenance.source)
    if target.generation_config is not None or own is None or not is_same_model:
        return False
    return {*own, hf_export.eos_id(template)} - {None} == set(template.stop_ids)


def _command(template: Template, target: Target, form: str, keeps_config: bool) -> Iterator[str]:
    yield from ("vllm", "serve", serving.weights(target))
    # Left to itself, vLLM takes Mistral's own encoder for some models, which ignores templates.
    yield from ("--tokenizer", serving.TOKENIZER, "--tokenizer-mode", "hf")
    yield from serving.flags(template, target, "vllm")
    if "tool" in template.parsers.get("vllm", {}):
        yield "--enable-auto-tool-choice"
    yield from ("--chat-template-content-format", form)
    if not keeps_config:
        yield from ("--generation-config", serving.TOKENIZER)
