"""A program as Go text/template. Every line is one action, and strips the whitespace before it."""

import itertools
from collections.abc import Iterable, Iterator

from rolecall.formats.ollama import go_text
from rolecall.formats.ollama.choices import AFTER, Choice, If, leaves, without_common_end
from rolecall.formats.ollama.go_text import block, quoted
from rolecall.formats.ollama.parts import EachTool, Json, Parts, Style, Text, Value
from rolecall.formats.ollama.program import CALL, END, OTHER, START, Program, Slot, Step

# Through variables, because Ollama looks for a plain `.Thinking` and `.ToolCalls` to find a reply's tags.
_FIELDS = {
    "system": "$system",
    "tools": "$.Tools",
    "role": "$m.Role",
    "content": "$content",
    "reasoning": "$thinking",
    "name": "$m.ToolName",
    "tool_call_id": "$m.ToolCallID",
    "id": "$call.ID",
    "function": "$call.Function.Name",
    "arguments": "$call.Function.Arguments",
}
_FACTS = {
    "no thinking": "and $.IsThinkSet (not $.Think)",
    "blank system": "and $hasSystem (not $system)",
    "system": "$hasSystem",
    "tools": "$.Tools",
    "query": "eq $i $lastUser",
    "last": "eq (len (slice $messages $i)) 1",
    "answering": "gt $i $lastUser",
    "calls": "$m.ToolCalls",
    "replied": 'and $messages (eq (index $messages (len (slice $messages 1))).Role "assistant")',
}
_EACH_MESSAGE = "range $i, $m := $messages"
_SYSTEM = (
    *('$system := ""', "$hasSystem := false", 'if and $messages (eq (index $messages 0).Role "system")'),
    *("$system = (index $messages 0).Content", "$hasSystem = true", "$messages = slice $messages 1", "end"),
)
_LAST_USER = ("$lastUser := -1", *block(_EACH_MESSAGE, *block('if eq $m.Role "user"', "$lastUser = $i")))


def source_of(program: Program) -> str:
    return "\n".join(_indented(_Writer(program).actions()))


def _indented(actions: Iterable[str]) -> Iterator[str]:
    depth = 0
    for action in actions:
        word = action.split()[0]
        depth -= word in ("else", "end")
        yield f"{'  ' * depth}{{{{- {action} }}}}"
        depth += word in ("if", "else", "range", "define")


class _Writer:
    def __init__(self, program: Program) -> None:
        self._program = program
        self._defined: dict[str, list[str]] = {}
        self._facts: set[str] = set()

    def actions(self) -> list[str]:
        program = self._program
        body = [*self._choice(program.opening), *block(_EACH_MESSAGE, *self._roles())]
        body += self._choice(program.steps[END].choice)
        if any(fact.startswith(AFTER) for fact in self._facts):
            body.insert(0, f"$after := {quoted(START)}")
        else:
            body = [action for action in body if not action.startswith("$after = ")]
        start = ["$messages := .Messages", *(_SYSTEM if program.takes_system else ())]
        start += _LAST_USER if self._facts & {"query", "answering"} else ()
        defined = (block(f"define {quoted(name)}", *lines) for name, lines in self._defined.items())
        return [*start, *body, *itertools.chain(*defined)]

    def _roles(self) -> Iterator[str]:
        yield "$content := $m.Content"
        for index, role in enumerate(self._program.roles):
            yield f"{'else if' if index else 'if'} eq $m.Role {quoted(role)}"
            yield from self._message(role)
        yield from ("else", *self._message(OTHER), "end")

    def _message(self, owner: str) -> Iterator[str]:
        if not any(slot.owner == owner for slot in self._program.steps):
            subject = owner if owner in (CALL, OTHER) else f"the role {owner}"
            # Go has no way to raise, but names a missing template in its error.
            yield f"template {quoted(f'This template cannot write {subject}')} ."
        elif owner == "assistant":
            yield from self._reply()
        else:
            for field in self._program.order.fields(owner):
                yield from self._step(Slot(owner, field))

    def _reply(self) -> Iterator[str]:
        splits, reasoning = self._program.splits, self._step(Slot("assistant", "reasoning"))
        if reasoning or splits:
            yield from ("$thinking := $m.Thinking", *(go_text.splitting(splits) if splits else ()))
        yield from block("if $thinking", *reasoning)
        content = self._step(Slot("assistant", "content"))
        if not self._program.order.call:
            yield from content
            return
        yield from block("if or $content (not $m.ToolCalls)", *content)
        yield from block("range $call := $m.ToolCalls", *self._message(CALL))

    def _step(self, slot: Slot) -> list[str]:
        choice, closing = self._program.steps.get(slot, Step(None))
        mark = f"$after = {quoted(str(slot))}"
        if choice is None or None in leaves(choice):
            return list(self._choice(choice, closing, mark))
        choice, ending = without_common_end(choice)
        return [*self._choice(choice), *self._parts((*ending, closing)), mark]

    def _choice(self, choice: Choice, closing: str = "", *then: str) -> Iterator[str]:
        if isinstance(choice, If) and choice.then == () and not then:
            yield from (f"if not ({self._test(choice.fact)})", *self._choice(choice.otherwise), "end")
            return
        word = "if"
        while isinstance(choice, If):
            yield f"{word} {self._test(choice.fact)}"
            yield from self._choice(choice.then, closing, *then)
            word, choice = "else if", choice.otherwise
        rest = [] if choice is None else [*self._parts((*choice, closing)), *then]
        yield from rest if word == "if" else [*(["else"] if rest else []), *rest, "end"]

    def _test(self, fact: str) -> str:
        self._facts.add(fact)
        return _FACTS.get(fact) or f"eq $after {quoted(fact.removeprefix(AFTER))}"

    def _parts(self, parts: Parts) -> Iterator[str]:
        for is_text, run in itertools.groupby(filter(None, parts), lambda part: isinstance(part, str)):
            if is_text:
                yield quoted("".join(map(str, run)))
            else:
                yield from (line for part in run if not isinstance(part, str) for line in self._value(part))

    def _value(self, value: Value) -> list[str]:
        given = _FIELDS[value.field]
        match value:
            case EachTool(style, separator, bare):
                each = self._json(style, "$tool.Function" if bare else "$tool")
                return block(f"range $n, $tool := {given}", *block("if $n", quoted(separator)), each)
            case Json("arguments", style):
                return [f"if {given}", self._json(style, given), "else", '"{}"', "end"]
            case Json(_, style):
                return [self._json(style, given)]
            case Text(escaped=True):
                return [self._json(None, given)]
            case Text(_, "nothing", "nothing"):
                return [given]
        name = f"strip {value.left}, {value.right}"
        self._defined[name] = go_text.stripping(value)
        return [f"template {quoted(name)} {given}"]

    def _json(self, style: Style | None, given: str) -> str:
        name = _json_name(style)
        self._defined[name] = go_text.restyling(style)
        return f"template {quoted(name)} (json {given})"


def _json_name(style: Style | None) -> str:
    if style is None:
        return "inside of a json string"
    return f"json indented by {style.indent}" if style.indent else f"json like {style.of([1, 2])}"
