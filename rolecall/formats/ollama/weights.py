"""What the GGUF decides in Ollama: the tokens around a prompt, and where a reply ends unasked."""

import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from pathlib import Path

from rolecall.formats import model_settings
from rolecall.formats.export import Step, Target
from rolecall.formats.gguf import header, proof
from rolecall.formats.gguf import stops as gguf_stops
from rolecall.formats.gguf.plan import Plan, named_ids
from rolecall.formats.gguf.tokens import Tokens
from rolecall.formats.ollama import modelfile
from rolecall.io.text import visible
from rolecall.template import Template

_UNNAMED = "./model.gguf"
_MEND = "Mend the GGUF with `--format llama-cpp --gguf`, and give the copy as `--weights`."


@dataclass(frozen=True)
class Weights:
    """`before` and `after` are the texts of the tokens that Ollama adds to every prompt."""

    path: str
    before: str
    after: str = ""
    stop_ids: tuple[int, ...] = ()
    unparsed: tuple[str, ...] = ()
    """Control tokens that the GGUF lacks, has at another ID, or takes for ordinary text."""
    notes: tuple[str, ...] = ()
    architecture: str = ""
    """Empty if neither the GGUF nor the model's config.json was seen."""
    hidden: tuple[str, ...] = ()
    """See `hidden_tokens`."""


def read(template: Template, path: Path) -> Weights:
    tokens = Tokens(header.read(path))
    before = tokens.special_tokens["bos_token"] if tokens.adds_bos else ""
    after = tokens.special_tokens["eos_token"] if tokens.adds_eos else ""
    notes = [f"{path.name} has Ollama add {_bos(before)}, and the template is written to fit."]
    if extra := [
        f"`{visible(tokens.texts[each])}`" for each in tokens.stop_ids if each not in template.stop_ids
    ]:
        notes.append(f"Whatever a Modelfile says, this GGUF also ends a reply at {', '.join(extra)}.")
    hidden = (each for each, is_control in tokens.whole.items() if is_control and each not in tokens.stop_ids)
    return Weights(
        str(path.absolute()),
        before,
        after,
        tokens.stop_ids,
        _unparsed(template, tokens),
        tuple(notes),
        tokens.header.text("general.architecture"),
        tuple(tokens.texts[each] for each in hidden),
    )


def assumed(template: Template, target: Target) -> Weights:
    """llama.cpp's converter has a GGUF add BOS if the tokenizer does."""
    before = "".join(template.vocabulary.text(each) or "" for each in template.vocabulary.leading_ids[:1])
    placeholder = Step(f"Put the model's GGUF beside the Modelfile as `{_UNNAMED}`, or change FROM.")
    notes = (
        *[placeholder] * (not target.names_gguf),
        Step(
            f"This assumes a GGUF with `add_bos_token` {'true' if before else 'false'}, like the "
            f"tokenizer, so that Ollama adds {_bos(before)}. "
            "To fit a GGUF exactly, run the export with `--weights FILE.gguf`."
        ),
        "Whatever a Modelfile says, a reply also ends at the GGUF's own end tokens.",
    )
    keyed = {} if template.eos_id is None else {"eos": template.eos_id}
    ending = gguf_stops.stop_ids(named_ids(template), keyed)
    return Weights(
        target.weights if target.names_gguf else _UNNAMED,
        before,
        stop_ids=ending,
        notes=notes,
        architecture=_converted_type(template),
        hidden=hidden_tokens(template, ending),
    )


def hidden_tokens(template: Template, stop_ids: Collection[int]) -> tuple[str, ...]:
    """The special tokens that do not end a reply, in a sound conversion that ends one at these IDs.

    From 0.30, Ollama leaves its stops to llama-server, which never sees the text of such a token.
    """
    added = template.vocabulary.added_texts
    return tuple(text for each, (text, is_special) in added.items() if is_special and each not in stop_ids)


def stop_strings(template: Template) -> list[str]:
    """Before 0.30, they match control tokens' text too."""
    tokens = [template.vocabulary.text(each) for each in template.stop_ids if each in template.control_ids]
    return list(dict.fromkeys(filter(None, [*tokens, *template.stop_strings])))


def lost_stops(template: Template, weights: Weights) -> Iterator[str]:
    stops = stop_strings(template)
    yield from (f"A Modelfile cannot hold the stop `{s!a}`." for s in stops if not modelfile.can_hold(s))
    for stop in stops:
        if any(token in stop for token in weights.hidden):
            yield (
                f"From Ollama 0.30, replies do not end at `{visible(stop)}`: a control token ends one "
                f"only if the GGUF says so. {_MEND}"
            )
    for token_id in template.stop_ids:
        text = template.vocabulary.text(token_id)
        if text is not None and token_id not in template.control_ids and token_id not in weights.stop_ids:
            yield (
                f"Replies do not end at the stop ID {token_id} (`{visible(text)}`). Ollama takes only stop "
                "strings, and this is ordinary text, which would also match inside other tokens."
            )
    plan = Plan(template)
    accepted = {*plan.wanted, *proof.harmless_stops(plan)}
    if extra := [each for each in weights.stop_ids if each not in accepted]:
        remedy = "" if set(extra) & set(plan.stop_ids) else f" {_MEND}"
        named = proof.tokens_named(template, extra)
        yield f"Whatever a Modelfile says, the GGUF also ends replies at {named}.{remedy}"


def _converted_type(template: Template) -> str:
    """The model's type, spelled as a GGUF's architecture wherever Ollama looks at that."""
    kind = model_settings.model_type(template.model_settings)
    return re.sub("(_unified)?(_text)?$", "", kind).replace("gpt_oss", "gpt-oss")


def _unparsed(template: Template, tokens: Tokens) -> tuple[str, ...]:
    texts = {each: template.vocabulary.text(each) or "" for each in sorted(template.control_ids)}
    return tuple(
        text for each, text in texts.items() if tokens.ids.get(text) != each or each not in tokens.whole
    )


def _bos(text: str) -> str:
    return f"`{visible(text)}` before each prompt" if text else "no BOS"
