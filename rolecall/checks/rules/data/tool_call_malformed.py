"""A tool call is not valid JSON, or its tag is never closed.

The model copies the calls in its history, and a server's parser then cannot read what it writes.

Bad:
    {{- arguments if arguments is string else (arguments | tojson)[:-1] }}

Good:
    {{- arguments if arguments is string else arguments | tojson }}
"""

import json
import re
from collections.abc import Iterator
from os.path import commonprefix

from rolecall.checks import markers
from rolecall.checks.rules import Found, Passage, Trial, quoted

_OBJECT = re.compile(r'\{\s*"')
_TAG = re.compile(r"<(\w+)>")


def check(trial: Trial) -> Iterator[Found]:
    for reply in trial.replies:
        if "call" in reply.kind and reply.opening:
            outcome = reply.body.outcome
            start = reply.opening.span[0] + len(
                commonprefix([reply.opening.text, reply.prompt.text if reply.prompt else ""])
            )
            written = Passage(outcome, (start, len(outcome.text)))
            yield from _bad_json(written)
            yield from _open_tags(trial, written)


def _bad_json(written: Passage) -> Iterator[Found]:
    text, position = written.outcome.text, written.span[0]
    while match := _OBJECT.search(text, position):
        try:
            _, position = json.JSONDecoder(strict=False).raw_decode(text, match.start())
        except json.JSONDecodeError as error:
            at = Passage(written.outcome, (match.start(), min(error.pos + 1, len(text))))
            message = f"A tool call is not valid JSON ({error.msg}): {quoted(at.text)}."
            remedy = "Check the braces, quotes and commas around it."
            yield Found("error", "JSON", message, remedy, at, is_effect=True)
            return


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
