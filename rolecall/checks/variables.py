"""The variables that a template reads, and the values that it tests them for."""

import json
from collections.abc import Iterator
from functools import lru_cache
from typing import Any, NamedTuple

from jinja2 import nodes
from rapidfuzz.distance import DamerauLevenshtein

from rolecall.conversation import RESERVED_VARIABLES
from rolecall.render.syntax import comparisons, find_all, spelling, tree_of
from rolecall.template import Template

MOST_VALUES = 8
MOST_SETTINGS = 40
_SAMPLE, _SAMPLE_NUMBER = "a sample", 512
_TESTS_TRUTH = (nodes.If, nodes.CondExpr, nodes.Not, nodes.And, nodes.Or, nodes.Test)


class Setting(NamedTuple):
    name: str
    value: Any
    is_guess: bool

    def __str__(self) -> str:
        return f"{self.name}={json.dumps(self.value, ensure_ascii=False)}"


def settings(template: Template) -> list[Setting]:
    given = {*RESERVED_VARIABLES, *template.special_tokens, "bos_token", "eos_token", "strftime_now"}
    given.add("continue_final_message")  # An option of the renderer, which a source may also read.
    found = {str(each): each for source in template.sources.values() for each in _settings(source)}
    return [each for each in found.values() if each.name not in given and not meant_by(each.name)][
        :MOST_SETTINGS
    ]


def meant_by(name: str) -> str | None:
    """The standard variable that this name misspells, if any. `eot_token` is a name of its own."""
    for standard in (*sorted(RESERVED_VARIABLES), "bos_token", "eos_token"):
        edits = DamerauLevenshtein.distance(name.lower(), standard)
        is_another_token = name.endswith("_token") and sorted(name.lower()) != sorted(standard)
        if name != standard and edits <= len(standard) // 8 and not is_another_token:
            return standard
    return None


@lru_cache(maxsize=32)
def _settings(source: str) -> list[Setting]:
    names = sorted(spelling(source).free_variables - RESERVED_VARIABLES)
    reading = _Reading(tree_of(source)) if names else None
    return [setting for name in names if reading for setting in reading.settings(name)]


class _Reading:
    def __init__(self, tree: nodes.Template) -> None:
        self._assigned = [pair for node in find_all(tree, nodes.Assign) for pair in assignments(node)]
        self._literals = {name: value for name, value in self._assigned if isinstance(value, nodes.Literal)}
        lookups = ([node.arg, node.node] for node in find_all(tree, nodes.Getitem))
        self._compared = [*comparisons(tree), *lookups]
        orders = (each for each in find_all(tree, nodes.Compare) if each.ops[0].op.startswith(("lt", "gt")))
        self._ordered = {name_of(side) for each in orders for side in (each.expr, each.ops[0].expr)}
        self._written = set(_written_names(tree))

    def settings(self, name: str) -> list[Setting]:
        aliases = self._aliases(name)
        tested = [
            value
            for sides in self._compared
            if any(aliases.intersection(_passed_on(side)) for side in sides)
            for side in sides
            for value in _constants(
                self._literals.get(name_of(side), side) if name_of(side) not in aliases else None
            )
        ]
        defaults = [v for target, node in self._assigned if target in aliases for v in _defaults(node)]
        if any(isinstance(value, bool) for value in tested + defaults) or not (
            tested or aliases & self._written
        ):
            tested = [True, False, *tested]
        sample = _SAMPLE_NUMBER if aliases & self._ordered else _SAMPLE
        distinct = list({repr(value): value for value in tested}.values())[:MOST_VALUES]
        return [Setting(name, value, False) for value in distinct] or [Setting(name, sample, True)]

    def _aliases(self, name: str) -> set[str]:
        aliases = {name}
        while (
            more := {to for to, value in self._assigned if aliases.intersection(_passed_on(value))} - aliases
        ):
            aliases |= more
        return aliases


def assignments(node: nodes.Assign) -> Iterator[tuple[str, nodes.Node]]:
    if name := name_of(node.target):
        yield name, node.node
        if isinstance(node.node, nodes.Call):
            yield from ((f"{name}.{keyword.key}", keyword.value) for keyword in node.node.kwargs)


def name_of(node: nodes.Node | None) -> str:
    """`name`, or `ns.name` for a namespace's. Empty for anything else."""
    if isinstance(node, nodes.NSRef):
        return f"{node.name}.{node.attr}"
    if isinstance(node, nodes.Getattr) and isinstance(node.node, nodes.Name):
        return f"{node.node.name}.{node.attr}"
    return node.name if isinstance(node, nodes.Name) else ""


def _alternatives(node: nodes.Node | None) -> Iterator[nodes.Node]:
    """The expressions whose value this one may have, up to letter case and whitespace."""
    inner: list[nodes.Node | None] = []
    if isinstance(node, nodes.Filter) and node.name in ("d", "default", "lower", "string", "trim"):
        inner = [node.node, *node.args[:1]]
    elif isinstance(node, nodes.CondExpr):
        inner = [node.expr1, node.expr2]
    elif isinstance(node, nodes.Or):
        inner = [node.left, node.right]
    elif node is not None:
        yield node
    for each in inner:
        yield from _alternatives(each)


def _passed_on(node: nodes.Node) -> Iterator[str]:
    return filter(None, map(name_of, _alternatives(node)))


def _defaults(node: nodes.Node) -> list[Any]:
    return [each.value for each in _alternatives(node) if isinstance(each, nodes.Const)]


def _constants(node: nodes.Node | None) -> list[Any]:
    items: list[Any] = [node]
    if isinstance(node, nodes.Dict):
        items = [pair.key for pair in node.items]
    elif isinstance(node, nodes.List | nodes.Tuple):
        items = node.items
    return [item.value for item in items if isinstance(item, nodes.Const) and item.value not in (None, "")]


def _written_names(parent: nodes.Node) -> Iterator[str]:
    """Names that are put to more use than being tested for truth or passed on."""
    for node in parent.iter_child_nodes():
        if not isinstance(parent, (*_TESTS_TRUTH, nodes.Assign, nodes.Filter)):
            yield from _passed_on(node)
        if isinstance(node, nodes.Filter) and node.name not in ("d", "default") and node.node:
            yield from _passed_on(node.node)
        yield from _written_names(node)
