"""The names and IDs of calls that a template writes beside their results."""

import re
from collections.abc import Iterable, Iterator
from itertools import groupby, pairwise
from typing import NamedTuple

from rolecall.checks.passages import Passage
from rolecall.checks.probing import Outcome, Span
from rolecall.checks.trial import Trial

_EXCHANGE = ("tool call", "parallel call", "tool result", "parallel result")


class Mislabel(NamedTuple):
    """`what` is "name" or "ID". The `result` has the label `at`, in place of the `right` one."""

    what: str
    result: Passage
    at: Passage
    right: str


def mislabels(trial: Trial, outcome: Outcome) -> Iterator[Mislabel]:
    """Of a built-in probe, whose calls all have IDs. If a call or a result is dropped, that is the fault."""
    messages, placed = outcome.probe.conversation.messages, trial.placed(outcome)
    names = {call["id"]: call["function"]["name"] for m in messages for call in m.get("tool_calls") or ()}
    if len(names) < 2 or not all(each.spans for each in placed if each.piece.kind in _EXCHANGE):
        return
    spans = sorted((each.spans[0], each.piece.message or 0) for each in placed if each.spans)
    runs = [list(run) for _, run in groupby(spans, lambda each: messages[each[1]]["role"] == "tool")]
    for number, run in enumerate(runs):
        if number and messages[run[0][1]]["role"] == "tool":
            results = [(Passage(outcome, span), messages[index]["tool_call_id"]) for span, index in run]
            following = runs[number + 1][0] if runs[number + 1 :] else ((len(outcome.text), 0), len(messages))
            region, later = (runs[number - 1][-1][0][1], following[0][0]), f"messages[{following[1]}]"
            named = [(result, names[key]) for result, key in results]
            yield from _wrong("name", _labels(outcome, region, names.values(), later), named)
            yield from _wrong("ID", _labels(outcome, region, names, later), results)


def _labels(outcome: Outcome, region: Span, texts: Iterable[str], later: str) -> list[Passage]:
    """Without what belongs to a list of tools, or to the `later` message."""
    pattern = re.compile("|".join(map(re.escape, texts)))
    found = [Passage(outcome, match.span()) for match in pattern.finditer(outcome.text, *region)]
    lists_tools = len({at.text for at in found if (at.origin.path or "").startswith("tools")}) > 1
    others = (later, "tools") if lists_tools else later
    return [at for at in found if not (at.origin.path or "").startswith(others)]


def _wrong(what: str, labels: list[Passage], results: list[tuple[Passage, str]]) -> Iterator[Mislabel]:
    """A label may stand before its result or after it, and any number of times."""
    edges = [0, *(result.span[0] for result, _ in results), len(results[0][0].outcome.text)]
    between = [[at for at in labels if start <= at.span[0] < end] for start, end in pairwise(edges)]
    # A call's own ID may follow its arguments, so only the last label before the first result counts.
    before = [each[-1:] for each in between[:-1]]
    after = [each[:1] for each in between[1:]]
    readings = [side for side in (after, before) if all(side)]
    wrong = [
        [
            Mislabel(what, result, at, right)
            for (at,), (result, right) in zip(side, results, strict=True)
            if at.text != right
        ]
        for side in readings
    ]
    if wrong and all(wrong):
        yield wrong[0][0]
