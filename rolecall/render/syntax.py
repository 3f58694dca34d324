"""What a template's source says about itself, read without running it."""

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

import jinja2
from jinja2 import nodes
from jinja2.ext import Extension, loopcontrols
from jinja2.parser import Parser

from rolecall.render import render_limits


class GenerationTag(Extension):
    """`{% generation %}`, which marks a reply for training and writes its body unchanged."""

    tags = {"generation"}

    def parse(self, parser: Parser) -> nodes.Node:
        line = next(parser.stream).lineno
        body = parser.parse_statements(("name:endgeneration",), drop_needle=True)
        return nodes.CallBlock(self.call_method("_write"), [], [], body).set_lineno(line)

    def _write(self, caller: jinja2.runtime.Macro) -> str:
        marks = render_limits.current.get().options.generation_marks
        return self.environment.concat([marks[0], caller(), marks[1]]) if marks else caller()


DIALECT = {"trim_blocks": True, "lstrip_blocks": True, "extensions": [GenerationTag, loopcontrols]}
"""The options with which transformers reads a chat template."""

Families = list[tuple[nodes.Node, list[nodes.Node]]]

_PARSER = jinja2.Environment(**DIALECT)  # type: ignore[arg-type]
_UNREADABLE = (jinja2.TemplateSyntaxError, RecursionError, ValueError)
_ASKS_IF_GIVEN = ("d", "default", "defined", "undefined")
_BUILT_IN = {*_PARSER.globals, "caller", "kwargs", "loop", "raise_exception", "varargs"}


class Spelling(NamedTuple):
    """The strings that a source spells, the roles that it tests for, and the variables that it reads."""

    strings: tuple[str, ...]
    roles: tuple[str, ...]
    free_variables: frozenset[str]


@lru_cache(maxsize=16)
def tree_of(source: str) -> nodes.Template:
    """Shared between callers, which must not change it."""
    tree = _PARSER.parse(source)
    vars(tree)["source_lines"] = re.split(r"\r\n?|\n", source)
    return tree


def parses(source: str) -> bool:
    try:
        tree_of(source)
    except _UNREADABLE:
        return False
    return True


def find_all[Node: nodes.Node](tree: nodes.Template, kind: type[Node]) -> list[Node]:
    return [node for node, _ in families_of(tree) if isinstance(node, kind)]


@lru_cache(maxsize=4)
def families_of(tree: nodes.Template) -> Families:
    """Each node with its children, in the order of the source. One walk serves every search."""
    found, pending = [], list[nodes.Node]([tree])
    while pending:
        children = list((node := pending.pop()).iter_child_nodes())
        found.append((node, children))
        pending += reversed(children)
    return found


@lru_cache(maxsize=128)
def spelling(source: str) -> Spelling:
    try:
        tree = tree_of(source)
        constants = (node.value for node in find_all(tree, nodes.Const) if isinstance(node.value, str))
        strings = (*constants, *(node.data for node in find_all(tree, nodes.TemplateData)))
        return Spelling(strings, tuple(dict.fromkeys(_compared_roles(tree))), _free_variables(tree))
    except _UNREADABLE:
        return Spelling((source,), (), frozenset())


def is_role(node: nodes.Node) -> bool:
    """Whether this is `x.role` or `x['role']`."""
    if isinstance(node, nodes.Getitem):
        return isinstance(node.arg, nodes.Const) and node.arg.value == "role"
    return isinstance(node, nodes.Getattr) and node.attr == "role"


def _free_variables(tree: nodes.Template) -> frozenset[str]:
    names = list(find_all(tree, nodes.Name))
    tested = (
        node.node.name
        for node in (*find_all(tree, nodes.Test), *find_all(tree, nodes.Filter))
        if node.name in _ASKS_IF_GIVEN and isinstance(node.node, nodes.Name)
    )
    own = {name.name for name in names if name.ctx == "store"}.difference(tested)
    own |= {name.name for name in names if name.ctx == "param"} | {
        macro.name for macro in find_all(tree, nodes.Macro)
    }
    own |= {
        name.name
        for loop in find_all(tree, nodes.For)
        for name in (loop.target, *loop.target.find_all(nodes.Name))
        if isinstance(name, nodes.Name)
    }
    return frozenset(name.name for name in names if name.ctx == "load") - own - _BUILT_IN


def _strings(node: nodes.Node) -> Iterator[str]:
    for constant in (node, *node.find_all(nodes.Const)):
        if isinstance(constant, nodes.Const) and isinstance(constant.value, str):
            yield constant.value


def _compared_roles(tree: nodes.Template) -> Iterator[str]:
    assignments = [(node.target, node.node) for node in find_all(tree, nodes.Assign)]
    named = [(target.name, value) for target, value in assignments if isinstance(target, nodes.Name)]
    aliases = {name for name, value in named if _gives_role(value, set())}
    lists = {name: value for name, value in named if isinstance(value, nodes.List | nodes.Tuple)}
    for sides in comparisons(tree):
        if any(_gives_role(side, aliases) for side in sides):
            for side in sides:
                other = lists.get(side.name, side) if isinstance(side, nodes.Name) else side
                if isinstance(other, nodes.Const | nodes.List | nodes.Tuple):
                    yield from filter(None, _strings(other))


def comparisons(tree: nodes.Template) -> Iterator[list[nodes.Expr]]:
    """The sides of each comparison or test."""
    for compare in find_all(tree, nodes.Compare):
        yield [compare.expr, *(operand.expr for operand in compare.ops)]
    for test in find_all(tree, nodes.Test):
        yield [test.node, *test.args]
    for call in find_all(tree, nodes.Filter):
        if call.name in ("selectattr", "rejectattr") and call.args:
            yield [nodes.Getitem(call.node, call.args[0], "load"), *call.args[2:]]


def _gives_role(node: nodes.Node | None, aliases: set[str]) -> bool:
    if isinstance(node, nodes.Name):
        return node.name in aliases or node.name == "role"
    if isinstance(node, nodes.Filter):
        return node.name in ("default", "lower", "string", "trim") and _gives_role(node.node, aliases)
    if isinstance(node, nodes.CondExpr):
        return _gives_role(node.expr1, aliases) or _gives_role(node.expr2, aliases)
    if isinstance(node, nodes.Call) and isinstance(node.node, nodes.Getattr) and node.node.attr == "get":
        return bool(node.args) and is_role(nodes.Getitem(node.node.node, node.args[0], "load"))
    return node is not None and is_role(node)
