"""Which of the three verdicts two templates get."""

import dataclasses

from rolecall.comparison.model import Verdict
from rolecall.comparison.sameness import is_same_program
from rolecall.errors import LimitError
from rolecall.render import isolation
from rolecall.template import Template


def verdict_of(is_proved: bool, has_difference: bool) -> Verdict:
    """A difference that was seen outweighs a proof: one program may print something random."""
    if has_difference:
        return "differs"
    return "same" if is_proved else "no-difference-found"


def same_sources(a: Template, b: Template) -> set[str]:
    """The names under which both have the same program."""
    shared = a.sources.keys() & b.sources.keys()
    return {name for name in shared if _is_same_source(a.sources[name], b.sources[name])}


def is_same(a: Template, b: Template, proved: set[str]) -> bool:
    """Whether every source is among those `proved`, and all else that decides IDs and stops is equal."""
    return proved == {*a.sources, *b.sources} and dataclasses.replace(a, sources=b.sources) == b


def _is_same_source(a: str, b: str) -> bool:
    try:
        return a == b or isolation.run(is_same_program, a, b)
    except LimitError:
        return False
