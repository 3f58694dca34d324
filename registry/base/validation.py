"""Checks on the names and short texts that people give."""

import re

from django.utils.text import slugify

from registry.base.errors import OperationError
from registry.models.lookups import UNSTORABLE
from rolecall import names

PROSE_LIMIT = 20_000
REASON_LIMIT = 1000

_SLUG = re.compile(r"[a-z0-9][a-z0-9_-]*")


def is_slug(text: str) -> bool:
    return bool(_SLUG.fullmatch(text))


def slug(text: str, what: str, limit: int) -> str:
    name = text.strip().lower()
    if not is_slug(name) or len(name) > limit:
        raise OperationError(
            f"{what} must start with a letter or digit, and hold at most {limit} "
            "letters, digits, hyphens and underscores."
        )
    return name


def template_name(text: str) -> str:
    if problem := names.problem_of(name := text.strip().lower()):
        raise OperationError(f"A template's name {problem}.")
    return name


def suggest_slug(text: str) -> str:
    return slugify(text.replace(".", "-"))[:90].strip("-_")


def line(text: str, what: str, limit: int) -> str:
    if len(text) > limit:
        raise OperationError(f"{what} is over the limit of {limit:,} characters.")
    if UNSTORABLE.search(text):
        raise OperationError(f"{what} holds a NUL or a lone surrogate, which cannot be stored.")
    return text.replace("\r\n", "\n").strip()


def prose(text: str, what: str) -> str:
    """Markdown that a person wrote. The first line keeps its indent, which makes it code."""
    line(text, what, PROSE_LIMIT)
    return text.replace("\r\n", "\n").lstrip("\n").rstrip()


def reason(text: str, request: str) -> str:
    if given := " ".join(line(text, "The reason", REASON_LIMIT).split()):
        return given
    raise OperationError(request)


def storable(text: str) -> str:
    """For text that must be kept whatever it holds, such as an error's."""
    return UNSTORABLE.sub("\N{REPLACEMENT CHARACTER}", text)
