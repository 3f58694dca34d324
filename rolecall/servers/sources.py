"""Whether the Jinja that a server shows is a template's."""

import contextlib
import re
from collections.abc import Iterator, Mapping
from dataclasses import replace
from difflib import SequenceMatcher
from itertools import product, zip_longest

from rolecall.comparison import Comparison, diff
from rolecall.comparison.verdicts import is_same, same_sources
from rolecall.errors import ExportError
from rolecall.formats import hf_export, portable, serving, vllm
from rolecall.formats.gguf.plan import Plan
from rolecall.formats.gguf.sources import with_added_tokens
from rolecall.formats.proof import shown
from rolecall.io.prefixes import shared_length
from rolecall.template import Template

Sources = Mapping[str, str]
_CHOSEN = ("default", "tool_use")
# llama-server switches off two checks that makers' templates have, and shows the source without them.
_SWITCHED_OFF = re.compile(
    r"""\{%- if ("<\|channel\|>analysis<\|message\|>" in message\.content or "[^"]+" in message\.content"""
    r"""|\(message\['content'\] is none or [^%]+ or message\['tool_calls'\]\|length == 0\)) %}"""
)


def are_the_templates(told: Sources, template: Template) -> bool:
    """Its own sources, an export of them, or those of its GGUF, or else provably the same program."""
    if any(_are_equal(told, form) for form in forms(template)):
        return True
    if any(_are_equal(read, template.sources) for read in _as_read_from_gguf(told, template)):
        return True
    ours, theirs = _sides(told, template)
    return is_same(ours, theirs, same_sources(ours, theirs))


def compared(told: Sources, template: Template) -> Comparison:
    """The diff from the template to the server's sources, both rendered here."""
    return diff(*_sides(told, template))


def _sides(told: Sources, template: Template) -> tuple[Template, Template]:
    """The form that is most like the server's sources, and those. A server has no default variables."""
    theirs = _chosen(told)
    words = " ".join(theirs.values()).split()

    def likeness(form: Sources) -> tuple[bool, float]:
        matcher = SequenceMatcher(a=words, b=" ".join(form.values()).split())
        return form.keys() == theirs.keys(), matcher.quick_ratio()

    ours = max(map(_chosen, forms(template)), key=likeness)
    return replace(template, sources=ours, variables={}), replace(template, sources=theirs, variables={})


def _chosen(sources: Sources) -> Sources:
    """Jinja drops one final newline, and `_plain` has taken it."""
    return {name: _plain(sources[name]) + "\n" for name in _CHOSEN if name in sources}


def forms(template: Template) -> Iterator[Sources]:
    """The sources as they stand, and as each export for a Jinja server writes them."""
    yield template.sources
    tokens = hf_export.special_tokens(template)
    yield {name: portable.with_defaults(text, template, tokens) for name, text in template.sources.items()}
    with contextlib.suppress(ExportError):
        yield {"default": serving.source(template)}
        yield {"default": vllm.source(template)}
        plan = Plan(template)
        yield {"default": plan.written(plan.source)}
        yield {name: plan.written(text) for name, text in template.sources.items()}


def first_difference(told: Sources, template: Template) -> str:
    """In words, against the form that agrees with the server's for the longest."""
    found = (
        _first_difference(told.get(name, ""), form.get(name, ""))
        for form in forms(template)
        for name in _CHOSEN
        if name in told and name in form
    )
    if not (line := max(filter(None, found), default=None)):
        return "One of them has a source for requests with tools, and the other has none."
    number, theirs, ours = line
    return f"Its line {number} has {shown(theirs)} where this version has {shown(ours)}."


def _first_difference(theirs: str, ours: str) -> tuple[int, str, str] | None:
    lines = zip_longest(_plain(theirs).split("\n"), _plain(ours).split("\n"))
    for number, (their_line, our_line) in enumerate(lines, 1):
        if their_line != our_line:
            their_line, our_line = their_line or "", our_line or ""
            start = max(shared_length(their_line, our_line) - 20, 0)
            return number, their_line[start:].strip(), our_line[start:].strip()
    return None


def _as_read_from_gguf(told: Sources, template: Template) -> Iterator[Sources]:
    """Reading a GGUF puts Jinja around its sources, for the BOS and EOS that its keys add."""
    if all(
        portable.body(text) in portable.body(template.sources.get(name, "")) for name, text in told.items()
    ):
        for added in product({False, "bos_token" in template.special_tokens}, (False, True)):
            yield {name: with_added_tokens(template, text, *added) for name, text in told.items()}


def _are_equal(told: Sources, ours: Sources) -> bool:
    """Servers never choose other sources than these two. Some show one without its last newline."""
    names = {name for name in _CHOSEN if name in told}
    return names == ours.keys() & _CHOSEN and all(
        _plain(ours[name]) in (_plain(told[name]), _plain(told[name] + "\n")) for name in names
    )


def _plain(source: str) -> str:
    return _SWITCHED_OFF.sub("{%- if false %}", portable.body(source))
