"""SGLang: reading its JSON chat template, and an export that is written from the source of SGLang 1.0."""

import json
import re
import shlex
from collections.abc import Iterator
from typing import Any

import jinja2

from rolecall.errors import LoadError
from rolecall.formats import hf, portable, serving
from rolecall.formats.export import Export, Target
from rolecall.formats.model_files import ModelFiles
from rolecall.formats.model_settings import GENERATION
from rolecall.formats.structured import schema, styled, styles
from rolecall.io.text import read_text
from rolecall.requests.sglang import rewritings
from rolecall.template import Template

_ALWAYS_STOPS = ("<|eom_id|>", "<|content_model_end_sampling|>", "<|ifm|im_end|>")
_OWN_ENCODERS = ("deepseekv32", "deepseekv4", "deepseekv41", "kimi_k3")
"""With one of these tool parsers, it writes the prompt itself."""
_FINAL_REPLY = "SGLang turns a final assistant message into a user's, unless `continue_final_message` is set."
_UNSEEN = "SGLang also stops at the IDs in the weights' own `generation_config.json`, which was not seen."


class _File(schema.Fields):
    name: str = ""
    system: str
    system_message: str = ""
    user: str
    assistant: str
    sep_style: str
    sep: str = "\n"
    stop_str: str | list[str] | None


def read(base: Template, value: dict[str, Any]) -> Template:
    """The file cannot name stop IDs, so the model's own stay."""
    file = schema.parse(_File, value)
    usable = {name: style for name, style in styles.SGLANG.items() if not style.uses_sep2}
    if file.sep_style in styles.SGLANG.keys() - usable.keys():
        raise LoadError(f"The sep_style {file.sep_style!r} needs sep2, which this format cannot give.")
    conv = styled.Styled(
        **file.model_dump(exclude={"system", "user", "assistant"}),
        system_template=file.system + "\n{system_message}",
        roles=(file.user, file.assistant),
    )
    source = styled.source_of(conv, styled.style_named(file.sep_style, usable), joiner="")
    template = schema.with_ids(base, source, base.vocabulary.leading_ids, base.vocabulary.trailing_ids)
    return template.replace(stop_strings=schema.stop_strings(file.stop_str))


def export(template: Template, target: Target) -> Export:
    """A template file, the tokenizer's folder and the flags."""
    source = protected(serving.source(template))
    own_stops = _own_stops(template, target)
    proof = serving.prove(template, "SGLang", as_read(source.encode()), rewritings(source))
    return Export(
        files=serving.files(template, target, source),
        command=shlex.join(_command(template, target)),
        losses=(*_ignored(template), *proof.losses, *_extra_stops(template, own_stops or [])),
        notes=(
            *serving.notes(template, target, "sglang", "SGLang returns each call as text"),
            *([_UNSEEN] if own_stops is None else []),
            *proof.notes,
            _FINAL_REPLY,
        ),
        proved=len(proof.matched),
    )


def as_read(data: bytes) -> str:
    """What SGLang makes of a Jinja file."""
    return read_text(data, serving.FILE).strip("\n").replace("\\n", "\n")


def protected(source: str) -> str:
    """A source that renders as this one does, both as it stands and after `as_read`."""
    text = portable.body(source)
    places = iter(_places(text))
    text = re.sub(r"(\\+)n", lambda found: found[1] + _letter(next(places), len(found[1])), text)
    return "{# #}\n" * text.startswith("\n") + text + "{# #}" * text.endswith("\n") + "\n"


def _places(text: str) -> Iterator[str]:
    """The kind of Jinja token that holds each backslash-n."""
    is_raw = False
    for _, kind, value in jinja2.Environment(autoescape=True).lex(text):
        is_raw = kind == "raw_begin" or (is_raw and kind != "raw_end")
        yield from ["raw" if is_raw else kind] * value.count("\\n")


def _letter(place: str, backslashes: int) -> str:
    """The n after some backslashes, spelled so that SGLang does no harm. A string's newline takes none."""
    if place == "string":
        return "n" if backslashes % 2 else r"\x6e"
    return {"data": "{{ 'n' }}", "raw": "{% endraw %}{% raw %}n"}.get(place, "n")


def _ignored(template: Template) -> Iterator[str]:
    if (parser := template.parsers.get("sglang", {}).get("tool")) in _OWN_ENCODERS:
        yield f"SGLang will not use this template: with the tool parser `{parser}`, it has its own encoder."


def _own_stops(template: Template, target: Target) -> list[int] | None:
    """Those in the weights' generation_config.json, which no flag removes. None if they are unknown."""
    if target.generation_config is not None:
        given = ModelFiles({GENERATION: target.generation_config})
        return hf.named_stop_ids(given, {}, template.vocabulary).get(GENERATION, [])
    own = template.config_stops.get(GENERATION)
    return list(own) if own and target.has_weights_of(template) else None


def _extra_stops(template: Template, own_stops: list[int]) -> Iterator[str]:
    for stop in dict.fromkeys(own_stops):
        if stop not in template.stop_ids:
            yield (
                f"SGLang also stops at `{template.vocabulary.text(stop) or stop}`, until you put "
                "`tokenizer/generation_config.json` in place of the weights' own."
            )
    for token_id, (text, _) in template.vocabulary.added_texts.items():
        if text in _ALWAYS_STOPS and token_id not in template.stop_ids:
            yield f"SGLang always stops at `{text}`, which is no stop of this template."


def _command(template: Template, target: Target) -> Iterator[str]:
    yield from ("python", "-m", "sglang.launch_server", "--model-path", target.weights or serving.UNNAMED)
    yield from ("--tokenizer-path", serving.TOKENIZER)
    yield from serving.flags(template, target, "sglang")
    yield from ("--json-model-override-args", json.dumps({"eos_token_id": template.stop_ids}))
