"""Pairs and labelled rows as examples for DPO and KTO: a prompt's IDs, and those of each answer.

Each answer is encoded as the last reply of a row of its own, and its prompt as a server's request.
"""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from rolecall.conversation import REASONING_FIELDS
from rolecall.runs.datasets import output
from rolecall.runs.datasets.changes import Changed
from rolecall.runs.datasets.differences import prompt_of
from rolecall.runs.datasets.encoding import BatchEncoder, Pulse
from rolecall.runs.datasets.made import Made
from rolecall.runs.datasets.report import WAYS
from rolecall.runs.datasets.settings import Settings
from rolecall.runs.methods import Method
from rolecall.runs.rows import Judged, Row
from rolecall.runs.training import Flag, Flagged
from rolecall.runs.training.answers import answer_of
from rolecall.template import Template
from rolecall.tokens.backends import Backend

_IDENTICAL = "Its two answers are identical once rendered."


class _Side(NamedTuple):
    prompt: list[int]
    answer: list[int]


class PreferenceEncoder:
    def __init__(
        self, template: Template, settings: Settings, backend: Backend, against: Template | None
    ) -> None:
        self._template, self._settings = template, settings
        last = settings.model_copy(update={"replies": "last", "limit": None})
        self.batches = BatchEncoder(template, last, backend, against)

    def make(self, rows: Sequence[Judged], method: Method, pulse: Pulse) -> Made:
        made, seconds = Made(), [each.rejected for each in rows if each.rejected]
        prompts = self._prompts([each.row for each in rows], made, pulse)
        parting = [each.rejected for each in rows if each.rejected and _parting(each)]
        chosen = self._sides([each.row for each in rows], prompts, made, pulse)
        count = len(made.flagged)
        rejected = self._sides(seconds, prompts | self._prompts(parting, made, pulse), made, pulse)
        # The notes from reading a rejected answer name it already.
        noted = {(row.number, *note) for row in seconds for note in row.notes}
        made.flagged[count:] = [
            each if each in noted else each._replace(detail=f"With the rejected answer: {each.detail}")
            for each in made.flagged[count:]
        ]
        failed = {each.row for each in made.flagged if each.flag in ("unreadable", "failed")}
        examples: list[tuple[Any, ...]] = []
        for each in rows:
            if (number := each.row.number) not in failed:
                sides = [chosen[number], *([rejected[number]] if each.rejected else [])]
                examples += self._examples(each, sides, method, made)
        made.flagged = list({(each.row, each.flag): each for each in reversed(made.flagged)}.values())
        made.changed = _once_each(made.changed)
        left_out = self._settings.left_out
        dropped = {each.row for each in made.flagged if each.flag in left_out}
        if self._settings.output:
            made.batches.append(output.records_of([e for e in examples if e[-1] not in dropped], method))
        return made

    def _prompts(self, rows: Sequence[Row], made: Made, pulse: Pulse) -> dict[int, list[int]]:
        prompts: dict[int, list[int]] = {}
        for _, _, examples in self.batches.encoded(list(filter(None, map(prompt_of, rows))), pulse):
            made.flagged += [each for each in examples.flagged if each.flag == "failed"]
            prompts |= {number: ids.tolist() for number, ids, _ in examples.each()}
        return prompts

    def _sides(
        self, rows: Sequence[Row], prompts: dict[int, list[int]], made: Made, pulse: Pulse
    ) -> dict[int, _Side]:
        sides, reasoning = {}, {row.number: _reasoning(row.body) for row in rows if row.body}
        for examples, changed in self.batches.checked(rows, pulse):
            # The prompt here is the server's, whatever stands before the answer in its own row.
            made.flagged += [each for each in examples.flagged if each.flag != "serving"]
            made.changed += changed
            for number, ids, mask in examples.each():
                if number in prompts:
                    answer = answer_of(self._template, prompts[number], ids.tolist(), mask, reasoning[number])
                    sides[number] = _Side(answer.prompt, answer.ids)
                    made.flagged += [Flagged(number, "serving", answer.differs)] if answer.differs else []
        return sides

    def _examples(self, row: Judged, sides: list[_Side], method: Method, made: Made) -> list[tuple[Any, ...]]:
        """In the order of the method's columns. For KTO, a pair is a good answer and a bad one."""
        number, limit = row.row.number, self._settings.limit
        if fault := _fault(row, sides, method):
            made.flagged.append(Flagged(number, *fault))
            return []
        lengths = [len(side.prompt) + len(side.answer) for side in sides]
        if limit and max(lengths) > limit:
            detail = f"Its prompt and an answer have {max(lengths):,} tokens, and the limit is {limit:,}."
            made.flagged.append(Flagged(number, "too-long", detail))
        made.trained_tokens += sum(len(side.answer) for side in sides)
        if method == "dpo":
            made.lengths.append(max(lengths))
            made.tokens += lengths[0] + len(sides[1].answer)
            return [(*sides[0], sides[1].answer, number)]
        made.lengths += lengths
        made.tokens += sum(lengths)
        return [
            (*side, label, number) for side, label in zip(sides, (row.kind != "bad", False), strict=False)
        ]


def _fault(row: Judged, sides: list[_Side], method: Method) -> tuple[Flag, str] | None:
    if len(sides) == 2 and sides[0] == sides[1]:
        return "identical", _IDENTICAL
    if method == "dpo" and sides[0].prompt != sides[1].prompt:
        if message := _parting(row):
            return "prompts-differ", f"Its two sides part at message {message}, before their last replies."
        return "prompts-differ", "The template starts its two answers differently, as when only one reasons."
    return None


def _reasoning(body: dict[str, Any]) -> str:
    return str(next(filter(None, map(body["messages"][-1].get, REASONING_FIELDS)), "")).strip()


def _parting(pair: Judged) -> int:
    """The number of the first message in which the two prompts differ, or 0."""
    one, other = ((row.body or {})["messages"][:-1] for row in (pair.row, pair.rejected) if row)
    unlike = (at for at, (a, b) in enumerate(zip(one, other, strict=False), 1) if _said(a) != _said(b))
    return next(unlike, 0 if len(one) == len(other) else min(len(one), len(other)) + 1)


def _said(message: dict[str, Any]) -> str:
    """As text, since a template keeps the order of arguments and writes 1 and 1.0 apart."""
    return repr(sorted((key, repr(value)) for key, value in message.items() if key != "weight"))


def _once_each(changed: Iterable[Changed]) -> list[Changed]:
    """A pair changes in the first way that fits either answer."""
    by_row: dict[int, Changed] = {}
    for each in sorted(changed, key=lambda each: list(WAYS).index(each.way)):
        first = by_row.setdefault(each.differences[0].row.number, Changed(each.way, []))
        first.differences.extend(each.differences)
    return [by_row[number] for number in sorted(by_row)]
