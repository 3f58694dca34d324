"""Text in which a control token differs from its spelling.

A token's first character is swapped for a lone surrogate, which no decoded text holds. Offsets stay the same.
"""

import re
from collections.abc import Collection
from functools import cached_property, lru_cache

from rolecall.origin import Rendered
from rolecall.tokens.boundaries import pattern_of

STOP, CUT = "\udffe", "\udfff"
"""What follows a reply's last character, by how the reply ended."""
ENDS = STOP + CUT
TOKEN = re.compile("[\ud800-\udffd]")
SURROGATES = "\ud800-\udfff"

_TAG = r"<[^<>{}\n]{1,60}>|\[/?[A-Z][A-Z_ ]{2,40}\]"
_IS_TAG = re.compile(_TAG).fullmatch


class Marks:
    def __init__(self, tokens: Collection[str]) -> None:
        firsts = sorted({token[0] for token in tokens if token.strip()})
        self._marks = dict(zip(firsts, map(chr, range(0xD800, ord(STOP))), strict=False))
        self._firsts = {ord(mark): first for first, mark in self._marks.items()}
        self.tokens = frozenset(token for token in tokens if token.strip() and token[0] in self._marks)
        self.spelled = pattern_of(self.tokens)

    def of(self, token: str) -> str:
        return self._marks[token[0]] + token[1:] if token in self.tokens else token

    def marked(self, text: str) -> str:
        """With every token that it spells."""
        return self.spelled.sub(lambda found: self.of(found[0]), text)

    def written(self, rendered: Rendered) -> str:
        """With the tokens that the template wrote."""

        def mark(found: re.Match[str]) -> str:
            return found[0] if rendered.origin_between(*found.span()).kind == "input" else self.of(found[0])

        return self.spelled.sub(mark, rendered.text)

    def plain(self, text: str) -> str:
        return text if text.isascii() else text.translate(self._firsts)

    def token_at(self, text: str, at: int) -> str:
        """The spelling of the token whose mark is there."""
        found = self.spelled.match(self.plain(text[at : at + self._longest]))
        return found[0] if found else self.plain(text[at])

    def atoms(self, text: str) -> list[str]:
        """Plain text as its tags, tokens, slots, words and other characters."""
        return self._atom.findall(text)

    def is_marker(self, atom: str) -> bool:
        return atom in self.tokens or bool(_IS_TAG(atom))

    @cached_property
    def _longest(self) -> int:
        return max(map(len, self.tokens), default=1)

    @cached_property
    def _atom(self) -> re.Pattern[str]:
        return re.compile(rf"{_TAG}|{self.spelled.pattern}|\{{[a-z]+\}}|\w+|.", re.DOTALL)


@lru_cache(maxsize=16)
def marks_for(tokens: frozenset[str]) -> Marks:
    return Marks(tokens)
