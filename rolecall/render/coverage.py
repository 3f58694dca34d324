"""Which parts of a source some conversations reach."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

from jinja2 import nodes

from rolecall.conversation import Conversation
from rolecall.errors import LimitError
from rolecall.render import inputs, render_limits
from rolecall.render.sandbox import Program, Sandbox

_FILTER = "reach a point"  # No source can spell this name.
_BODIES = ("body", "elif_", "else_")
_ARMS: dict[type, tuple[str, ...]] = {
    nodes.CondExpr: ("expr1", "expr2"),
    nodes.And: ("right",),
    nodes.Or: ("right",),
}


class Point(NamedTuple):
    """A statement, an arm of an expression, or the body of a block, which a render may or may not run.

    `meaning` is the same however it is laid out. One that `decides` matters even to a render that fails.
    """

    meaning: str
    line: int
    decides: bool


def points_of(source: str) -> list[Point]:
    """In the order of the source, which must have no syntax error."""
    return _Marked(Sandbox().parse(source)).points


def unreached(
    source: str,
    wanted: Collection[int],
    conversations: Sequence[Conversation],
    trusted: Mapping[str, Any],
    roles: Collection[str],
) -> set[int]:
    """Those of these points, by index, that no conversation reaches within one limit on time."""
    sandbox, hit, left = Sandbox(), set[int](), set(wanted)
    sandbox.filters[_FILTER] = lambda index: hit.add(index) or True  # type: ignore[func-returns-value]
    marked = _Marked(sandbox.parse(source))
    begun = render_limits.begin(None)
    program = Program(sandbox, sandbox.compile(marked.tree.set_environment(sandbox)))  # type: ignore[call-overload]
    with suppress(LimitError):
        for conversation in conversations:
            hit.clear()
            begun.now = conversation.now or begun.now
            given = inputs.variables_for(
                conversation, inputs.prepared_messages(conversation.messages), trusted, roles
            )
            is_whole = _finishes(program, given)
            left -= {index for index in hit if is_whole or marked.points[index].decides}
            if not left:
                break
    return left


def _finishes(program: Program, variables: dict[str, Any]) -> bool:
    try:
        program.pieces(variables)
    except LimitError:
        raise
    except Exception:
        return False
    return True


class _Marked:
    """A tree with a call to the filter at each of its `points`."""

    def __init__(self, tree: nodes.Template) -> None:
        self.tree, self.points = tree, list[Point]()
        tree.body = self._body(tree.body)

    def _body(self, body: Sequence[nodes.Node]) -> list[nodes.Node]:
        return [marked for whole in body for node in single(whole) for marked in self._statement(node)]

    def _statement(self, node: nodes.Node) -> list[nodes.Node]:
        if "body" in node.fields:
            self._block(node)
            return [node]
        mark = self._mark(_meaning(node), node.lineno)
        self._arms(node)
        return [nodes.ExprStmt(mark, lineno=node.lineno), node]

    def _block(self, node: Any) -> None:
        """A condition counts as reached once it is true: a changed one that never is was never tried."""
        head = _meaning(node)
        entry = self._mark(head, node.lineno, decides=True)
        self._arms(node)
        body = self._body(node.body)
        # The end is a point too, or a statement that moves out of the block would seem unchanged.
        end = self._mark(f"end of {type(node).__name__}", node.lineno, decides=True)
        node.body = [*(nodes.ExprStmt(mark, lineno=node.lineno) for mark in (entry, end)), *body]
        for branch in getattr(node, "elif_", ()):
            self._block(branch)
        if otherwise := getattr(node, "else_", None):
            line = otherwise[0].lineno
            entry, body = self._mark("else", line, decides=True), self._body(otherwise)
            marks = (entry, self._mark("end of else", line, decides=True))
            node.else_ = [*(nodes.ExprStmt(mark, lineno=line) for mark in marks), *body]

    def _arms(self, node: nodes.Node) -> None:
        for child in node.iter_child_nodes(exclude=(*_BODIES, *_ARMS.get(type(node), ()))):
            self._arms(child)
        for name in _ARMS.get(type(node), ()):
            if arm := getattr(node, name):
                condition = _meaning(node) if name == "expr1" else ""
                mark = self._mark(f"{condition} {name} {_meaning(arm)}", arm.lineno)
                self._arms(arm)
                setattr(node, name, nodes.CondExpr(mark, arm, None, lineno=arm.lineno))

    def _mark(self, meaning: str, line: int, decides: bool = False) -> nodes.Filter:
        self.points.append(Point(meaning, line, decides or "name='raise_exception'" in meaning))
        return nodes.Filter(nodes.Const(len(self.points) - 1), _FILTER, [], [], None, None, lineno=line)


def single(node: nodes.Node) -> Iterator[nodes.Node]:
    """Jinja joins neighbouring text and expressions into one statement, which may cover many lines."""
    if not isinstance(node, nodes.Output):
        yield node
        return
    for child in node.nodes:
        parts = [child]
        if isinstance(child, nodes.TemplateData):
            lines = enumerate(child.data.splitlines(keepends=True), child.lineno)
            parts = [nodes.TemplateData(text, lineno=number) for number, text in lines]
        yield from (nodes.Output([part], lineno=part.lineno) for part in parts)


def _meaning(value: object) -> str:
    """A node without its bodies and arms, which are points of their own."""
    if isinstance(value, list):
        return f"[{', '.join(map(_meaning, value))}]"
    if not isinstance(value, nodes.Node):
        return repr(value)
    fields = value.iter_fields(exclude=(*_BODIES, *_ARMS.get(type(value), ())))
    return f"{type(value).__name__}({', '.join(f'{name}={_meaning(each)}' for name, each in fields)})"
