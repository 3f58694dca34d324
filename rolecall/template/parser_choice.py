"""The parsers of vLLM and SGLang that read a template's reply format."""

from collections.abc import Iterator

from rolecall.conversation import Conversation
from rolecall.probes import NOW
from rolecall.replies import shapes
from rolecall.template import Template, parser_names
from rolecall.template.parser_shapes import CALLS, REASONING, THINK, THINK_BY_PROMPT, Readers
from rolecall.template.probing import text_of

SWITCHES = ("enable_thinking", "thinking")
_BY_RESPONSE_TEMPLATE = "hf"
_TABLES = {"tool": CALLS, "reasoning": REASONING}
_PARTS = {"tool": "calls", "reasoning": "reasoning"}


def chosen(template: Template, server: str) -> dict[str, str]:
    """By kind: the recorded parser, or else the first that reads the format and has the tokens it needs."""
    found = {}
    for kind, shape in _shapes(template, server).items():
        readers = THINK_BY_PROMPT.get(prompting(template)) if shape == THINK else _TABLES[kind].get(shape)
        names = (
            _names(readers, server)
            if (server, kind) != ("vllm", "reasoning") or _has_tokens(template)
            else []
        )
        if usable := [name for name in names if not parser_names.absent_tokens(template, server, kind, name)]:
            found[kind] = usable[0]
    return found | dict(template.parsers.get(server, {}))


def faults(template: Template, server: str) -> Iterator[str]:
    """Why this server cannot use the parsers that are recorded for it, or they cannot read the replies."""
    yield from parser_names.faults(template, server)
    own = _shapes(template, server) if server in template.parsers else {}
    for kind, shape in own.items():
        name = template.parsers[server].get(kind, "")
        if cannot_read(server, kind, name, shape):
            better = chosen(template.replace(parsers={}), server).get(kind)
            said = f"The {kind} parser `{name}` cannot read this template's {_PARTS[kind]}, {_quoted(shape)}."
            yield said + f" `{better}` can, and an export chooses it if none is named." * bool(better)


def cannot_read(server: str, kind: str, name: str, shape: str) -> bool:
    """It goes by a tag or a key that the shape lacks. Or it was run on this shape, and failed."""
    table = _TABLES[kind]
    readers = _names(table.get(shape), server)
    if (server, kind) == ("vllm", "tool") and readers and name in parser_names.known(server, kind):
        return name not in (*readers, _BY_RESPONSE_TEMPLATE)
    read = [each for each in table if name in _names(table[each], server)]
    # A parser of a bare object looks for one at the reply's start.
    fitting = (each for each in read if shape.startswith("{") or not each.startswith("{"))
    return bool(read) and not any(shapes.landmarks(each) <= shapes.landmarks(shape) for each in fitting)


def unchecked(template: Template, server: str) -> Iterator[tuple[str, str]]:
    """The kind and name of each recorded parser of which it is not known whether it reads the format."""
    for kind, shape in _shapes(template, server).items():
        name = template.parsers.get(server, {}).get(kind)
        if (
            name
            and name not in _names(_TABLES[kind].get(shape), server)
            and not cannot_read(server, kind, name, shape)
        ):
            yield kind, name


def prompting(template: Template) -> str:
    """How the generation prompt leaves reasoning: `open`, `closed` or `free`. Then what switches do."""
    usual = state_of(template, {})
    switched = {
        f"{name}={value}:{state}"
        for name in SWITCHES
        for value in (True, False)
        if (state := state_of(template, {name: value})) != usual
    }
    return " ".join([usual, *sorted(switched)])


def state_of(template: Template, variables: dict[str, bool]) -> str:
    block, question = template.reply_format.reasoning, {"role": "user", "content": "Hello."}
    asking = Conversation([question], add_generation_prompt=True, variables=variables, now=NOW)
    prompt = (text_of(template, asking) or "").rstrip()
    if block and prompt.endswith(block.open.strip()):
        return "open"
    return "closed" if block and prompt.endswith(block.close.strip()) else "free"


def _has_tokens(template: Template) -> bool:
    """vLLM's Rust front end does not start with a reasoning parser whose markers are not tokens."""
    block, added = (
        template.reply_format.reasoning,
        [text for text, _ in template.vocabulary.added_texts.values()],
    )
    edges = (block.open, block.close) if block else ()
    return all(any(text.strip() and text in edge for text in added) for edge in edges)


def _shapes(template: Template, server: str) -> dict[str, str]:
    if server not in Readers._fields:
        return {}
    form = template.reply_format
    found = {
        "tool": form.calls and shapes.of_calls(form.calls),
        "reasoning": form.reasoning and shapes.of_reasoning(form.reasoning),
    }
    return {kind: shape for kind, shape in found.items() if shape}


def _names(readers: Readers | None, server: str) -> list[str]:
    return str(getattr(readers, server, "")).split()


def _quoted(shape: str) -> str:
    return f"`{shape.replace('`', '´')}`"
