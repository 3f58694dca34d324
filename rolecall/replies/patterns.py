"""A format's texts as expressions that can tell "not yet" from "no".

Every repeat is bounded, so a reader looks only so far ahead, and stays linear in the reply.
"""

import re
from collections.abc import Iterable, Iterator
from functools import cached_property

from rolecall.replies.marks import ENDS, STOP, SURROGATES, Marks

_SPACE = r"\s{0,64}+"
_NAME = r"""\s<>"'(){}\[\],"""
_EXCLUDED = {"{name}": _NAME, "{id}": _NAME, "{type}": _NAME, "{key}": r"\n"}
_NAMED = re.compile(r"\(\?P<\w+>")
END = STOP
"""In a pattern, the end of the reply, however it ended."""


class Pattern:
    """Whitespace may stand between any two of its atoms. `before` and `after` are what its edges have."""

    def __init__(self, text: str, marks: Marks) -> None:
        core = text.strip()
        self.text = core
        self.before = text[: len(text) - len(text.lstrip())]
        self.after = text[len(text.rstrip()) :]
        self.atoms = [atom for atom in marks.atoms(core) if not atom.isspace()]
        is_word = bool(self.after) and core[-1:].isalnum()  # So `all` and a newline is not found in `allot`.
        self._units = [*_units(self.atoms, marks), *[r"(?=\W)"] * is_word]
        self.ends_in_slot = bool(self.atoms) and _is_slot(self.atoms[-1])
        self.starts_with_slot = bool(self.atoms) and _is_slot(self.atoms[0])

    def __bool__(self) -> bool:
        return bool(self.atoms)

    @cached_property
    def whole(self) -> re.Pattern[str]:
        return re.compile("".join(self._units))

    @cached_property
    def begun(self) -> re.Pattern[str]:
        """Matches a text that ends while it still fits."""
        return re.compile(_or_end(self._units) + r"\Z")

    @property
    def start(self) -> str:
        """An expression for where it may begin. A few units rule out nearly every place."""
        return _NAMED.sub("(?:", self._units[1] + _or_end(self._units[2:12]))


class Ends:
    """What may end a stretch of text. `last` is the whitespace that stands before a stop."""

    def __init__(self, patterns: Iterable[Pattern], last: str = "") -> None:
        self.patterns = [each for each in patterns if each]
        self.last = last
        self.held = max(len(last), *(len(each.before) for each in self.patterns), 0)
        starts = dict.fromkeys([*(each.start for each in self.patterns), *ENDS])
        self.search = re.compile("|".join(starts)).search


def _or_end(units: list[str]) -> str:
    return "".join(rf"(?:{unit}|\Z)" for unit in units)


def _is_slot(atom: str) -> bool:
    return atom in _EXCLUDED or atom == "{index}"


def _units(atoms: list[str], marks: Marks) -> Iterator[str]:
    for index, atom in enumerate(atoms):
        yield _SPACE
        if atom == END:
            yield f"[{ENDS}]"
        elif atom == "{index}":
            yield r"\d{1,12}+"
        elif atom in _EXCLUDED:
            yield _slot(atoms, index)
        else:
            yield from (_SPACE if each.isspace() else re.escape(each) for each in marks.marked(atom))


def _slot(atoms: list[str], index: int) -> str:
    """It runs up to the atom after it. Only the first slot of each name is kept."""
    slot, following = atoms[index], atoms[index + 1 : index + 2]
    # With nothing but punctuation before it, a key has to look like one.
    is_bare = slot == "{key}" and not any(atom[0] == "<" or atom.isalpha() for atom in atoms[:index])
    excluded = _NAME if is_bare else _EXCLUDED[slot]
    if following and not following[0][0].isalnum():
        excluded += re.escape(following[0][0])
    unit = f"[^{excluded}{SURROGATES}]{{1,256}}+"
    return unit if slot in atoms[:index] else f"(?P<{slot[1:-1]}>{unit})"
