"""Export for Ollama: a Modelfile, whose Go template is found by rendering, and proved on the probes."""

import re
import shlex
from collections.abc import Iterator
from pathlib import Path

from rolecall.errors import ExportError
from rolecall.formats.export import Export, Target
from rolecall.formats.ollama import built_ins, modelfile, weights
from rolecall.formats.ollama.plan import Plan, plan_of
from rolecall.formats.ollama.proof import prove, sought_losses
from rolecall.probes import PROBES
from rolecall.render.sources import only_by_name
from rolecall.requests.ollama import THINKING_SWITCH, drops_old_reasoning
from rolecall.template import Template

_NAME = re.compile(r"(\w[\w.:-]*/){0,2}\w[\w.-]{0,79}(:\w[\w.-]{0,79})?", re.ASCII)


def export(template: Template, target: Target, gguf: Path | None = None) -> Export:
    """`gguf` is the weights as a file here, whose header is read. `target.weights` is only ever text."""
    _require_exportable(template, target)
    plan = plan_of(template, weights.read(template, gguf) if gguf else weights.assumed(template, target))
    stops = list(filter(modelfile.can_hold, weights.stop_strings(template)))
    proof = prove(plan)
    return Export(
        files={"Modelfile": "".join(_lines(plan, stops)).encode()},
        command=shlex.join(["ollama", "create", target.name, "-f", "Modelfile"]),
        losses=(*built_ins.losses(plan), *proof.losses, *weights.lost_stops(template, plan.weights)),
        notes=(*plan.weights.notes, *built_ins.notes(plan), *_notes(plan, target, stops)),
        proved=len(proof.matched),
    )


def writes(template: Template, adds_bos: bool, go: str, system: str) -> bool:
    """Whether this TEMPLATE and SYSTEM are the template's export, for weights that add BOS or do not.

    Two sources can share an export. It is not that of one whose handling of certain words it loses.
    """
    bos = template.special_tokens.get("bos_token", "") if adds_bos else ""
    try:
        plan = plan_of(template, weights.Weights("", bos))
    except ExportError:
        return False
    is_written = (go, system) == (plan.go_template(), plan.default_system)
    return is_written and not any(sought_losses(plan))


def _require_exportable(template: Template, target: Target) -> None:
    if not _NAME.fullmatch(target.name):
        raise ExportError(
            f"Ollama cannot call a model {target.name!r:.90}. Use up to 80 letters, digits, dots and hyphens."
        )
    template.source_name(PROBES["single turn"])
    template.compile()


def _lines(plan: Plan, stops: list[str]) -> Iterator[str]:
    yield modelfile.line("FROM", plan.weights.path)
    yield modelfile.line("TEMPLATE", plan.go_template())
    if plan.default_system:
        yield modelfile.line("SYSTEM", plan.default_system)
    yield from (modelfile.line("PARAMETER stop", text) for text in stops)
    if parser := built_ins.parser(plan):
        yield modelfile.line("PARSER", parser)


def _notes(plan: Plan, target: Target, stops: list[str]) -> Iterator[str]:
    template = plan.template
    if stops:
        yield "Stops are text, so they also match where spelled out. A request's own `stop` replaces them."
    else:
        yield "With no stops here, Ollama may add those of a built-in template that resembles the GGUF's."
    if plan.program.takes_tools:
        yield (
            "Before any template sees tools and arguments, Ollama sorts their keys, writes 2.0 as 2, and "
            "drops the schema keywords that it does not know. The proof compares them in that form."
        )
    else:
        yield (
            "The Go template writes no tools, so Ollama refuses a request that has any. "
            "With a built-in parser for tools, it takes the request and leaves them out."
        )
    if drops_old_reasoning(plan.weights.architecture, target.name):
        yield "For this model, Ollama cuts a leading `<think>` block from replies before the last question."
    if any(THINKING_SWITCH in source for source in template.sources.values()):
        yield f'A request\'s `"think": false` stands for `{THINKING_SWITCH}` false.'
    if template.variables:
        yield f"The default variables are written into the template: {', '.join(template.variables)}."
    if others := only_by_name(template.sources):
        yield f"A request cannot choose a named source, so these are left out: {', '.join(others)}."
    yield (
        "Whatever the template, Ollama joins adjacent messages of one role with a blank line, takes no "
        "content parts on `/api/chat`, and drops the oldest turns that do not fit its context."
    )
    yield (
        "A reply is asked for unless the last message is the assistant's. That one is closed, not continued."
    )
