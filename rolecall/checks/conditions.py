"""The variables that meet in one condition, which one at a time would never make true."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from itertools import chain, combinations, islice, product, zip_longest

from jinja2 import nodes

from rolecall.checks.variables import Setting, assignments, name_of, settings
from rolecall.render.syntax import parses, tree_of
from rolecall.template import Template

MOST_COMBINATIONS = 64

_Names = frozenset[str]


def combined_settings(template: Template) -> list[tuple[Setting, ...]]:
    """Each condition gets an equal share of the most that there may be."""
    values: dict[str, list[Setting]] = defaultdict(list)
    for setting in settings(template):
        values[setting.name].append(setting)
    if len(values) < 2:
        return []
    sources = filter(parses, template.sources.values())
    met = dict.fromkeys(names for source in sources for names in _Meetings(tree_of(source)).of(values))
    ways = [islice(_ways([values[name] for name in sorted(names)]), MOST_COMBINATIONS) for names in met]
    in_turn = filter(None, chain.from_iterable(zip_longest(*ways)))
    return list({repr(each): each for each in in_turn}.values())[:MOST_COMBINATIONS]


def _ways(values: Sequence[Sequence[Setting]]) -> Iterator[tuple[Setting, ...]]:
    """First with every variable set, and then with some left undefined."""
    for size in range(len(values), 1, -1):
        for chosen in combinations(values, size):
            yield from product(*chosen)


class _Meetings:
    def __init__(self, tree: nodes.Template) -> None:
        self._conditions: list[_Names] = []
        self._depends_on: dict[str, set[str]] = defaultdict(set)
        self._read(tree, frozenset())

    def of(self, variables: Collection[str]) -> Iterator[_Names]:
        """Those of these variables that decide each condition, where there are several."""
        for names in dict.fromkeys(self._conditions):
            while more := {other for name in names for other in self._depends_on[name]} - names:
                names |= more
            if len(found := names.intersection(variables)) > 1:
                yield found

    def _read(self, node: nodes.Node, around: _Names) -> None:
        """`around` has the names in the conditions that lead here."""
        if isinstance(node, nodes.If):
            for branch in (node, *node.elif_):
                around = self._condition(branch.test, around)
                for statement in branch.body:
                    self._read(statement, around)
            for statement in node.else_:
                self._read(statement, around)
            return
        if isinstance(node, nodes.CondExpr | nodes.For) and node.test:
            around = self._condition(node.test, around)
        elif isinstance(node, nodes.And | nodes.Or | nodes.Compare):
            self._condition(node, around)
        elif isinstance(node, nodes.Assign):
            for name, value in assignments(node):
                self._depends_on[name] |= _names_in(value) | around
        for child in node.iter_child_nodes():
            self._read(child, around)

    def _condition(self, test: nodes.Node, around: _Names) -> _Names:
        self._conditions.append(around | _names_in(test))
        return self._conditions[-1]


def _names_in(node: nodes.Node) -> _Names:
    return frozenset(filter(None, map(name_of, (node, *node.find_all((nodes.Name, nodes.Getattr))))))
