"""Which variable each name in a template means, by Jinja's own rules, and how each variable is used."""

import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

from jinja2 import nodes
from jinja2.idtracking import VAR_LOAD_PARAMETER, VAR_LOAD_RESOLVE, Symbols

from rolecall.render.syntax import find_all

# Jinja gives these a meaning by their spelling.
_SPECIAL = frozenset({"caller", "kwargs", "loop", "self", "varargs"})
_PLAIN_STATEMENTS = (nodes.Output, nodes.Break, nodes.Continue)
# Python limits how deep brackets nest, and stock Jinja writes up to two for each level.
_DEEPEST = 90
# Jinja copies its table of names at each branch. This bounds the names times the statements.
_MOST_WORK = 1_000_000
# Jinja passes keywords of its own, and Python reads some different spellings outside ASCII as one.
_INTERNAL_KEYWORD = re.compile(r"^_(loop|block)_vars$|__|[^ -~]")


class UnprovableError(Exception):
    """The source does something that the proof does not cover."""


@dataclass(eq=False)
class Variable:
    """`is_free` if a read may see what the caller, or Jinja, gave under this name."""

    name: str
    start: str
    """Where Jinja takes its first value from."""
    is_free: bool = False
    bindings: list[nodes.Node] = field(default_factory=list)
    """The statements that give it a value."""
    macros: list[nodes.Macro] = field(default_factory=list)
    """Those of them that define it as a macro."""
    uses: list[nodes.Node] = field(default_factory=list)
    """The node that holds each read."""
    calls: list[nodes.Call] = field(default_factory=list)
    """The calls of it, which are not among `uses`."""


class Scopes:
    """A name that is set again in an inner scope counts as one variable with the outer one."""

    def __init__(self, tree: nodes.Template) -> None:
        named = (nodes.Name, nodes.NSRef, nodes.Macro)
        names = {each.name for each in find_all(tree, nodes.Node) if isinstance(each, named)}
        if len(names) * len(find_all(tree, nodes.Stmt)) > _MOST_WORK:
            raise UnprovableError
        self.variables: dict[int, Variable] = {}
        """By the `id` of each node that names one."""
        self._frames: list[tuple[Symbols, dict[str, Variable]]] = []
        self._surely_set: set[Variable] = set()
        self._depth = self._reads = 0
        with self._frame(tree):
            self._visit_all(tree.body, tree)

    @contextmanager
    def _frame(self, node: nodes.Node, **options: Any) -> Iterator[None]:
        symbols = Symbols(self._frames[-1][0] if self._frames else None)
        symbols.analyze_node(node, **options)
        self._frames.append((symbols, {}))
        outside, self._surely_set = self._surely_set, set(self._surely_set)
        yield
        self._surely_set = outside
        self._frames.pop()

    def _variable(self, node: nodes.Name | nodes.NSRef | nodes.Macro) -> Variable:
        name, home = node.name, None
        for symbols, variables in reversed(self._frames):
            if name in symbols.refs:
                home, start = variables, symbols.loads[symbols.refs[name]][0]
                if start == VAR_LOAD_PARAMETER:
                    break
        # Outside ASCII, two spellings can be one name to Python.
        if home is None or not name.isascii():
            raise UnprovableError
        self.variables[id(node)] = home.setdefault(name, Variable(name, start))
        return home[name]

    def _bind(self, node: nodes.Name | nodes.Macro, statement: nodes.Node) -> None:
        if node.name in _SPECIAL:
            raise UnprovableError
        variable = self._variable(node)
        variable.bindings.append(statement)
        self._surely_set.add(variable)

    def _read(self, node: nodes.Name | nodes.NSRef, parent: nodes.Node) -> None:
        variable = self._variable(node)
        variable.is_free |= variable.start == VAR_LOAD_RESOLVE and variable not in self._surely_set
        self._reads += 1
        if isinstance(parent, nodes.Call) and parent.node is node:
            variable.calls.append(parent)
        else:
            variable.uses.append(node if isinstance(node, nodes.NSRef) else parent)

    def _visit_all(self, children: Iterable[nodes.Node | None], parent: nodes.Node) -> None:
        self._depth += 1
        if self._depth > _DEEPEST:
            raise UnprovableError
        for child in filter(None, children):
            if isinstance(child, nodes.Stmt):
                self._statement(child)
            else:
                self._expression(child, parent)
        self._depth -= 1

    def _expression(self, node: nodes.Node, parent: nodes.Node) -> None:
        match node:
            case nodes.Name(ctx="load") | nodes.NSRef():
                self._read(node, parent)
            case nodes.Name():
                self._bind(node, parent)
            case nodes.Keyword() if _INTERNAL_KEYWORD.search(node.key):
                raise UnprovableError
            case nodes.Getitem(arg=nodes.Slice()):
                reads = self._reads
                self._visit_all([node.node, node.arg], node)
                # Whether a bad slice of a constant fails depends on the expression around it.
                if reads == self._reads:
                    raise UnprovableError
            case _:
                self._visit_all(node.iter_child_nodes(), node)

    def _statement(self, node: nodes.Stmt) -> None:
        match node:
            case nodes.If():
                self._branches(node)
            case nodes.For():
                self._loop(node)
            case nodes.Assign():
                self._visit_all([node.node, node.target], node)
            case nodes.AssignBlock():
                self._in_frame(node, [*node.body, node.filter])
                self._visit_all([node.target], node)
            case nodes.FilterBlock():
                self._in_frame(node, [*node.body, node.filter])
            case nodes.With():
                self._visit_all(node.values, node)
                self._in_frame(node, [*node.targets, *node.body])
            case nodes.Macro():
                self._bind(node, node)
                self.variables[id(node)].macros.append(node)
                self._in_frame(node, [*node.args, *node.defaults, *node.body])
            case nodes.CallBlock():
                self._visit_all([node.call], node)
                self._in_frame(node, [*node.args, *node.defaults, *node.body])
            case _ if isinstance(node, _PLAIN_STATEMENTS):
                self._visit_all(node.iter_child_nodes(), node)
            case _:
                raise UnprovableError

    def _in_frame(self, node: nodes.Node, children: Iterable[nodes.Node | None], **options: Any) -> None:
        with self._frame(node, **options):
            self._visit_all(children, node)

    def _loop(self, node: nodes.For) -> None:
        self._visit_all([node.iter], node)
        with self._frame(node, for_branch="body"):
            self._visit_all([node.target, *node.body], node)
            targets = {
                name: each for name, each in self._frames[-1][1].items() if each.start == VAR_LOAD_PARAMETER
            }
        if node.test:
            # The filter has a scope of its own, which shares only the loop's variables with the body.
            with self._frame(node, for_branch="test"):
                self._frames[-1][1].update(targets)
                self._visit_all([node.test], node)
        self._in_frame(node, node.else_, for_branch="else")

    def _branches(self, node: nodes.If) -> None:
        before, ends = self._surely_set, []
        for branch in [*([each.test, *each.body] for each in (node, *node.elif_)), node.else_]:
            self._surely_set = set(before)
            self._visit_all(branch, node)
            ends.append(self._surely_set)
        self._surely_set = set.intersection(*ends)
