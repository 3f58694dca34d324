"""The fields of a layout, and the Jinja that they compile to."""

from collections.abc import Iterator
from typing import Literal

from pydantic import BaseModel, ConfigDict, Field

from rolecall.io.validation import FailsFast
from rolecall.layout import jinja
from rolecall.layout.jinja import Code, Piece, quoted
from rolecall.layout.parts import Reasoning, Tools

_LISTED = Code("(listed if loop.first else '')")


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
    # An absent part is left out, so that a bundle or a folder from before these existed keeps its bytes.
    tools: Tools | None = Field(default=None, exclude_if=lambda part: part is None)
    """Without this, tools and calls are not written."""
    reasoning: Reasoning | None = Field(default=None, exclude_if=lambda part: part is None)
    """Without this, reasoning is not written."""

    @property
    def exact(self) -> bool:
        return self.kind != "approximate"

    def texts(self) -> Iterator[str]:
        """All that the layout itself writes, but for the default system prompt."""
        yield self.bos
        for turn in self._written_turns().values():
            yield from (turn.prefix, turn.suffix)
        yield self.generation_prompt
        if self.tools:
            yield from self.tools.texts()
        if self.reasoning:
            yield from (self.reasoning.markers.prefix, self.reasoning.markers.suffix)

    def to_jinja(self) -> str:
        macros = [*jinja.text_macro(), *(self.tools.macros() if self.tools else [])]
        opening = [*jinja.write(self.bos), *self._system_prompt()]
        opening += self.reasoning.preamble() if self.reasoning else []
        closing = jinja.choose({"add_generation_prompt": jinja.write(self.generation_prompt)})
        return "\n".join([*macros, *opening, *self._messages(), *closing])

    def _written_turns(self) -> dict[str, Turn]:
        return {role: turn for role, turn in self.turns.items() if role != "system" or self._takes_system}

    @property
    def _takes_system(self) -> bool:
        return self.system != "refuse" and "system" in self.turns

    @property
    def _lists_in_user_turn(self) -> bool:
        return self.tools is not None and not self._takes_system

    def _system_prompt(self) -> Iterator[str]:
        if self.default_system:
            default = f"[{{'role': 'system', 'content': {quoted(self.default_system)}}}] + messages"
            yield from jinja.choose({"messages[0].role != 'system'": jinja.assign("messages", default)})
        if self.tools:
            yield from self._listing()
        if self.system == "merge":
            turn, content = self.turns.get("system", Turn()), self._content("messages[0]")
            listed = Code("listed") if self.tools else ""
            refusal = jinja.refuse("A user message must follow the system prompt.")
            merging = [
                *jinja.choose({"messages | length < 2 or messages[1].role != 'user'": refusal}),
                *jinja.assign("system", jinja.expression([turn.prefix, content, listed, turn.suffix])),
                *jinja.assign("messages", "messages[1:]"),
            ]
            yield from jinja.assign("system", "''")
            yield from jinja.choose({"messages[0].role == 'system'": merging})

    def _listing(self) -> list[str]:
        """Sets `listed`, which ends the system prompt or, where none is taken, opens the first user turn."""
        if self._lists_in_user_turn:
            refusal = jinja.refuse("With tools, a user message must come first.")
            lines = jinja.choose({"messages[0].role != 'user'": refusal})
            lines += jinja.assign("listed", r"listing(tools) + '\n\n'")
        else:
            empty = jinja.assign("messages", "[{'role': 'system', 'content': ''}] + messages")
            gap = rf"('\n\n' if {self._content('messages[0]').source} else '')"
            lines = jinja.choose({"messages[0].role != 'system'": empty})
            lines += jinja.assign("listed", f"{gap} + listing(tools)")
        return [*jinja.assign("listed", "''"), *jinja.choose({"tools": lines})]

    def _messages(self) -> list[str]:
        written = {
            role: self._message(role, turn)
            for role, turn in self.turns.items()
            if role != "system" or self.system == "turn"
        }
        if self.tools:
            turn = self.turns.get(self.tools.results, Turn())
            opening = turn.prefix.rstrip(" ") if self.tools.result.prefix else turn.prefix
            written["tool"] = self.tools.written_result(opening, self._content("message"), turn.suffix)
        cases = {f"message.role == {quoted(role)}": lines for role, lines in written.items()}
        refusal = jinja.refuse(Code("'The role ' ~ message.role ~ ' is not supported here.'"))
        return jinja.block("for message in messages", jinja.choose(cases, refusal))

    def _message(self, role: str, turn: Turn) -> list[str]:
        if role == "assistant" and (self.tools or self.reasoning):
            return self._reply(turn)
        before: Piece = ""
        if role == "user" and self.system == "merge":
            before = Code("(system if loop.first else '')")
        elif role == "user" and self._lists_in_user_turn:
            before = _LISTED
        after = _LISTED if role == "system" and self.tools else ""
        return jinja.write(turn.prefix, before, self._content("message"), after, turn.suffix)

    def _reply(self, turn: Turn) -> list[str]:
        return [
            *jinja.assign("content", self._content("message").source),
            *self._reply_prefix(turn.prefix),
            *(self.reasoning.written() if self.reasoning else []),
            *jinja.write(jinja.CONTENT),
            *(self.tools.written_calls() if self.tools else []),
            *jinja.write(turn.suffix),
        ]

    def _reply_prefix(self, prefix: str) -> list[str]:
        """Spaces that the generation prompt lacks belong to the first word, and not to a marker."""
        header = prefix.rstrip(" ")
        if header == prefix or self.generation_prompt.endswith(" "):
            return jinja.write(prefix)
        marked = [self.reasoning.condition] if self.reasoning else []
        if tag := self.reasoning and self.reasoning.markers.prefix.strip():
            marked.append(f"content.startswith({quoted(tag)})")
        marked += ["(message.tool_calls and not content)"] if self.tools else []
        return jinja.choose({" or ".join(marked): jinja.write(header)}, jinja.write(prefix))

    def _content(self, message: str) -> Code:
        return Code(f"text({message}.content)" + (" | trim" if self.trim else ""))
