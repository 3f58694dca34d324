"""What Ollama uses in place of a Go template, or beside it. From its server/images.go and create.go."""

from collections.abc import Iterator

from rolecall.formats.export import Step
from rolecall.formats.ollama.plan import Plan
from rolecall.template import Template

KEEPS_TEMPLATE = "go-template"
"""From 0.30, Ollama may prefer the GGUF's own Jinja, but never for a model that names a parser.

It has no parser of this name, so it still splits replies at the tags that it finds in the Go template.
Its own `passthrough` would leave tool calls and reasoning in a reply's text.
"""
_FORCED_RENDERERS = ("gemma4", "laguna", "nemotron_h", "nemotron_h_moe", "nemotron_h_omni")
_HARMONY_ARCHITECTURES = ("gptoss", "gpt-oss")
_HARMONY_TAGS = ("<|start|>", "<|end|>")


def parser(plan: Plan) -> str:
    """The name for PARSER. Empty where Ollama picks a parser itself, which any name would displace."""
    is_picked = plan.weights.architecture in _FORCED_RENDERERS or _picks_harmony(plan)
    return _recorded(plan.template) or ("" if is_picked else KEEPS_TEMPLATE)


def suits(name: str, template: Template, architecture: str) -> bool:
    """Whether a running model's PARSER is the version's, is Ollama's own choice, or leaves replies whole."""
    is_picked = name == "harmony" and architecture in _HARMONY_ARCHITECTURES
    return is_picked or name in ("", KEEPS_TEMPLATE, "passthrough", _recorded(template))


def losses(plan: Plan) -> Iterator[str]:
    if (architecture := plan.weights.architecture) in _FORCED_RENDERERS:
        yield (
            f"The template: Ollama gives weights of the architecture `{architecture}` its built-in renderer, "
            "whatever a Modelfile says, and never runs this one. Serve them with llama.cpp."
        )
    is_harmony = name == "harmony" if (name := _recorded(plan.template)) else _picks_harmony(plan)
    if is_harmony and plan.program.takes_tools:
        yield "Tool names: Ollama's Harmony parser makes identifiers of them, such as `a_b` of `a-b`."


def notes(plan: Plan) -> Iterator[str]:
    if not plan.weights.architecture:
        names = ", ".join(f"`{name}`" for name in _FORCED_RENDERERS)
        yield f"This assumes weights of none of the architectures whose template Ollama ignores: {names}."
    if (name := parser(plan)) == KEEPS_TEMPLATE:
        yield "Keep the PARSER line: without one, Ollama 0.30 and later may run the GGUF's own Jinja instead."
    elif not name and not plan.weights.architecture:
        yield (
            Step(
                "The template has Harmony's tags, so this assumes gpt-oss weights. For others, add "
                f"`PARSER {KEEPS_TEMPLATE}`, or Ollama 0.30 and later may run the GGUF's own Jinja instead."
            )
        )


def _recorded(template: Template) -> str:
    return template.parsers.get("ollama", {}).get("tool", "")


def _picks_harmony(plan: Plan) -> bool:
    written = "".join(plan.program.texts())
    may_be_harmony = plan.weights.architecture in ("", *_HARMONY_ARCHITECTURES)
    return may_be_harmony and all(tag in written for tag in _HARMONY_TAGS)
