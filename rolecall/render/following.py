"""Following one render: how often each line ran, what it wrote in each pass, and the values that it saw."""

import reprlib
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from contextvars import ContextVar
from functools import lru_cache
from typing import Any, NamedTuple

from jinja2 import Undefined, nodes
from jinja2.visitor import NodeTransformer

from rolecall.conversation import Conversation
from rolecall.origin import Rendered
from rolecall.render import engine, operators
from rolecall.render.coverage import single
from rolecall.render.render_limits import USUAL
from rolecall.render.sandbox import Program, Sandbox
from rolecall.render.spans import spans_of, with_spans

CONDITION = "if"
Pass = tuple[int, ...]
"""The round of each loop that is under way, outermost first. No two rounds have the same number."""

_BODIES = ("body", "elif_", "else_")
_short = reprlib.Repr()
_short.maxstring = _short.maxother = 160
_short.maxlevel, _short.maxlist = 2, 4


class Writing(NamedTuple):
    """One run of an output on a `line`. Later ones have a higher `time`."""

    line: int
    time: int
    rounds: Pass


class _Stamped(NamedTuple):
    """An `Origin`, with the output that first wrote its text."""

    kind: str
    line: int | None
    path: str | None
    role: str | None
    writing: Writing


class Value(NamedTuple):
    """What an expression such as `message.role` was at one time. A condition's `name` is `CONDITION`."""

    name: str
    shown: str
    time: int
    rounds: Pass


class Followed(NamedTuple):
    """`writings` goes with the prompt's origins. `runs` has only the lines that hold a statement."""

    rendered: Rendered
    writings: list[Writing | None]
    runs: dict[int, int]
    values: list[Value]


def follow(
    source: str,
    conversation: Conversation,
    trusted: Mapping[str, Any],
    roles: Collection[str],
    watched: int = 0,
) -> Followed:
    """For a render process. It notes the values on the `watched` line."""
    engine.check_syntax(source)
    program, statements = engine.explaining(None, _program, source)
    _notes.set(notes := _Notes(watched))
    rendered = engine.render(source, conversation, trusted, roles, USUAL, program)
    runs: dict[int, int] = {}
    for index, lines in enumerate(statements):
        runs |= {line: max(runs.get(line, 0), notes.runs[index]) for line in lines}
    writings = [getattr(origin, "writing", None) for origin in rendered.origins]
    return Followed(rendered, writings, runs, notes.values)


def values_in_pass(values: Sequence[Value], writing: Writing | None) -> list[Value]:
    """The one of each name that is nearest to that writing, in the same rounds. With none, the first."""
    nearest: dict[str, Value] = {}
    time, rounds = (writing.time, writing.rounds) if writing else (0, values[0].rounds if values else ())
    for value in sorted(values, key=lambda each: abs(each.time - time)):
        if all(map(int.__eq__, value.rounds, rounds, strict=False)):
            nearest.setdefault(value.name, value)
    return sorted(nearest.values(), key=lambda each: each.time)


class _Notes:
    def __init__(self, watched: int) -> None:
        self.watched, self.time = watched, 0
        self.rounds: Pass = ()
        self.runs: Counter[int] = Counter()
        self.values: list[Value] = []


_notes: ContextVar[_Notes] = ContextVar("notes")


def _ran(value: Any, statement: int) -> Any:
    _notes.get().runs[statement] += 1
    return value


def _loop(step: str) -> None:
    notes = _notes.get()
    notes.time += 1
    notes.rounds = (notes.rounds if step == "start" else notes.rounds[:-1]) + (notes.time,) * (step != "end")


def _wrote(value: Any, line: int) -> Any:
    notes, text = _notes.get(), operators.text_of(value)
    notes.time += 1
    writing = Writing(line, notes.time, notes.rounds)
    spans: Any = [
        (size, by if hasattr(by, "writing") else _Stamped(*by, writing)) for size, by in spans_of(text)
    ]
    return with_spans(text, tuple(spans))


def _saw(value: Any, line: int, name: str) -> Any:
    if line == (notes := _notes.get()).watched:
        notes.time += 1
        seen = bool(value) if name == CONDITION else value
        shown = "undefined" if isinstance(seen, Undefined) else _short.repr(seen)
        notes.values.append(Value(str.__str__(name), str.__str__(shown), notes.time, notes.rounds))
    return value


@lru_cache(maxsize=8)
def _program(source: str) -> tuple[Program, list[set[int]]]:
    sandbox, marker = Sandbox(), _Marker()
    # No source can spell a name with a space.
    sandbox.filters.update({f"note {each.__name__}": each for each in (_ran, _loop, _wrote, _saw)})
    tree = sandbox.parse(source)
    vars(tree)["source_lines"] = source.splitlines()
    tree.body = marker.body(tree.body)
    return Program(sandbox, sandbox.compile(tree.set_environment(sandbox))), marker.statements  # type: ignore[call-overload]


def _noting(function: Any, node: Any, line: int, *given: object) -> nodes.Filter:
    arguments = list(map(nodes.Const, given))
    return nodes.Filter(node, f"note {function.__name__}", arguments, [], None, None, lineno=line)


class _Marker(NodeTransformer):
    """`statements` has the lines of each."""

    def __init__(self) -> None:
        self.statements: list[set[int]] = []

    def body(self, body: Sequence[nodes.Node]) -> list[nodes.Node]:
        return [marked for whole in body for node in single(whole) for marked in self._statement(node)]

    def _statement(self, node: Any) -> list[nodes.Node]:
        line = node.lineno
        if isinstance(node, nodes.If):
            return [self._if(node)]
        counted = nodes.ExprStmt(self._counted(node, nodes.Const(None)), lineno=line)
        # A loop's test runs between two rounds, and so belongs to neither.
        for name, child in node.iter_fields(exclude=(*_BODIES, "test", "target", "args", "filter")):
            if isinstance(child, nodes.Node):
                setattr(node, name, self.visit(child))
        for name in filter(node.fields.__contains__, _BODIES):
            setattr(node, name, self.body(getattr(node, name)))
        if isinstance(node, nodes.Output):
            node.nodes = [_noting(_wrote, self.visit(each), line, line) for each in node.nodes]
        elif isinstance(node, nodes.Assign) and (name := _name_of(node.target)):
            node.node = _noting(_saw, node.node, line, line, f"{name} =")
        elif isinstance(node, nodes.For):
            start, again, end = (
                nodes.ExprStmt(_noting(_loop, nodes.Const(step), line), lineno=line)
                for step in ("start", "again", "end")
            )
            targets = (
                [node.target] if isinstance(node.target, nodes.Name) else node.target.find_all(nodes.Name)
            )
            seen = [
                nodes.ExprStmt(self.visit(nodes.Name(each.name, "load", lineno=line)), lineno=line)
                for each in targets
            ]
            node.body = [again, *seen, *node.body]
            return [counted, start, node, end]
        elif isinstance(node, nodes.Macro):
            node.body.insert(0, counted)
            return [node]
        return [counted, node]

    def _if(self, node: Any) -> nodes.Node:
        node.test = self._counted(node, _noting(_saw, node.test, node.lineno, node.lineno, CONDITION))
        node.test.node.node = self.visit(node.test.node.node)
        node.body, node.else_ = self.body(node.body), self.body(node.else_)
        node.elif_ = list(map(self._if, node.elif_))
        return node  # type: ignore[no-any-return]

    def _counted(self, statement: nodes.Node, value: nodes.Node) -> nodes.Filter:
        head = (
            each
            for child in statement.iter_child_nodes(exclude=_BODIES)
            for each in (child, *child.find_all(nodes.Node))
        )
        self.statements.append({statement.lineno, *(each.lineno for each in head if each.lineno)})
        return _noting(_ran, value, statement.lineno, len(self.statements) - 1)

    def _read(self, node: nodes.Node) -> nodes.Node:
        name = _name_of(node)
        self.generic_visit(node)
        is_read = name and name != "loop" and getattr(node, "ctx", "load") == "load"
        return _noting(_saw, node, node.lineno, node.lineno, name) if is_read else node

    visit_Name = visit_Getattr = visit_Getitem = _read

    def visit_Call(self, node: nodes.Call) -> nodes.Node:
        callee, node.node = node.node, nodes.Const(None)
        self.generic_visit(node)
        node.node = self.generic_visit(callee)  # type: ignore[assignment]
        return node

    def visit_CondExpr(self, node: nodes.CondExpr) -> nodes.Node:
        self.generic_visit(node)
        node.test = _noting(_saw, node.test, node.lineno, node.lineno, CONDITION)
        return node


def _name_of(node: nodes.Node) -> str:
    """Of a variable, or of a path into one. Empty for any other expression."""
    match node:
        case nodes.Name():
            return node.name
        case nodes.NSRef():
            return f"{node.name}.{node.attr}"
        case nodes.Getattr() if holder := _name_of(node.node):
            return f"{holder}.{node.attr}"
        case nodes.Getitem(arg=nodes.Const(value=str() as key)) if holder := _name_of(node.node):
            return f"{holder}.{key}"
        case nodes.Getitem(arg=nodes.Const(value=index)) if holder := _name_of(node.node):
            return f"{holder}[{index}]"
        case nodes.Getitem() if holder := _name_of(node.node):
            return f"{holder}[{_name_of(node.arg) or '…'}]"
    return ""
