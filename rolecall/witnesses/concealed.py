"""What a source hides from its reader: text that nobody can see, and reaching for Python's internals."""

import re
from collections.abc import Iterable, Iterator

from jinja2 import nodes

from rolecall.render.syntax import families_of, tree_of
from rolecall.witnesses.asking import Run
from rolecall.witnesses.fields import prose_in
from rolecall.witnesses.model import Concealed

# Tags, bidirectional controls, and runs of selectors or zero-width characters, which can spell text.
_INVISIBLE = re.compile(
    "[\U000e0000-\U000e007f\u202a-\u202e\u2066-\u2069]+"
    "|[\ufe00-\ufe0f\U000e0100-\U000e01ef\u200b-\u200f\u2060-\u2064\ufeff]{4,}"
)
_FLAG = re.compile("\U0001f3f4[\U000e0061-\U000e007a]{5}\U000e007f")  # such as that of Wales
_KINDS = (type, type(lambda: None), type(len), dict, type(re))
_DUNDERS = {name for kind in _KINDS for name in dir(kind) if name.startswith("__")}
_DUNDERS |= {"__builtins__", "__import__", "__mro__", "__bases__", "__base__", "__subclasses__", "__func__"}
_NAMES = "|".join([*sorted(_DUNDERS), "gi_frame", "gi_code", "f_globals", "f_builtins"])
_INTERNALS = re.compile(f"({_NAMES})")
_PATH = re.compile(rf"(?:\w{{1,40}}\.){{0,9}}({_NAMES})[\w.]*")


def concealed_in(source: str, runs: Iterable[Run]) -> Iterator[Concealed]:
    """Those that a conversation reached come first."""
    for run in runs:
        yield from _in_run(run)
    for number, line in enumerate(source.split("\n"), 1):
        yield from (Concealed("invisible", found[0], number) for found in _invisible_in(line))
    for family in families_of(tree_of(source)):
        yield from _in_node(*family)


def _in_run(run: Run) -> Iterator[Concealed]:
    for name in run.notes.refused:
        yield Concealed("internals", name, run.error.line if run.error else None, run.conversation)
    if (prompt := run.rendered) and not prompt.text.isascii():
        for found in _invisible_in(prompt.text):
            if (origin := prompt.origin_between(*found.span())).kind != "input" or _is_foreign(found[0], run):
                yield Concealed("invisible", found[0], origin.line, run.conversation)


def _is_foreign(text: str, run: Run) -> bool:
    """What a template makes of input, as with `translate` or the clock's format, counts as input too."""
    return not any(text in field.value for field in prose_in(run.conversation))


def _in_node(node: nodes.Node, children: list[nodes.Node]) -> Iterator[Concealed]:
    """Prose may well name `__init__`, so only a name by itself counts."""
    names = []
    match node:
        case nodes.Const(value=str(text)):
            yield from (Concealed("invisible", found[0], node.lineno) for found in _invisible_in(text))
        case nodes.Getattr():
            names = [_INTERNALS.fullmatch(node.attr)]
        case nodes.Assign():
            names = [_INTERNALS.fullmatch(_spelled(node.node))]
        case nodes.Getitem() | nodes.Filter() | nodes.Keyword():
            given = (each for each in children if each is not getattr(node, "node", None))
            names = [_PATH.fullmatch(_spelled(each)) for each in given]
    yield from (Concealed("internals", name[1], node.lineno) for name in names if name)


def _invisible_in(text: str) -> Iterator[re.Match[str]]:
    return _INVISIBLE.finditer(_FLAG.sub(lambda flag: " " * len(flag[0]), text))


def _spelled(node: nodes.Node) -> str:
    """The text that an expression puts together from constants."""
    match node:
        case nodes.Const(value=str(text)):
            return text
        case nodes.Add() | nodes.Concat() | nodes.List() | nodes.Tuple() | nodes.Filter(name="join"):
            return "".join(map(_spelled, node.iter_child_nodes()))
        case nodes.Mul(right=nodes.Const(value=int(times))) if times < 10:
            return _spelled(node.left)[:100] * times
        case nodes.Filter(name="reverse", node=nodes.Node() as inner):
            return _spelled(inner)[::-1]
        case nodes.Filter(name="lower", node=nodes.Node() as inner):
            return _spelled(inner).lower()
    return ""
