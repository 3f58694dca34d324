"""A tool call is not valid JSON, or its tag is never closed.

The model copies the calls in its history, and a server's parser then cannot read what it writes. JSON
that is put together by hand may break only on some tools or arguments, which is a warning.

Bad:
    {{- arguments if arguments is string else (arguments | tojson)[:-1] }}

Good:
    {{- arguments if arguments is string else arguments | tojson }}
"""

import json
import re
from collections.abc import Iterator
from itertools import islice

from rolecall.checks import markers
from rolecall.checks.agent_probes import AGENT_PROBES
from rolecall.checks.placed import subject_of
from rolecall.checks.rules import Found, Outcome, Passage, Trial, quoted
from rolecall.io.prefixes import shared_start

_OBJECT = re.compile(r'\{\s*"')
_REMEDY = "Check the braces, quotes and commas around it."
_TAG = re.compile(r"<(\w+)>")


def check(trial: Trial) -> Iterator[Found]:
    for reply in trial.replies:
        if "call" in reply.kind and reply.opening:
            outcome = reply.body.outcome
            start = reply.opening.span[0] + len(
                shared_start(reply.opening.text, reply.prompt.text if reply.prompt else "")
            )
            written = Passage(outcome, (start, len(outcome.text)))
            yield from _bad_json(written)
            yield from _open_tags(trial, written)
    yield from _of_agents(trial)


def _bad_json(written: Passage) -> Iterator[Found]:
    for at, reason in islice(_broken_objects(written), 1):
        message = f"A tool call is not valid JSON ({reason}): {quoted(at.text)}."
        yield Found("error", "JSON", message, _REMEDY, at, is_effect=True)


def _of_agents(trial: Trial) -> Iterator[Found]:
    """Unless plain tools and calls are no JSON either."""
    if not any(_broken_input(trial.outcome("tool call"))):
        for name in AGENT_PROBES:
            for at, reason in _broken_input(trial.outcome(name)):
                subject = subject_of(at.origin)
                message = f"The {subject} of “{name}” are not valid JSON ({reason}): {quoted(at.text)}."
                yield Found("warning", subject, message, _REMEDY, at, is_effect=True)


def _broken_input(outcome: Outcome | None) -> Iterator[tuple[Passage, str]]:
    """Instructions may show a call with placeholders, and these have no input in them."""
    broken = _broken_objects(Passage(outcome, (0, len(outcome.text)))) if outcome else ()
    return ((at, reason) for at, reason in broken if at.origin.kind == "input")


def _broken_objects(written: Passage) -> Iterator[tuple[Passage, str]]:
    text, position = written.outcome.text, written.span[0]
    while match := _OBJECT.search(text, position):
        try:
            _, position = json.JSONDecoder(strict=False).raw_decode(text, match.start())
        except json.JSONDecodeError as error:
            position = min(error.pos + 1, len(text))
            yield Passage(written.outcome, (match.start(), position)), error.msg


def _open_tags(trial: Trial, written: Passage) -> Iterator[Found]:
    for match in _TAG.finditer(written.outcome.text, written.span[0]):
        closing = f"</{match[1]}>"
        is_paired = (
            closing in trial.markers or closing in trial.template.sources[written.outcome.source or ""]
        )
        if is_paired and written.text.count(closing) < written.text.count(match[0]):
            yield Found(
                "error",
                match[0],
                f"A tool call opens {quoted(match[0])} and never closes it.",
                f"Write {quoted(closing)} after the call.",
                Passage(written.outcome, match.span()),
                cause=markers.cause_in(trial, written),
                is_effect=True,
            )
