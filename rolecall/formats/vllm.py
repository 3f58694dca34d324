"""vLLM: a template file, the tokenizer's folder and the flags."""

import shlex
from collections.abc import Iterator

from rolecall.formats import hf_export, model_settings, portable, serving
from rolecall.formats.export import Export, Target
from rolecall.io.text import read_text
from rolecall.render.parts import roles_in_parts
from rolecall.render.syntax import spelling
from rolecall.requests.vllm import rewritings
from rolecall.template import Template, parser_choice

_HARMONY_TOKENS = ("<|start|>", "<|channel|>", "<|message|>", "<|call|>", "<|return|>")
_HARMONY = (
    "vLLM will not use this template: for a model of the type `gpt_oss` it writes Harmony itself, whatever "
    "its flags say. To serve this template, encode with Rolecall and send the IDs."
)
_OWN_CONFIG = (
    "vLLM stops at this tokenizer's EOS, and takes its other stops and its sampling defaults from the "
    "model's own `generation_config.json`. As it was imported, that gives this template's stops. "
    "For weights with other stops, add `--generation-config ./tokenizer`."
)


def export(template: Template, target: Target) -> Export:
    written, has_parts = source(template), takes_parts(template)
    read = read_text(written.encode(), serving.FILE)
    proof = serving.prove(template, "vLLM", read, rewritings(written, has_parts))
    keeps_config, is_ignored = _has_own_stops(template, target), is_harmony(template)
    return Export(
        files=serving.files(template, target, written),
        command=shlex.join(_command(template, target, "openai" if has_parts else "string", keeps_config)),
        losses=(*[_HARMONY] * is_ignored, *proof.losses),
        notes=(
            *serving.notes(template, target, "vllm", "vLLM refuses every request that has tools"),
            *([_OWN_CONFIG] if keeps_config else hf_export.sampling_notes(target, template)),
            *proof.notes,
        ),
        proved=0 if is_ignored else len(proof.matched),
    )


def source(template: Template) -> str:
    """The Rust front end leaves absent tools and documents undefined, where transformers makes them none."""
    text = serving.source(template)
    read = sorted(spelling(text).free_variables & {"tools", "documents"})
    return portable.with_lines(text, (portable.default_line(name, "none") for name in read))


def takes_parts(template: Template) -> bool:
    """The content format that alters the fewest probes. vLLM's own guess only looks at the source's loops."""
    if roles_in_parts(template.source, template.own_variables):
        return True
    text = serving.source(template)
    as_text, as_parts = (
        serving.changed(template, serving.requests(rewritings(text, b))) for b in (False, True)
    )
    return len(as_parts) < len(as_text)


def is_harmony(template: Template) -> bool:
    """vLLM goes by the type of the weights. Those may be unknown, so Harmony's tokens count too."""
    if model_settings.model_type(template.model_settings) == "gpt_oss":
        return True
    added = {text for text, _ in template.vocabulary.added_texts.values()}
    return all(token in added or token in template.source for token in _HARMONY_TOKENS)


def _has_own_stops(template: Template, target: Target) -> bool:
    """vLLM reads stops and sampling defaults from one file. Unseen, it is best left alone if it is right."""
    own = template.config_stops.get(model_settings.GENERATION)
    if target.generation_config is not None or own is None or not target.has_weights_of(template):
        return False
    return {*own, hf_export.eos_id(template)} - {None} == set(template.stop_ids)


def _command(template: Template, target: Target, form: str, keeps_config: bool) -> Iterator[str]:
    yield from ("vllm", "serve", target.weights or serving.UNNAMED)
    # Left to itself, vLLM takes Mistral's own encoder for some models, which ignores templates.
    yield from ("--tokenizer", serving.TOKENIZER, "--tokenizer-mode", "hf")
    yield from serving.flags(template, target, "vllm")
    if "tool" in parser_choice.chosen(template, "vllm"):
        yield "--enable-auto-tool-choice"
    yield from ("--chat-template-content-format", form)
    if not keeps_config:
        yield from ("--generation-config", serving.TOKENIZER)
