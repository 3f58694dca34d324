"""The proof behind the verdict Same: two sources are one program, written in two ways."""

import jinja2

from rolecall.comparison.sameness.forms import NormalForm
from rolecall.comparison.sameness.scopes import UnprovableError
from rolecall.conversation import REASONING_FIELDS
from rolecall.errors import RolecallError
from rolecall.masks.chat import has_tags
from rolecall.render import engine
from rolecall.render.syntax import tree_of
from rolecall.requests import llama_cpp, vllm

_NO_PROOF = (UnprovableError, RolecallError, jinja2.TemplateSyntaxError, RecursionError, ValueError)


def is_same_program(a: str, b: str) -> bool:
    """True only if both write the same text, or both fail, whatever JSON values they are given.

    False says nothing: most programs that act alike cannot be proved to.
    """
    try:
        if a != b and not _are_equal(a, b):
            return False
        # Layout can decide whether a source compiles: `elif` nests less deeply than `else` and `if`.
        engine.check_syntax(a)
        engine.check_syntax(b)
    except _NO_PROOF:
        return False
    return True


def _are_equal(a: str, b: str) -> bool:
    first, second = NormalForm(tree_of(a)), NormalForm(tree_of(b))
    fields = ["content", *REASONING_FIELDS, *first.fields]
    return first.form == second.form and _read_from_text(a, fields) == _read_from_text(b, fields)


def _read_from_text(source: str, fields: list[str]) -> list[object]:
    """What is decided by searching the source, where even a comment counts."""
    rewritings = [*vllm.rewritings(source, takes_parts=False), *llama_cpp.rewritings(source)]
    can_be_continued = [field in source for field in fields]
    return [can_be_continued, has_tags(source), [each.says for each in rewritings]]
