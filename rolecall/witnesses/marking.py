"""Rewrites a template's tree, so that each operation that asks a question goes through the recorder."""

from functools import reduce
from typing import Any

from jinja2 import nodes
from jinja2.visitor import NodeTransformer

from rolecall.witnesses.recorder import FILTERS, PREFIX, TESTS

# Most conversations have these, so a template that reads them asks nothing new.
_USUAL_FIELDS = frozenset({"role", "content", "function", "arguments", "type", "text", "parameters"})
_OPERATORS = {"lteq": "le", "gteq": "ge"}
_MADE_OF_QUESTIONS = (nodes.Compare, nodes.And, nodes.Or, nodes.Not, nodes.Const)


class Marker(NodeTransformer):
    """`lines` has the line of each site."""

    def __init__(self, tree: nodes.Template) -> None:
        self.lines: list[int] = []
        assigned = (each for each in tree.find_all(nodes.NSRef))
        self._own = {"loop", *(each.name for each in assigned)}

    def _asking(self, how: str, at: nodes.Node, subject: Any, *more: Any) -> nodes.Filter:
        self.lines.append(at.lineno)
        given = [each if isinstance(each, nodes.Node) else nodes.Const(each) for each in more]
        arguments = [nodes.Const(len(self.lines) - 1), *given]
        return nodes.Filter(subject, PREFIX + how, arguments, [], None, None, lineno=at.lineno)

    def _conditions(self, node: nodes.Node, *fields: str) -> nodes.Node:
        names = [
            name for name in fields if not isinstance(getattr(node, name), (*_MADE_OF_QUESTIONS, type(None)))
        ]
        self.generic_visit(node)
        for name in names:
            setattr(node, name, self._asking("truth", getattr(node, name), getattr(node, name)))
        return node

    def _with_test(self, node: nodes.Node) -> nodes.Node:
        return self._conditions(node, "test")

    def _with_sides(self, node: nodes.Node) -> nodes.Node:
        return self._conditions(node, "left", "right")

    visit_If = visit_CondExpr = visit_For = _with_test
    visit_And = visit_Or = visit_Mul = _with_sides

    def visit_Not(self, node: nodes.Not) -> nodes.Node:
        return self._conditions(node, "node")

    def visit_Compare(self, node: nodes.Compare) -> nodes.Node:
        self.generic_visit(node)
        lefts = [node.expr, *(operand.expr for operand in node.ops)]
        asked = (self._comparing(node, left, right) for left, right in zip(lefts, node.ops, strict=False))
        return reduce(lambda left, right: nodes.And(left, right, lineno=node.lineno), asked)

    def _comparing(self, at: nodes.Node, left: nodes.Node, right: nodes.Operand) -> nodes.Expr:
        name = _OPERATORS.get(right.op, right.op.removeprefix("not"))
        asked = self._asking("test", at, left, name, right.expr)
        return nodes.Not(asked, lineno=at.lineno) if right.op == "notin" else asked

    def visit_Test(self, node: nodes.Test) -> nodes.Node:
        return self._with_arguments(node, "test", node.name in TESTS)

    def visit_Filter(self, node: nodes.Filter) -> nodes.Node:
        asks = node.name in FILTERS and (
            node.name != "trim" or bool(node.args or node.kwargs or node.dyn_args)
        )
        return self._with_arguments(node, "filter", asks)

    def _with_arguments(self, node: nodes.Filter | nodes.Test, how: str, asks: bool) -> nodes.Node:
        self.generic_visit(node)
        if not asks:
            return node
        asked = self._asking(how, node, node.node, node.name, *node.args)
        asked.kwargs, asked.dyn_args, asked.dyn_kwargs = node.kwargs, node.dyn_args, node.dyn_kwargs
        return asked

    def visit_Call(self, node: nodes.Call) -> nodes.Node:
        """A method may be kept in a variable, so what is called is only known while rendering."""
        if isinstance(callee := node.node, nodes.Getattr):
            self.generic_visit(callee)
            node.node = nodes.Const(None)
            self.generic_visit(node)
        else:
            self.generic_visit(node)
            callee = node.node
        node.node = self._asking("callee", node, callee)
        return node

    def visit_Getattr(self, node: nodes.Getattr) -> nodes.Node:
        self.generic_visit(node)
        is_own = isinstance(node.node, nodes.Name) and node.node.name in self._own
        if is_own or node.attr in _USUAL_FIELDS:
            return node
        return self._asking("item", node, node.node, node.attr, "getattr")

    def visit_Getitem(self, node: nodes.Getitem) -> nodes.Node:
        self.generic_visit(node)
        if isinstance(part := node.arg, nodes.Slice):
            return self._asking("slice", node, node.node, part.start, part.stop, part.step)
        if isinstance(part, nodes.Const) and part.value in (*_USUAL_FIELDS, 0, 1):
            return node
        if isinstance(part, nodes.Tuple) and part.find(nodes.Slice):
            return node
        return self._asking("item", node, node.node, part, "getitem")

    def _dividing(self, node: nodes.BinExpr) -> nodes.Node:
        self.generic_visit(node)
        return self._asking("division", node, node.left, node.operator, node.right)

    visit_Mod = visit_FloorDiv = visit_Div = _dividing
