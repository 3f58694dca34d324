"""The rules. Each is a module in rules/, whose docstring is its documentation."""

import pkgutil
import re
from collections.abc import Callable, Iterable, Mapping
from difflib import get_close_matches
from functools import cache
from importlib import import_module, resources
from textwrap import dedent
from typing import NamedTuple

from rolecall.checks.findings import Found
from rolecall.checks.trial import Trial
from rolecall.errors import FieldError

GROUPS = ("Stops", "Lost input", "Turns", "Tokens", "Data", "Engines", "Training")

_PACKAGE = "rolecall.checks.rules"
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
    found = [_read(module.name) for module in pkgutil.iter_modules(import_module(_PACKAGE).__path__)]
    return {each.name: each for each in sorted(found, key=lambda each: (GROUPS.index(each.group), each.name))}


def rule(name: str) -> Rule:
    if name not in rules():
        near = get_close_matches(name, rules(), 1)
        hint = f"Did you mean {near[0]}?" if near else "`rolecall rules` lists them."
        raise FieldError(f"There is no rule named {name!r:.60}. {hint}")
    return rules()[name]


def sound_source() -> str:
    """A ChatML source in which no rule finds fault, given a sound tokenizer."""
    return resources.files(__package__).joinpath("sound.jinja").read_text(encoding="utf-8")


def _read(module_name: str) -> Rule:
    module = import_module(f"{_PACKAGE}.{module_name}")
    parts = _DOCSTRING.fullmatch(module.__doc__ or "")
    if parts is None:
        raise ValueError(f"The docstring of {module.__name__} needs what, why, Bad: and Good:.")
    what, why = (" ".join(parts[name].split()) for name in ("what", "why"))
    bad, good = (dedent(parts[name]).strip() for name in ("bad", "good"))
    return Rule(module_name.replace("_", "-"), module.GROUP, what, why, bad, good, module.check)
