"""Choosing, of several ways to fill a format's fields, the one that loses least, and saying what it loses."""

import dataclasses
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import partial
from itertools import pairwise

from rolecall.conversation import REASONING_FIELDS, Conversation
from rolecall.formats import sought
from rolecall.formats.proof import Proof, clock_losses, has_parts, ids_of, named, shown
from rolecall.formats.structured.schema import Fields
from rolecall.io.alignment import gaps
from rolecall.probes import PROBES
from rolecall.render.sources import only_by_name
from rolecall.template import Template

Serve = Callable[[Conversation], list[int] | None]
"""The IDs that a server gives the model, or None if it refuses the request."""

_Edit = tuple[tuple[int, ...], tuple[int, ...]]

# By importance. A format that cannot leave out an empty system turn must still frame a given prompt rightly.
_TELLING = (
    "multi-turn with a system prompt",
    "system prompt",
    "multi-turn",
    "single turn",
    "long chat",
    "edge whitespace",
    "reasoning in content",
    "same role twice",
    "starts with a reply",
    "empty messages",
    "finished chat",
)
_NO_SYSTEM = "Chats without a system prompt"
_ONE_OPENING = (
    "This format writes the text around a system prompt even when there is none. "
    "Give the template a default system prompt, or send a system message in every request."
)


def best[SomeFields: Fields](
    template: Template,
    server: str,
    options: Iterable[SomeFields],
    model: Callable[[Template, SomeFields], Serve],
    probes: Mapping[str, Conversation] = PROBES,
) -> tuple[SomeFields, Proof]:
    """The first option of those that match the most telling probes. A refused probe proves nothing."""
    # These servers always add the generation prompt.
    asked = {name: dataclasses.replace(probe, add_generation_prompt=True) for name, probe in probes.items()}
    wanted = {name: ids for name, probe in asked.items() if (ids := ids_of(template, probe)) is not None}
    distinct = {each.model_dump_json(): each for each in options}.values()
    left = [(option, model(template, option)) for option in distinct]
    for name in _TELLING:
        if name in wanted:
            left = [(each, serve) for each, serve in left if serve(asked[name]) == wanted[name]] or left
    option, serve = left[0]
    pairs = {name: (ids, found) for name, ids in wanted.items() if (found := serve(asked[name])) is not None}
    matched = [name for name, (ids, found) in pairs.items() if ids == found and name in PROBES]
    own = partial(ids_of, template)
    losses = [*_losses(template, server, asked, pairs, "system prompt" in matched), *clock_losses(own)]
    for text, _ in sought.lost(template, own, serve):
        losses.append(f"Messages that hold {shown(text)}: the template looks for that, and {server} cannot.")
    return option, Proof(matched, losses, list(_notes(template, server)))


def serving(
    template: Template,
    source: str,
    received: Callable[[Conversation], Conversation | None],
    leading: Sequence[int],
    trailing: Sequence[int] = (),
) -> Serve:
    """A server that renders `source`, tokenizes the text, and then adds IDs of its own."""
    renderer = dataclasses.replace(template, sources={"default": source}, variables={}, authored_layout=None)

    def serve(conversation: Conversation) -> list[int] | None:
        request = received(conversation)
        ids = ids_of(renderer, request) if request else None
        return None if ids is None else [*leading, *ids, *trailing]

    return serve


def _losses(
    template: Template,
    server: str,
    probes: Mapping[str, Conversation],
    pairs: Mapping[str, tuple[list[int], list[int]]],
    system_matches: bool,
) -> Iterator[str]:
    """A difference is named once, after the simplest probe that shows it. `pairs` are our IDs and theirs."""
    subjects: dict[_Edit, str] = {}
    examples: dict[str, _Edit] = {}
    names: dict[str, dict[str, None]] = {}
    for name, (wanted, found) in pairs.items():
        for old, new in gaps(wanted, found):
            edit = tuple(wanted[old.start : old.stop]), tuple(found[new.start : new.stop])
            subject = subjects.setdefault(edit, _subject(probes[name], system_matches))
            examples.setdefault(subject, edit)
            names.setdefault(subject, {})[name] = None
    for subject, edit in examples.items():
        loss = f"{subject}: {server} {_difference(template, edit)} ({named(list(names[subject]))})."
        yield f"{loss} {_ONE_OPENING}" if subject == _NO_SYSTEM else loss


def _difference(template: Template, edit: _Edit) -> str:
    ours, theirs = (b"".join(map(template.piece, ids)).decode(errors="replace") for ids in edit)
    if ours == theirs:
        return f"splits {shown(ours)} into other tokens"
    return f"writes {shown(theirs)} where the template writes {shown(ours)}"


def _subject(conversation: Conversation, system_matches: bool) -> str:
    messages = conversation.messages
    roles = [message["role"] for message in messages]
    texts = [message["content"] for message in messages if isinstance(message["content"], str)]
    turns = ["assistant", *(role for role in roles if role != "system")]
    subjects = {
        "Tool calls": "tool" in roles or any(message.get("tool_calls") for message in messages),
        "Tools": conversation.tools,
        "Documents": conversation.documents,
        "Reasoning": any(message.get(name) for message in messages for name in REASONING_FIELDS)
        or any("</think>" in text for text in texts),
        "Content parts": has_parts(conversation),
        "Later system messages": "system" in roles[1:],
        "Empty messages": "" in texts,
        "Trimming": any(text != text.strip() for text in texts),
        "Turns that do not alternate": not turns[1:] or any(a == b for a, b in pairwise(turns)),
        "A last message from the assistant": roles[-1] == "assistant",
        "System prompts": "system" in roles,
        _NO_SYSTEM: system_matches and len(roles) == 1,
    }
    return next((subject for subject, applies in subjects.items() if applies), "Separators")


def _notes(template: Template, server: str) -> Iterator[str]:
    yield f"{server} asks for a reply after every conversation, and uses the tokenizer in the model's folder."
    if ids_of(template, PROBES["system prompt"]) is None:
        yield f"The template refuses a system prompt. {server} accepts one and leaves it out."
    if template.variables:
        yield f"The default variables are written into the fields: {', '.join(template.variables)}."
    if others := only_by_name(template.sources):
        yield f"A request cannot choose a named source, so these are left out: {', '.join(others)}."
