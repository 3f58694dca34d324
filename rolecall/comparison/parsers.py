"""Changes to servers' parsers, and to what they depend on: a tool call's syntax, and who opens reasoning."""

import re
from collections.abc import Iterator, Sequence
from itertools import islice

from rolecall.checks.findings import quoted
from rolecall.checks.probing import Outcome, Prober
from rolecall.checks.replies import REASONING_TAG
from rolecall.comparison.hunks import WORD, field_of, inputs_of
from rolecall.comparison.pair import Pair
from rolecall.io.alignment import trimmed
from rolecall.probes import REPLY, in_parts
from rolecall.template import Template, parser_choice

_CALLS = ("tool call", "nested arguments", "unicode arguments", "parallel calls")
_QUESTIONS = ("single turn", "system prompt", "multi-turn", "tools", "tool result")
_CLOSING_TAG = re.compile(r"/|end|^<\w+\|>", re.IGNORECASE)
_WORDS_AROUND = 6
_OPEN, _CLOSED, _NONE = "leaves reasoning open", "closes reasoning", "does not open reasoning"
_PAST = {_OPEN: "left it open", _CLOSED: "closed it", _NONE: "did not open it"}


def parser_warnings(before: Prober, after: Prober, changed: Sequence[Pair]) -> list[str]:
    pairs = [pair for pair in changed if pair.both_work]
    return [
        *_of_names(before.template, after.template),
        *islice(_of_calls(before, after, pairs), 1),
        *dict(_of_reasoning(pairs[::-1])).values(),
    ]


def _of_names(before: Template, after: Template) -> Iterator[str]:
    """A parser that its server cannot use would first be noticed by the export, after the release."""
    for server in after.parsers:
        old = set(parser_choice.faults(before, server))
        yield from (each for each in parser_choice.faults(after, server) if each not in old)


def _of_calls(before: Prober, after: Prober, pairs: Sequence[Pair]) -> Iterator[str]:
    for pair in pairs:
        if pair.after.probe.base in _CALLS:
            old, new = _call_syntax(before, pair.before), _call_syntax(after, pair.after)
            if old != new:
                core = trimmed(old, new)
                removed, added = (
                    quoted(_around(words, run)) for words, run in zip((old, new), core, strict=True)
                )
                yield (
                    f"The tool-call syntax changes, from {removed} to {added}. "
                    "Check that your server's tool-call parser still reads it."
                )


def _call_syntax(prober: Prober, outcome: Outcome) -> list[str]:
    """The words that a turn of calls has and a plain reply in its place has not."""
    if not any(origin.path and field_of(origin) == "tool_calls" for origin in outcome.rendered.origins):
        return []
    history = outcome.probe.conversation.messages[:-1]
    reply = in_parts(REPLY) if outcome.probe.as_parts else REPLY
    plain = prober.run(outcome.probe.changed(messages=[*history, reply]))
    words = WORD.findall(outcome.text)
    own = trimmed(WORD.findall(plain.text), words).new
    return WORD.findall("".join(words[own.start : own.stop]).strip())


def _around(words: list[str], run: range) -> str:
    return "".join(words[max(run.start - _WORDS_AROUND, 0) : run.stop + _WORDS_AROUND])


def _of_reasoning(pairs: Sequence[Pair]) -> Iterator[tuple[tuple[str, str], str]]:
    """Each warning under the change of state that it describes."""
    for pair in pairs:
        probe = pair.after.probe
        if probe.base in _QUESTIONS and (old := _reasoning(pair.before)) != (new := _reasoning(pair.after)):
            setting = f"With `{probe.setting}`, the" if probe.setting else "The"
            warning = (
                f"{setting} prompt now {new}; before, it {_PAST[old]}. "
                "Check that your server's reasoning parser expects this."
            )
            yield (old, new), warning


def _reasoning(outcome: Outcome) -> str:
    """The state in which the text after the last message leaves the model."""
    end = max((run.stop for origin, run in inputs_of(outcome.rendered) if origin.role), default=0)
    tags = list(REASONING_TAG.finditer(outcome.text, end))
    if not tags:
        return _NONE
    is_final_channel = outcome.text.startswith("final", tags[-1].end())
    return _CLOSED if is_final_channel or _CLOSING_TAG.search(tags[-1][0]) else _OPEN
