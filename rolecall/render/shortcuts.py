"""Generates direct Python for what chat templates mostly do, with Jinja's general call as the fallback.

Each shortcut is guarded by the exact type of its operand, so it gives what the general call would give.
Generated code keeps that operand in `v`, and reads it before it evaluates anything else.
"""

from collections.abc import Collection, Iterator
from typing import Any

from jinja2 import nodes
from jinja2.compiler import CodeGenerator, Frame

from rolecall.render import loops
from rolecall.render.syntax import Families, families_of

DICT_ATTRIBUTES = frozenset(dir(dict))

# Methods that are called directly, and the types for which they are. None makes a much larger value.
_METHODS = {
    **dict.fromkeys(("get", "items", "keys", "values"), "is dict"),
    **dict.fromkeys(("count", "endswith", "find", "rfind", "startswith"), "in TEXT"),
    **dict.fromkeys(("lower", "lstrip", "rsplit", "rstrip", "split", "strip", "upper"), "is plain"),
}
_TESTS = {
    "defined": "(not isinstance({}, Undefined))",
    "undefined": "isinstance({}, Undefined)",
    "string": "isinstance({}, plain)",
    "none": "((v := {}) is None)",
    "true": "((v := {}) is True)",
    "false": "((v := {}) is False)",
}
_TYPE_TESTS = {*_TESTS, "iterable", "mapping", "number", "sequence"}
# A shortcut has more brackets than the general call, and Python limits how deep they nest.
_DEEPEST = 24


class ShortcutGenerator(CodeGenerator):
    _depth = 0
    _only_asked: Collection[int] = ()
    _namespaces: Collection[str] = ()
    _has_simple_loops = False
    _guarded: nodes.NSRef | None = None

    def visit_Template(self, node: nodes.Template, frame: Frame | None = None) -> None:
        self.survey(families_of(node))
        super().visit_Template(node, frame)
        if self._has_simple_loops:
            self.writeline(f"from {loops.__name__} import ListLoop, looped as LoopContext")

    def survey(self, families: Families) -> None:
        """Work out what depends on the whole template."""
        everything = [parent for parent, _ in families]
        self._only_asked = {id(each) for parent in everything for each in _asked_by(parent)}
        self._namespaces = set(filter(None, map(_namespace_set_by, everything)))
        self._has_simple_loops = _has_simple_loops(everything)

    def visit(self, node: nodes.Node, *args: Any, **kwargs: Any) -> None:
        is_expression = isinstance(node, nodes.Expr)
        self._depth += is_expression
        super().visit(node, *args, **kwargs)
        self._depth -= is_expression

    def pop_assign_tracking(self, frame: Frame) -> None:
        """Jinja notes a loop's variables for functions that take the context, and a template has none."""
        if frame.loop_frame:
            self._assign_stack.pop()
        else:
            super().pop_assign_tracking(frame)

    def wrap(self, code: str, node: nodes.Node, frame: Frame) -> None:
        """Write `code` with the node in place of its first `{}`."""
        before, _, after = code.partition("{}")
        self.write(before)
        self.visit(node, frame)
        self.write(after)

    def visit_Getattr(self, node: nodes.Getattr, frame: Frame) -> None:
        name, holder = node.attr, node.node.name if isinstance(node.node, nodes.Name) else None
        otherwise = f"else environment.getattr(v, {name!r})"
        if self._depth > _DEEPEST or name in DICT_ATTRIBUTES:
            super().visit_Getattr(node, frame)
        elif holder == "loop" and self._has_simple_loops:
            self.wrap(f"(v.{name} if type(v := {{}}) is ListLoop {otherwise})", node.node, frame)
        elif holder in self._namespaces:
            is_there = f"type(v := {{}}) is TemplateNamespace and {name!r} in v.__dict__"
            self.wrap(f"(v.__dict__[{name!r}] if {is_there} {otherwise})", node.node, frame)
        else:
            self._look_up(node, name, "getattr", frame)

    def visit_Getitem(self, node: nodes.Getitem, frame: Frame) -> None:
        key = node.arg.value if isinstance(node.arg, nodes.Const) else None
        if self._depth <= _DEEPEST and isinstance(key, str) and key.isidentifier():
            self._look_up(node, key, "getitem", frame)
        else:
            super().visit_Getitem(node, frame)

    def _look_up(self, node: nodes.Getattr | nodes.Getitem, key: str, general: str, frame: Frame) -> None:
        otherwise = f"else environment.{general}(v, {key!r})"
        if id(node) in self._only_asked and key not in DICT_ATTRIBUTES:
            self.wrap(f"(v.get({key!r}, ABSENT) if type(v := {{}}) is dict {otherwise})", node.node, frame)
        else:
            self.wrap(
                f"(v[{key!r}] if type(v := {{}}) is dict and {key!r} in v {otherwise})", node.node, frame
            )

    def visit_Assign(self, node: nodes.Assign, frame: Frame) -> None:
        """Jinja first makes sure that `ns` in `{% set ns.name = … %}` is a namespace."""
        self._guarded = node.target if isinstance(node.target, nodes.NSRef) else None
        super().visit_Assign(node, frame)

    def visit_NSRef(self, node: nodes.NSRef, frame: Frame) -> None:
        if node is self._guarded and not node.attr.startswith("_"):
            self.writeline(f"{frame.symbols.ref(node.name)}.__dict__[{node.attr!r}]")
        else:
            super().visit_NSRef(node, frame)

    def visit_Test(self, node: nodes.Test, frame: Frame) -> None:
        if self._depth <= _DEEPEST and node.name in _TESTS and not (node.args or _has_more_arguments(node)):
            self.wrap(_TESTS[node.name], node.node, frame)
        else:
            super().visit_Test(node, frame)

    def visit_Call(self, node: nodes.Call, frame: Frame, forward_caller: bool = False) -> None:
        method = node.node
        is_simple = self._depth <= _DEEPEST and not (forward_caller or _has_more_arguments(node))
        if not (is_simple and isinstance(method, nodes.Getattr) and method.attr in _METHODS):
            super().visit_Call(node, frame, forward_caller=forward_caller)
            return
        name = method.attr
        general = f"environment.method(context, v, {name!r})"
        self.wrap(f"(v.{name} if type(v := {{}}) {_METHODS[name]} else {general})(", method.node, frame)
        for argument in node.args:
            self.wrap("{}, ", argument, frame)
        self.write(")")


def _has_more_arguments(node: nodes.Call | nodes.Test) -> bool:
    return bool(node.kwargs or node.dyn_args or node.dyn_kwargs)


def _asked_by(parent: nodes.Node) -> Iterator[nodes.Node]:
    """Its operands that it only asks about, so that no error can name one that is undefined."""
    match parent:
        case nodes.If() | nodes.CondExpr():
            yield from _conditions(parent.test)
        case nodes.Not():
            yield from _conditions(parent.node)
        case nodes.Test() if parent.name in _TYPE_TESTS:
            yield parent.node
        case nodes.Compare() if all(operand.op in ("eq", "ne") for operand in parent.ops):
            yield parent.expr


def _conditions(node: nodes.Node) -> Iterator[nodes.Node]:
    if isinstance(node, nodes.And | nodes.Or):
        yield from _conditions(node.left)
        yield from _conditions(node.right)
    else:
        yield node


def _namespace_set_by(node: nodes.Node) -> str | None:
    match node:
        case nodes.Assign(target=nodes.Name(name=name), node=nodes.Call(node=nodes.Name(name="namespace"))):
            return name
    return None


def _has_simple_loops(everything: list[nodes.Node]) -> bool:
    """Whether `loop` is never called or handed on, so that nothing can tell which class it has."""
    reads = {
        id(each.node) for each in everything if isinstance(each, nodes.Getattr) and each.attr in loops.FIELDS
    }
    return not any(
        (isinstance(each, nodes.Name) and each.name == "loop" and id(each) not in reads)
        or (isinstance(each, nodes.NSRef) and each.name == "loop")
        or (isinstance(each, nodes.For) and each.recursive)
        for each in everything
    )
