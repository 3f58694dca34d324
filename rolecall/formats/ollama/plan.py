"""A template as Ollama can hold it: a program, a default system prompt, and BOS from the weights."""

import dataclasses
from dataclasses import dataclass
from functools import partial

from rolecall.conversation import Conversation
from rolecall.formats.ollama import go, modelfile, tags
from rolecall.formats.ollama.learning import learn
from rolecall.formats.ollama.program import Program
from rolecall.formats.ollama.weights import Weights
from rolecall.probes import PROBES
from rolecall.requests.ollama import received
from rolecall.template import Template
from rolecall.template.probing import text_of


@dataclass(frozen=True)
class Plan:
    template: Template
    program: Program
    default_system: str
    weights: Weights

    def wanted(self, conversation: Conversation) -> str | None:
        """The template's own prompt. None if it refuses."""
        return text_of(self.template, conversation)

    def rendered(self, conversation: Conversation) -> str | None:
        """What Ollama renders for a conversation as it received it. None if it refuses."""
        return self.program.run(_with_system(conversation, self.default_system))

    def prompt(self, conversation: Conversation) -> str | None:
        """The same, with the tokens that the GGUF has Ollama add."""
        text = self.rendered(conversation)
        return None if text is None else self.weights.before + text + self.weights.after

    def go_template(self) -> str:
        return go.source_of(self.program) + tags.declared(self.wanted, self.program.takes_tools)


def plan_of(template: Template, weights: Weights) -> Plan:
    def without_bos(conversation: Conversation) -> str | None:
        text = text_of(template, conversation)
        return text and text.removeprefix(weights.before)

    default = _default_system(template)
    return Plan(template, learn(without_bos, template.roles, always_system=bool(default)), default, weights)


def _default_system(template: Template) -> str:
    """The text for SYSTEM, if a conversation without a system prompt is always as one with this."""
    default, render = template.layout.default_system if template.layout else "", partial(text_of, template)
    if not (default and modelfile.can_hold(default)):
        return ""
    probes = filter(None, map(received, PROBES.values()))
    return default if all(render(probe) == render(_with_system(probe, default)) for probe in probes) else ""


def _with_system(conversation: Conversation, default: str) -> Conversation:
    if not default or conversation.messages[0]["role"] == "system":
        return conversation
    return dataclasses.replace(
        conversation, messages=[{"role": "system", "content": default}, *conversation.messages]
    )
