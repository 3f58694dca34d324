"""The prompt teaches one syntax for tool calls, and the history has another.

The model is told to write a call one way, and then sees its own calls written another way. It may follow
either, and a server's parser reads only one of them. Examples with tags or JSON keys are compared, and
prose is not.

Bad:
    {{- '<|im_start|>system\\nCall within <tool_call></tool_call>. Tools: ' }}

Good:
    {{- '<|im_start|>system\\nTools: ' }}
"""

import re
from collections.abc import Iterator

from rolecall.checks.rules import Found, Outcome, Passage, Trial, quoted
from rolecall.replies import shapes
from rolecall.replies.model import Calls

_INPUT = "\0"
_TAG_PAIR = re.compile(r"<(?P<name>[\w:-]+)[^<>\0]*>[^\0]{0,400}?</(?P=name)>")
_OF_CALLS = re.compile("call|invo[kc]|use|arg|param", re.IGNORECASE)
_OF_RESULTS = re.compile("response|result|output|user", re.IGNORECASE)
_OBJECT = re.compile(
    r"""\{\s*["'](?P<name>\w*name|tool|function)["']\s*:[^{}\0]{1,80}?,"""
    r"""\s*["'](?P<arguments>arg\w*|param\w*|input)["']\s*:"""
)


def check(trial: Trial) -> Iterator[Found]:
    calls, outcome = trial.reply_format and trial.reply_format.calls, trial.outcome("tools")
    if not (calls and outcome and outcome.encoding):
        return
    for found in _untrue(calls, _own_text(outcome)):
        yield Found(
            "warning",
            "tool call",
            f"The prompt teaches {quoted(found[0])}, but a call is {quoted(shapes.of_calls(calls))}.",
            "Make the instruction and the history agree, in the syntax that the model was trained on.",
            Passage(outcome, found.span()),
        )


def _own_text(outcome: Outcome) -> str:
    """Input is blanked, so that a tag around the tools themselves is no example of a call."""
    rendered = outcome.rendered
    return "".join(
        _INPUT * (end - start) if origin.kind == "input" else rendered.text[start:end]
        for start, end, origin in zip([0, *rendered.ends], rendered.ends, rendered.origins, strict=False)
    )


def _untrue(calls: Calls, text: str) -> Iterator[re.Match[str]]:
    written = shapes.of_calls(calls) + (calls.pairs.pattern if calls.pairs else "")
    for start in re.finditer("<", text):
        found = _TAG_PAIR.match(text, start.start())
        name = found["name"] if found else ""
        is_absent = not re.search(rf"</?{re.escape(name)}[>=\s]", written)
        is_key = calls.pairs is not None and "<{key}>" in calls.pairs.pattern
        if found and _OF_CALLS.search(name) and not _OF_RESULTS.search(name) and is_absent and not is_key:
            yield found
    for found in _OBJECT.finditer(text):
        if not {found["name"], found["arguments"]} <= calls.keys.keys():
            yield found
