"""Running the probes through the model of Ollama, and saying what differs from the template."""

import dataclasses
import itertools
import re
from collections import defaultdict
from collections.abc import Iterator

from rolecall.conversation import Conversation
from rolecall.formats import sought
from rolecall.formats.ollama.learning import samples_for
from rolecall.formats.ollama.plan import Plan
from rolecall.formats.ollama.samples import MARKS, OTHER_ROLE, USER
from rolecall.formats.proof import Proof, clock_losses, named, shown
from rolecall.io.prefixes import shared_length
from rolecall.io.text import visible
from rolecall.probes import PROBES
from rolecall.requests.ollama import THINKING_SWITCH, received

_SHOWN = 40
_WITHOUT_THINKING = {
    f"{name}, without thinking": dataclasses.replace(PROBES[name], variables={THINKING_SWITCH: False})
    for name in ("single turn", "finished chat", "tool result")
}


def prove(plan: Plan) -> Proof:
    """Both get each probe as Ollama received it. A probe that the template refuses proves nothing."""
    names = defaultdict(list)
    for name, probe in {**PROBES, **_WITHOUT_THINKING}.items():
        if (conversation := received(probe)) and (loss := _loss(plan, conversation)) is not None:
            names[loss].append(name)
    matched = [name for name in names.pop("", ()) if name in PROBES]
    losses = [f"{loss} ({named(each)})." for loss, each in names.items()]
    losses = losses or list(itertools.islice(_beyond_the_probes(plan), 1))
    return Proof(matched, (*losses, *_unreachable(plan), *sought_losses(plan)))


def sought_losses(plan: Plan) -> Iterator[str]:
    for text, chat in sought.lost(plan.template, plan.wanted, plan.prompt):
        difference = _difference(plan.wanted(chat) or "", plan.prompt(chat))
        yield f"Messages that hold {shown(text, _SHOWN)}: {difference}."


def _beyond_the_probes(plan: Plan) -> Iterator[str]:
    """The samples have orders of roles that no probe has. Those that open with a question count."""
    for sample in samples_for(plan.wanted, plan.program.roles, always_system=False):
        if USER in sample.messages[:1] and (loss := _loss(plan, conversation := sample.conversation())):
            roles = ", ".join(message["role"] for message in conversation.messages)
            yield MARKS.sub("…", f"{loss} (with the roles {roles}).").replace(OTHER_ROLE, "narrator")


def _loss(plan: Plan, conversation: Conversation) -> str | None:
    """Empty if the prompts are the same, and None if the template refuses the conversation."""
    if (wanted := plan.wanted(conversation)) is None:
        return None
    if conversation.tools and not plan.program.takes_tools:
        # Ollama's refusal of tools that the template would ignore hides nothing from the model.
        bare = dataclasses.replace(conversation, tools=None)
        conversation = bare if plan.wanted(bare) == wanted else conversation
    if (found := plan.prompt(conversation)) == wanted:
        return ""
    return f"{_subject(conversation, plan, found is None)}: {_difference(wanted, found)}"


def _subject(conversation: Conversation, plan: Plan, is_refused: bool) -> str:
    messages = conversation.messages
    subjects = {
        "Tools": conversation.tools and not plan.program.takes_tools,
        "Reasoning": not is_refused
        and any("reasoning" in each or "</think>" in each["content"] for each in messages),
        "Tool calls": any("tool_calls" in each for each in messages),
        "Tool definitions": conversation.tools,
        "Trimming": any(each["content"] != each["content"].strip() for each in messages),
    }
    return next((subject for subject, applies in subjects.items() if applies), "Prompts")


def _difference(wanted: str, found: str | None) -> str:
    if found is None:
        return "Ollama refuses the request, as the export cannot write it the way that the template does"
    start = shared_length(wanted, found)
    start = len(re.sub(r"<[^<>\s]{0,40}\Z", "", wanted[:start]))  # A tag is quoted from its start.
    end = shared_length(wanted[start:][::-1], found[start:][::-1])
    ours, theirs = (shown(text[start : len(text) - end], _SHOWN) for text in (wanted, found))
    return f"Ollama writes {theirs} where the template writes {ours}"


def _unreachable(plan: Plan) -> Iterator[str]:
    """What the template reads, and Ollama never gives to a Go template."""
    yield from clock_losses(plan.wanted)
    documents = PROBES["documents"]
    if plan.wanted(documents) not in (None, plan.wanted(dataclasses.replace(documents, documents=None))):
        yield "Documents: the template writes them, and Ollama takes none."
    texts = (*plan.program.texts(), plan.default_system)
    if unparsed := [token for token in plan.weights.unparsed if any(token in text for text in texts)]:
        listed = ", ".join(f"`{visible(token)}`" for token in unparsed[:8])
        yield f"Control tokens: this GGUF does not encode {listed} to the version's IDs."
