"""Which of the three verdicts two templates get."""

import dataclasses

from rolecall.comparison.model import Verdict
from rolecall.template import Template


def verdict_of(is_proved: bool, has_difference: bool) -> Verdict:
    """A difference that was seen outweighs a proof: one program may print something random."""
    if has_difference:
        return "differs"
    return "same" if is_proved else "no-difference-found"


def is_same(a: Template, b: Template) -> bool:
    """Whether it is proved that every conversation gets the same IDs and stops from both."""
    return dataclasses.replace(a, sources=b.sources) == b and a.sources == b.sources
