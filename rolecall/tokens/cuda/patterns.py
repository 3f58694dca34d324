"""Reading a pre-tokenizer's regular expression. What each character class holds is left to the library."""

import re
from typing import NamedTuple

from rolecall.errors import BackendError

_ESCAPE = r"\\(?:[pPx]\{[^}]*\}|x[0-9A-Fa-f]{2}|u[0-9A-Fa-f]{4}|[sSdDwWrntfv]|[^0-9A-Za-z])"
_BRACKETS = rf"\[(?:{_ESCAPE}|\[(?:{_ESCAPE}|[^\[\]\\])+\]|[^\[\]\\])+\]"
_ATOM = re.compile(rf"{_BRACKETS}|{_ESCAPE}|[^\\\[\]()|?*+{{}}^$]", re.DOTALL)
_GROUP = re.compile(r"\((?:\?(:|i:|!|=)|(?!\?))")
_REPEAT = re.compile(r"[?*+]|\{(\d)(?:,(\d?))?\}")
# Where case is ignored, one character can match two, as ß does ss.
_FOLDS_TWO = re.compile(r"ss|st|f[fil]|[^ -~]|[\[\\]", re.IGNORECASE)
_COUNTS = {"?": (0, 1), "*": (0, None), "+": (1, None)}


class Atom(NamedTuple):
    """One character of a class, which `source` gives as a pattern of its own."""

    source: str


class Ahead(NamedTuple):
    """Whether the next character is of a class. It takes up none."""

    atom: Atom
    wanted: bool


class Repeat(NamedTuple):
    node: Node
    least: int
    most: int | None


class Choice(NamedTuple):
    """The first of these sequences that matches."""

    options: tuple[tuple[Node, ...], ...]


Node = Atom | Ahead | Repeat | Choice


def parse(pattern: str) -> Node:
    node, position = _choice(pattern, 0, folded=False)
    if position < len(pattern):
        raise _unsupported(pattern, position)
    return node


def atoms_of(node: Node) -> list[Atom]:
    match node:
        case Atom():
            return [node]
        case Ahead():
            return [node.atom]
        case Repeat():
            return atoms_of(node.node)
        case Choice():
            return [atom for option in node.options for each in option for atom in atoms_of(each)]


def _choice(pattern: str, position: int, folded: bool) -> tuple[Node, int]:
    options: list[list[Node]] = [[]]
    while position < len(pattern) and pattern[position] != ")":
        if pattern[position] == "|":
            options.append([])
            position += 1
            continue
        node, position = _single(pattern, position, folded)
        # A second quantifier makes the first lazy or possessive, and is refused as the next atom.
        if repeat := _REPEAT.match(pattern, position):
            least, most = _counts(repeat)
            # The library's engine reads `{2,1}` as possessive, and leaves a loop after an empty round.
            if (most is not None and most < least) or (most != 1 and _may_be_empty(node)):
                raise _unsupported(pattern, position)
            node, position = Repeat(node, least, most), repeat.end()
        options[-1].append(node)
    return Choice(tuple(map(tuple, options))), position


def _single(pattern: str, position: int, folded: bool) -> tuple[Node, int]:
    if atom := _ATOM.match(pattern, position):
        return Atom(f"(?i:{atom[0]})" if folded else atom[0]), atom.end()
    if group := _GROUP.match(pattern, position):
        inner, end = _choice(pattern, group.end(), folded or group[1] == "i:")
        folds_two = group[1] == "i:" and _FOLDS_TWO.search(pattern, group.end(), end)
        if pattern[end : end + 1] == ")" and not folds_two:
            if group[1] not in ("!", "="):
                return inner, end + 1
            if _ATOM.fullmatch(pattern, group.end(), end):
                return Ahead(atoms_of(inner)[0], group[1] == "="), end + 1
    raise _unsupported(pattern, position)


def _counts(repeat: re.Match[str]) -> tuple[int, int | None]:
    least, most = repeat.groups()
    if least is None:
        return _COUNTS[repeat[0]]
    return int(least), int(least) if most is None else int(most) if most else None


def _may_be_empty(node: Node) -> bool:
    match node:
        case Repeat():
            return node.least == 0 or _may_be_empty(node.node)
        case Choice():
            return any(all(map(_may_be_empty, option)) for option in node.options)
    return isinstance(node, Ahead)


def _unsupported(pattern: str, position: int) -> BackendError:
    return BackendError(f"its pattern has {pattern[position : position + 8]!r}, which the GPU cannot match")
