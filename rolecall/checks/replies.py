"""How a template opens and ends a reply, read from the prompts before it, with it, and after it."""

import dataclasses
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from rolecall.checks.passages import Passage
from rolecall.checks.probing import Outcome, Span
from rolecall.conversation import functions_called
from rolecall.io.prefixes import shared_length
from rolecall.probes import FOLLOW_UP, RESULTS, in_parts

if TYPE_CHECKING:
    from rolecall.checks.trial import Trial

# The probes that end with a reply, and that reply's kind.
_KINDS = {
    "ends with a reply": "reply",
    "finished chat": "reply",
    "reply after a result": "reply",
    "reasoning": "reply with reasoning",
    "tool call": "tool call",
    "parallel calls": "turn of parallel calls",
}
_NEXT_QUESTION = "And in other sizes?"

REASONING_TAG = re.compile(
    r"[<\[][^<>\[\]\s]*(?:think|thought|reason|channel)[^<>\[\]\s]*[>\]]", re.IGNORECASE
)


@dataclass(frozen=True)
class Reply:
    """The passages around one reply. One is None if the template did not give it."""

    kind: str
    previous_role: str
    body: Passage  # the reply's own input, from first to last
    opening: Passage | None  # what comes before the reply, once it is written
    ending: Passage  # what follows the reply while it is last
    gap: Passage | None  # what follows it once there is a next message
    prompt: Passage | None  # what asks for the reply
    unprompted: Passage | None  # the same without add_generation_prompt, for a plain reply

    @property
    def context(self) -> str:
        return "after a tool result" if self.previous_role == "tool" else "assistant"

    @property
    def disagreement(self) -> tuple[str, str]:
        """How the prompt and the opening differ, up to any reasoning. For one fault, all probes agree."""
        texts = [each.text if each else "" for each in (self.prompt, self.opening)]
        heads = [split_at_reasoning(text)[0] for text in texts]
        asked, written = heads if heads[0] != heads[1] else texts
        shared = shared_length(asked, written)
        return asked[shared:], written[shared:]

    @property
    def setting(self) -> str:
        return self.body.outcome.probe.setting


def split_at_reasoning(text: str) -> tuple[str, str]:
    """What comes before the first reasoning tag, and the rest."""
    tag = REASONING_TAG.search(text)
    return (text[: tag.start()], text[tag.start() :]) if tag else (text, "")


def replies_of(trial: Trial) -> Iterator[Reply]:
    plain = {each.probe.base: each.text for each in trial.outcomes if not each.probe.setting}
    # A setting that changed none of its probes is the default.
    effective = {"", *(each.probe.setting for each in trial.outcomes if each.text != plain[each.probe.base])}
    for finished in trial.outcomes:
        kind = _KINDS.get(finished.probe.base)
        if kind and finished.probe.setting in effective and not trial.lacks_for(finished):
            last = len(finished.probe.conversation.messages) - 1
            if body := _input_of(trial, finished, last):
                yield _reply(trial, finished, kind, Passage(finished, body))


def _reply(trial: Trial, finished: Outcome, kind: str, body: Passage) -> Reply:
    messages = finished.probe.conversation.messages
    last = len(messages) - 1

    def run(these: Sequence[Any], prompted: bool, name: str) -> Outcome:
        probe = finished.probe.changed(messages=these, add_generation_prompt=prompted)
        known = next(
            (each.probe for each in trial.outcomes if each.probe.conversation == probe.conversation), None
        )
        return trial.prober.run(known or dataclasses.replace(probe, name=f"{probe.name}, {name}"))

    return Reply(
        kind=kind,
        previous_role=messages[-2]["role"],
        body=body,
        opening=_after(trial, finished, last - 1),
        ending=Passage(finished, (body.span[1], len(finished.text))),
        gap=_after(trial, run([*messages, *_next_messages(messages)], True, "with the next turn"), last),
        prompt=_after(trial, run(messages[:-1], True, "before the reply"), last - 1),
        unprompted=_after(trial, run(messages[:-1], False, "before the reply and unprompted"), last - 1)
        if kind == "reply"
        else None,
    )


def _next_messages(messages: Sequence[Any]) -> list[dict[str, Any]]:
    """Results for a reply's calls, or else another question, in the form of the first message."""
    # The probes' own follow-up makes a conversation that has been run already.
    question = FOLLOW_UP if len(messages) == 2 else {"role": "user", "content": _NEXT_QUESTION}
    following = RESULTS[: len(functions_called(messages[-1]))] or [question]
    as_parts = isinstance(messages[0]["content"], list)
    return [in_parts(m) if as_parts else m for m in following]


def _after(trial: Trial, outcome: Outcome, index: int) -> Passage | None:
    own = _input_of(trial, outcome, index)
    is_last = index == len(outcome.probe.conversation.messages) - 1
    following = (len(outcome.text), 0) if is_last else _input_of(trial, outcome, index + 1)
    return Passage(outcome, (own[1], following[0])) if own and following and own[1] <= following[0] else None


def _input_of(trial: Trial, outcome: Outcome, index: int) -> Span | None:
    spans = [
        placed.spans[0] for placed in trial.placed(outcome) if placed.piece.message == index and placed.spans
    ]
    return (min(spans)[0], max(spans)[1]) if spans else None
