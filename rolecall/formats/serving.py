"""What the exports for vLLM and SGLang share: both hand a request to transformers, after changing it."""

import json
from collections.abc import Iterator, Mapping, Sequence
from functools import partial

from rolecall.conversation import Conversation
from rolecall.formats import handling, hf_export, portable
from rolecall.formats.export import Step, Target
from rolecall.formats.export_folder import as_json
from rolecall.formats.proof import PromptOf, Proof
from rolecall.io.wording import listed
from rolecall.probes import PROBES
from rolecall.render.sources import only_by_name
from rolecall.requests.rewriting import Rewriting, is_text, received
from rolecall.template import Template, parser_choice
from rolecall.template.probing import text_of

FILE = "chat_template.jinja"
TOKENIZER = "./tokenizer"
UNNAMED = "MODEL"


def source(template: Template) -> str:
    return portable.with_defaults(portable.single(template), template, hf_export.special_tokens(template))


def files(template: Template, target: Target, written: str) -> dict[str, bytes]:
    request = {"request.json": as_json({"stop": stops})} if (stops := _stop_strings(template)) else {}
    folder = {f"tokenizer/{name}": data for name, data in hf_export.files(template, target).items()}
    return {FILE: written.encode(), **request, **folder}


def flags(template: Template, target: Target, server: str) -> Iterator[str]:
    """The flags that both servers spell alike."""
    yield from ("--served-model-name", target.name, "--chat-template", f"./{FILE}")
    if template.variables:
        # The source holds them too, but a reasoning parser reads them from here.
        yield from ("--default-chat-template-kwargs", json.dumps(dict(template.variables)))
    parsers = parser_choice.chosen(template, server)
    for kind, flag in (("tool", "--tool-call-parser"), ("reasoning", "--reasoning-parser")):
        if kind in parsers:
            yield from (flag, parsers[kind])


def requests(rewritings: Sequence[Rewriting]) -> dict[str, Conversation]:
    """Each probe as the template gets it. Those with media are left out: a processor takes them."""
    return {name: received(probe, rewritings) for name, probe in PROBES.items() if is_text(probe)}


def changed(template: Template, received: Mapping[str, Conversation]) -> list[str]:
    """The probes that the template accepts, and whose prompt the server's own changes alter."""
    return [
        name
        for name, request in received.items()
        if request != PROBES[name]
        and (text := text_of(template, PROBES[name])) is not None
        and text != text_of(template, request)
    ]


def prove(template: Template, title: str, read: str, rewritings: Sequence[Rewriting]) -> Proof:
    """`read` is the source as the server reads it from its file."""
    sent = requests(rewritings)
    matched, losses, notes = hf_export.prove(template, {"default": read}, sent)
    unreachable = [f"No request can choose the source `{name}`." for name in only_by_name(template.sources)]
    if names := changed(template, sent):
        causes = rewritings_behind(names, rewritings, partial(text_of, template))
        rewritten = f"That alters the prompt of these probes, which were proved as received: {listed(names)}."
        notes = [*notes, f"Whatever the template, {title} rewrites requests: {causes}. {rewritten}"]
    return Proof(matched, [*losses, *unreachable], notes)


def notes(template: Template, target: Target, server: str, without_tool_parser: str) -> Iterator[str]:
    if not target.weights:
        yield Step(f"Put the model's hub name or folder in place of `{UNNAMED}`.")
    if stops := _stop_strings(template):
        field = json.dumps(stops, ensure_ascii=False)
        yield Step(
            f'No flag sets stop strings. Each request must carry `"stop": {field}`, as in `request.json`.'
        )
    parsers = parser_choice.chosen(template, server)
    for kind, name in parser_choice.unchecked(template, server):
        yield f"Whether the {kind} parser `{name}` reads this template's replies was not checked."
    if "tool" not in parsers and handling.shows_tools(template):
        yield (
            Step(
                f"The template handles tool calls, but no tool parser is known to read them, so "
                f"{without_tool_parser}. If you have one, name it with `--tool-parser`, or on the version."
            )
        )
    if "reasoning" not in parsers and handling.has_reasoning(template):
        yield "The template handles reasoning, but no reasoning parser is known to read all its replies."
    if template.vocabulary.leading_ids:
        yield "The chat route adds no BOS to the template's. `/v1/completions` adds one to text: send IDs."


def rewritings_behind(probes: Sequence[str], rewritings: Sequence[Rewriting], prompt_of: PromptOf) -> str:
    """In words, those of the rewritings without which one of these probes would get another prompt."""
    prompts = {name: prompt_of(received(PROBES[name], rewritings)) for name in probes}
    causes = (
        each.says
        for each in rewritings
        if each.usual
        and any(
            prompt_of(received(PROBES[name], (other for other in rewritings if other != each))) != prompt
            for name, prompt in prompts.items()
        )
    )
    return f"it {'; it '.join(causes) or 'normalizes them'}"


def _stop_strings(template: Template) -> list[str]:
    """One that spells a stop token adds nothing to it."""
    spelled = {template.vocabulary.text(stop) for stop in template.stop_ids}
    return [text for text in template.stop_strings if text not in spelled]
