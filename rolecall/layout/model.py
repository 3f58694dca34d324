"""The fields of a layout, and the Jinja that they compile to."""

from collections.abc import Iterator
from typing import Literal

from pydantic import BaseModel, ConfigDict

from rolecall.io.validation import FailsFast
from rolecall.layout import jinja
from rolecall.layout.jinja import Code, quoted


class Turn(BaseModel):
    """What is written before and after a message of one role."""

    model_config = ConfigDict(frozen=True, use_attribute_docstrings=True)

    prefix: str = ""
    suffix: str = ""


class Layout(FailsFast):
    """Roles and separators. The Jinja source is always the truth: an authored layout is compiled to it."""

    model_config = ConfigDict(frozen=True, use_attribute_docstrings=True)

    bos: str = ""
    """The text that opens the prompt."""
    turns: dict[str, Turn]
    """The separators of each role. Other roles are refused."""
    system: Literal["turn", "merge", "refuse"] = "turn"
    """A system prompt is a turn of its own, opens the first user turn, or is refused."""
    default_system: str = ""
    """The system prompt of a conversation that has none."""
    generation_prompt: str = ""
    """The text that opens a reply."""
    trim: bool = False
    """Whether whitespace is stripped from the ends of each message."""
    kind: Literal["authored", "exact", "approximate"] = "authored"
    """The source was compiled from this layout, or this layout was derived from the source."""
    differences: tuple[str, ...] = ()
    """What an approximate layout does not reproduce."""

    @property
    def exact(self) -> bool:
        return self.kind != "approximate"

    def to_jinja(self) -> str:
        opening = [*jinja.text_macro(), *jinja.write(self.bos), *self._system_prompt()]
        closing = jinja.choose({"add_generation_prompt": jinja.write(self.generation_prompt)})
        return "\n".join([*opening, *self._messages(), *closing])

    def _system_prompt(self) -> Iterator[str]:
        if self.default_system:
            default = f"[{{'role': 'system', 'content': {quoted(self.default_system)}}}] + messages"
            yield from jinja.choose({"messages[0].role != 'system'": jinja.assign("messages", default)})
        if self.system == "merge":
            turn, content = self.turns.get("system", Turn()), self._content("messages[0]")
            refusal = jinja.refuse("A user message must follow the system prompt.")
            merging = [
                *jinja.choose({"messages | length < 2 or messages[1].role != 'user'": refusal}),
                *jinja.assign("system", jinja.expression([turn.prefix, content, turn.suffix])),
                *jinja.assign("messages", "messages[1:]"),
            ]
            yield from jinja.assign("system", "''")
            yield from jinja.choose({"messages[0].role == 'system'": merging})

    def _messages(self) -> list[str]:
        cases = {
            f"message.role == {quoted(role)}": self._message(role, turn)
            for role, turn in self.turns.items()
            if role != "system" or self.system == "turn"
        }
        refusal = jinja.refuse(Code("'The role ' ~ message.role ~ ' is not supported here.'"))
        return jinja.block("for message in messages", jinja.choose(cases, refusal))

    def _message(self, role: str, turn: Turn) -> list[str]:
        system = Code("(system if loop.first else '')") if role == "user" and self.system == "merge" else ""
        return jinja.write(turn.prefix, system, self._content("message"), turn.suffix)

    def _content(self, message: str) -> Code:
        return Code(f"text({message}.content)" + (" | trim" if self.trim else ""))
