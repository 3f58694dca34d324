"""Which parts of a probe's JSON schema a prompt lacks."""

import json
from collections.abc import Container, Iterator
from typing import Any, NamedTuple

from rolecall.checks.agent_probes import KEYWORDS
from rolecall.checks.contrasts import ABSENT, Steps, is_same_with
from rolecall.checks.probing import Outcome
from rolecall.checks.trial import Trial
from rolecall.placement import Piece, Written, place, written_in

_PARAMETERS = ("tools", 0, "function", "parameters")
_COMPOUNDS = {"$ref": "$ref", "$defs": "$ref", "anyOf": "anyOf", "oneOf": "oneOf", "allOf": "allOf"}
_LIMITS = ("minimum", "maxLength")


class Part(NamedTuple):
    """A `value` of a `keyword`, or a parameter's name. `subject` is the kind of part that it is."""

    subject: str
    keyword: str
    steps: Steps
    value: Any


def losses(trial: Trial, outcome: Outcome, known: Container[str]) -> Iterator[Part]:
    """The lost parts, without those within a lost part, or of a kind that is `known` to be lost."""
    schema = (outcome.probe.conversation.tools or ())[0]["function"]["parameters"]
    if outcome.error or json.dumps(schema) in outcome.text:
        return
    parts, written = list(_parts(schema, (), "")), written_in(outcome.rendered)
    # These are in a prompt for other reasons too.
    common = {*KEYWORDS, *(part.value for part in parts if part.keyword == "required")}
    gone: list[Steps] = []
    types = set()
    for part in parts:
        # Each type costs a render, and a template writes those of one kind of part in one place.
        is_a_repeat = part.keyword == "type" and (part.subject, part.value) in types
        if is_a_repeat or part.keyword in known or any(part.steps[: len(each)] == each for each in gone):
            continue
        if part.keyword == "type":
            types.add((part.subject, part.value))
        others = _others(part, common)
        if not _is_placed(part, written) or any(
            is_same_with(trial, outcome, (*_PARAMETERS, *part.steps), other) for other in others
        ):
            gone.append(part.steps)
            if part.subject not in known:
                yield part


def _is_text(part: Part) -> bool:
    """A template may spell the others in its own way, as with `?` for a parameter that is not required."""
    return (
        isinstance(part.value, str) and bool(part.value) and part.keyword not in ("type", "$ref", "required")
    )


def _is_placed(part: Part, written: Written) -> bool:
    """By its first and last words, since a template may set the lines of a description apart."""
    words = part.value.split() if _is_text(part) else []
    ends = {" ".join(words[:2]), " ".join(words[-2:])} - {""}
    return all(place(Piece("schema field", "tools[0]", end, form="value"), written).spans for end in ends)


def _others(part: Part, common: Container[str]) -> list[Any]:
    """A prompt that has the part differs from those with each of these in its place."""
    if _is_text(part):
        return [ABSENT] if part.keyword == "properties" and part.value in common else []
    if part.keyword == "type":
        return ["boolean" if part.value == "string" else "string"]
    if isinstance(part.value, str):
        return [ABSENT]
    if part.value:
        return [not part.value if isinstance(part.value, bool) else part.value + 1]
    return [ABSENT, ""]


def _parts(schema: dict[str, Any], at: Steps, compound: str) -> Iterator[Part]:
    """Each before those that lie within it. Within a `compound` such as `anyOf`, that is every subject."""
    for keyword, value in schema.items():
        steps, within = (*at, keyword), compound or _COMPOUNDS.get(keyword, "")
        if keyword in ("properties", "$defs"):
            for name, field in value.items():
                kind = "parameter named like a keyword" if name in KEYWORDS else "parameter"
                if keyword == "properties":
                    yield Part(within or ("nested parameter" if at else kind), keyword, (*steps, name), name)
                yield from _parts(field, (*steps, name), within)
        elif keyword == "items":
            yield from _parts(value, steps, within)
        elif keyword.endswith("Of"):
            yield from (part for n, each in enumerate(value) for part in _parts(each, (*steps, n), within))
        elif keyword != "title" and value not in (None, "object"):
            yield from _leaves(Part(within or _subject(keyword, value, len(at) > 2), keyword, steps, value))


def _subject(keyword: str, value: object, is_nested: bool) -> str:
    if keyword in _LIMITS:
        return "limit"
    return "empty default" if keyword == "default" and not value else "nested " * is_nested + keyword


def _leaves(part: Part) -> Iterator[Part]:
    if isinstance(part.value, dict | list):
        for step, inner in part.value.items() if isinstance(part.value, dict) else enumerate(part.value):
            yield from _leaves(part._replace(steps=(*part.steps, step), value=inner))
    elif part.value != "null":
        yield part
