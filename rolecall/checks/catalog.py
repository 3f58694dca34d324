"""The rules. Each is a module in its group's folder of rules/, whose docstring is its documentation."""

import pkgutil
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from difflib import get_close_matches
from functools import cache
from importlib import import_module, resources
from textwrap import dedent
from typing import NamedTuple

from rolecall.checks import rules as folders
from rolecall.checks.findings import Found
from rolecall.checks.trial import Trial
from rolecall.errors import FieldError

GROUPS = ("Hidden", "Stops", "Lost input", "Turns", "Tokens", "Data", "Replies", "Engines", "Training")

_DOCSTRING = re.compile(
    r"(?P<what>.+?)\n\n(?P<why>.+?)\n\nBad:\n(?P<bad>.+?)\n\nGood:\n(?P<good>.+)", re.DOTALL
)


class Rule(NamedTuple):
    """`bad` and `good` are alternatives within `sound_source()`: Jinja, or settings as `name = JSON`."""

    name: str
    group: str
    what: str
    why: str
    bad: str
    good: str
    check: Callable[[Trial], Iterable[Found]]


@cache
def rules() -> Mapping[str, Rule]:
    return {each.name: each for group in GROUPS for each in _rules_of(group)}


def rule(name: str) -> Rule:
    if name not in rules():
        near = get_close_matches(name, rules(), 1)
        hint = f"Did you mean {near[0]}?" if near else "`rolecall rules` lists them."
        raise FieldError(f"There is no rule named {name!r:.60}. {hint}")
    return rules()[name]


def sound_source() -> str:
    """A ChatML source in which no rule finds fault, given a sound tokenizer."""
    return resources.files(__package__).joinpath("sound.jinja").read_text(encoding="utf-8")


def _rules_of(group: str) -> Iterator[Rule]:
    folder = import_module(f"{folders.__name__}.{group.lower().replace(' ', '_')}")
    for name in sorted(each.name for each in pkgutil.iter_modules(folder.__path__)):
        module = import_module(f"{folder.__name__}.{name}")
        parts = _DOCSTRING.fullmatch(module.__doc__ or "")
        if parts is None:
            raise ValueError(f"The docstring of {module.__name__} needs what, why, Bad: and Good:.")
        what, why = (" ".join(parts[part].split()) for part in ("what", "why"))
        bad, good = (dedent(parts[part]).strip() for part in ("bad", "good"))
        yield Rule(name.replace("_", "-"), group, what, why, bad, good, module.check)
