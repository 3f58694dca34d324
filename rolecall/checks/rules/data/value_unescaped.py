"""An argument or a tool's description is put between quotes without being escaped.

A quote in the value then ends it early, and what follows reads as more of the call. A format that closes a
value with a tag in plain text has no way to escape that tag, which is only for information.

Bad:
    {%- for name, value in arguments.items() if arguments is mapping %}
    {{- name }}={{ '"' + value + '"' if value is string else value | tojson }} {% endfor %}

Good:
    {{- arguments if arguments is string else arguments | tojson }}
"""

import re
from collections.abc import Iterator

from rolecall.checks.agent_probes import ADVICE
from rolecall.checks.contrasts import instead
from rolecall.checks.rules import Found, Outcome, Passage, Trial, quoted
from rolecall.placement import Piece, Placed, place, written_in

_ESCAPE = re.compile(r"\\.", re.DOTALL)
_JSON_KEY = re.compile(r'": ?"\Z')
_CLOSING_TAG = re.compile(r"\s*(</[^<>\s]+>|\]\]>)")


def check(trial: Trial) -> Iterator[Found]:
    for outcome, placed in _values(trial):
        at, what = _with_edges(outcome, placed), "argument" if placed.piece.message else "description"
        if character := _unescaped(placed.piece.given, at):
            message = (
                f"The {what} {quoted(at.widened(1, 1).text)} is quoted, but its {character} is not escaped."
            )
            remedy = "Write it with `| tojson`, which adds the quotes too."
            yield Found("warning", f"{character} in {what}s", message, remedy, at, cause=("unescaped", what))
        elif placed.piece.inner == ".label":
            yield from _closed_early(trial, at)


def _values(trial: Trial) -> Iterator[tuple[Outcome, Placed]]:
    if calling := trial.outcome("arguments with quotes and markup"):
        yield from (
            (calling, each) for each in trial.placed(calling) if each.piece.kind == "argument" and each.spans
        )
    if offering := trial.outcome("long descriptions"):
        of_parameter = place(Piece("tool", "tools[0]", ADVICE, form="value"), written_in(offering.rendered))
        placed = (*trial.placed(offering), of_parameter)
        yield from ((offering, each) for each in placed if each.piece.kind == "tool" and each.spans)


def _with_edges(outcome: Outcome, placed: Placed) -> Passage:
    at = Passage(outcome, placed.spans[0])
    before, _, after = placed.piece.given.partition(placed.piece.text)
    whole = at.widened(len(before), len(after))
    return whole if whole.text == before + at.text + after else at


def _unescaped(given: str, at: Passage) -> str | None:
    text, (start, end) = at.outcome.text, at.span
    quote = text[start - 1 : start]
    if quote not in ("'", '"') or not text.startswith(quote, end) or text.startswith(quote * 3, end):
        return None
    if quote in _ESCAPE.sub("", at.text):
        return "quote"
    # Where quotes are escaped in another way, as in XML, a backslash is an ordinary character.
    if "\\" in given and at.text == given and "\\" + quote in text:
        return "backslash"
    return "newline" if "\n" in at.text and _JSON_KEY.search(text, max(start - 4, 0), start) else None


def _closed_early(trial: Trial, at: Passage) -> Iterator[Found]:
    """A tag that is a control token is safe, since input cannot write one."""
    closing = _CLOSING_TAG.match(at.outcome.text, at.span[1])
    if closing and closing[1] not in trial.markers:
        steps, value = ("messages", 1, "tool_calls", 0, "function", "arguments", "label"), f"a{closing[1]}b"
        outcome = instead(trial, at.outcome, steps, value)
        if (start := outcome.text.find(value)) >= 0:
            message = f"An argument that holds {quoted(closing[1])} seems to end there."
            remedy = "Keep that text out of arguments, or escape it if the model was trained so."
            yield Found("info", closing[1], message, remedy, Passage(outcome, (start, start + len(value))))
