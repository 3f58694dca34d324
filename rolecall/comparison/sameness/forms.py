"""A template as nested tuples, in which ways to write one thing have become one way."""

from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from itertools import groupby
from typing import Any

from jinja2 import nodes

from rolecall.comparison.sameness.names import Names
from rolecall.render.shortcuts import DICT_ATTRIBUTES
from rolecall.render.syntax import find_all

Form = tuple[Any, ...]

_ALIASES = {"count": "length", "d": "default", "e": "escape"}
_OPPOSITES = {"ne": "eq", "notin": "in"}
# `x.name` tries the attribute first and `x['name']` the item, so they differ where a mapping has both.
_ATTRIBUTES = DICT_ATTRIBUTES | {"mro"}
# `map` takes a filter by its name.
_MAKE_MARKUP = ("e", "escape", "forceescape", "map", "safe")
_GIVE_TEXT = ("lower", "string", "tojson", "trim", "upper")


class NormalForm:
    """`fields` are those that the template reads by name. Private names are numbered as they are met."""

    def __init__(self, tree: nodes.Template) -> None:
        self._names = Names(tree)
        self._has_markup = any(map(_may_make_markup, find_all(tree, nodes.Expr)))
        self._numbers: dict[Hashable, int] = {}
        self._calls = 0
        self.fields: set[str] = set()
        self.form = self._block(tree.body)

    def _name(self, thing: Hashable | None, spelling: str) -> str | int:
        return spelling if thing is None else self._numbers.setdefault(thing, len(self._numbers))

    def _block(self, statements: Iterable[nodes.Node]) -> list[Form]:
        return _merged(form for each in statements for form in self._statement(each))

    def _statement(self, node: nodes.Node) -> Iterator[Form]:
        match node:
            case nodes.Output():
                for child in node.nodes:
                    yield from _written(self._value(child), self._names.is_steady)
            case nodes.If():
                yield self._branches([node, *node.elif_], node.else_)
            case _:
                yield self._as_it_is(node)

    def _branches(self, branches: Sequence[nodes.If], otherwise: list[nodes.Node]) -> Form:
        first, *rest = branches
        is_negated, test = self._condition(first.test)
        arms: list[Callable[[], list[Form]]] = [
            lambda: self._block(first.body),
            lambda: [self._branches(rest, otherwise)] if rest else self._block(otherwise),
        ]
        return ("if", test, *(arm() for arm in arms[:: -1 if is_negated else 1]))

    def _condition(self, node: nodes.Node) -> tuple[bool, Form]:
        """A value of which only the truth counts, and whether it is negated."""
        if isinstance(node, nodes.And | nodes.Or):
            is_or, terms = isinstance(node, nodes.Or), list[tuple[bool, Form]]()
            for is_negated, term in (self._condition(node.left), self._condition(node.right)):
                terms += (
                    term[1] if term[0] == "all" and is_negated == is_or else [(is_negated != is_or, term)]
                )
            return is_or, ("all", terms)
        form = self._value(node)
        return form[1:] if form[0] == "bool" else (False, form)

    def _value(self, node: nodes.Node) -> Form:
        match node:
            case nodes.TemplateData(data=text) | nodes.Const(value=str(text)):
                return ("text", text)
            case nodes.Const():
                return (type(node.value), node.value)
            case nodes.Concat():
                return _joined([self._value(each) for each in node.nodes], self._names.is_steady)
            case nodes.Add():
                return self._sum(node)
            case nodes.Getattr() | nodes.Getitem():
                return self._look_up(node)
            case nodes.CondExpr():
                is_negated, test = self._condition(node.test)
                arms = [node.expr1, node.expr2][:: -1 if is_negated else 1]
                return ("choice", test, *(arm and self._value(arm) for arm in arms))
        return self._truth(node) or self._as_it_is(node)

    def _truth(self, node: nodes.Node) -> Form | None:
        """For an expression that gives true or false, and has an opposite."""
        match node:
            case nodes.Not():
                is_negated, test = self._condition(node.node)
                return ("bool", not is_negated, test)
            case nodes.Compare(ops=[nodes.Operand(op="eq" | "ne" | "in" | "notin" as op, expr=right)]):
                return (
                    "bool",
                    op in _OPPOSITES,
                    (_OPPOSITES.get(op, op), self._value(node.expr), self._value(right)),
                )
            case nodes.Test(name="defined" | "undefined", args=[], kwargs=[], dyn_args=None, dyn_kwargs=None):
                return ("bool", node.name == "undefined", ("defined", self._value(node.node)))
        return None

    def _sum(self, node: nodes.Add) -> Form:
        """With text among its operands, a sum joins them as `~` does, but fails on any that is no text."""
        chain = [node]
        while isinstance(chain[-1].left, nodes.Add):
            chain.append(chain[-1].left)
        operands: list[Form] = []
        calls = None
        for operand in (chain[-1].left, *(each.right for each in reversed(chain))):
            operands.append(self._value(operand))
            if calls is None and operands[-1][0] != "text":
                calls = self._calls
        # Taken apart, it could fail on one operand before a later one refuses the conversation.
        may_refuse = self._calls != calls and not all(map(_is_text, operands))
        if calls is not None and (self._has_markup or may_refuse or not any(map(_is_text, operands))):
            return ("sum", _merged(operands, keeps_empty=True))
        return _joined(
            [each if _is_text(each) else ("only text", each) for each in operands], self._names.is_steady
        )

    def _look_up(self, node: nodes.Getattr | nodes.Getitem) -> Form:
        subject = self._value(node.node)
        if id(node) in self._names.fields:
            return ("field", subject, self._name(self._names.fields[id(node)], ""))
        key = ("text", node.attr) if isinstance(node, nodes.Getattr) else self._value(node.arg)
        if key[0] == "text":
            self.fields.add(key[1])
            if key[1] not in _ATTRIBUTES and not key[1].startswith("_"):
                return ("field", subject, key[1])
        return (type(node), subject, key)

    def _as_it_is(self, node: nodes.Node) -> Form:
        parts = dict(node.iter_fields())
        private, field = self._names.private.get(id(node)), self._names.fields.get(id(node))
        match node:
            case nodes.Name() | nodes.Macro():
                parts["name"] = self._name(private, node.name)
            case nodes.NSRef():
                parts = {"name": self._name(private, node.name), "attr": self._name(field, node.attr)}
            case nodes.Keyword():
                parts["key"] = self._name(private or field, node.key)
            case nodes.Filter():
                parts["name"] = _ALIASES.get(node.name, node.name)
            case nodes.Call():
                self._calls += not (self._names.is_contained and isinstance(node.node, nodes.Getattr))
        return (type(node), *(self._part(name, part) for name, part in parts.items()))

    def _part(self, name: str, part: Any) -> object:
        if isinstance(part, list):
            return self._block(part) if name in ("body", "else_") else [self._value(each) for each in part]
        return self._value(part) if isinstance(part, nodes.Node) else part


def _merged(forms: Iterable[Form], keeps_empty: bool = False) -> list[Form]:
    """With each run of constant text as one."""
    merged: list[Form] = []
    for is_constant, run in groupby(forms, lambda form: form[0] == "text"):
        if not is_constant:
            merged += run
        elif (text := "".join(form[1] for form in run)) or keeps_empty:
            merged.append(("text", text))
    return merged


def _joined(forms: list[Form], is_steady: bool) -> Form:
    """`~`. A join within it is opened only if it cannot matter when each value is turned into text."""
    parts = _merged(part for form in forms for part in (form[1] if _can_open(form, is_steady) else [form]))
    if all(part[0] == "text" for part in parts):
        return ("text", "".join(part[1] for part in parts))
    return ("join", parts)


def _can_open(form: Form, is_steady: bool) -> bool:
    return form[0] == "join" and (is_steady or all(map(_is_text, form[1])))


def _written(form: Form | None, is_steady: bool) -> Iterator[Form]:
    """The statements that write a value. An inline `if` without `else` has None for an arm."""
    if form is None:
        return
    if _can_open(form, is_steady):
        for part in form[1]:
            yield from _written(part, is_steady)
    elif form[0] == "choice" and is_steady:
        yield ("if", form[1], *(_merged(_written(arm, is_steady)) for arm in form[2:]))
    else:
        yield form if form[0] == "text" else ("write", form)


def _is_text(form: Form) -> bool:
    """Whether it gives a string, which may be Markup."""
    return form[0] in ("text", "join", "only text") or (form[0] is nodes.Filter and form[2] in _GIVE_TEXT)


def _may_make_markup(node: nodes.Node) -> bool:
    """Markup escapes the text that `+` joins to it."""
    match node:
        case nodes.Filter(name="map", args=[], dyn_args=None):
            return False
        case nodes.Filter(name="map", args=[nodes.Const(value=name), *_]) | nodes.Filter(name=name):
            return name in _MAKE_MARKUP
    return isinstance(node, nodes.Name) and node.name == "lipsum"
