"""Rows that judge their answers. Only an answer that was judged good becomes part of a conversation."""

import re
from typing import Any, Literal

from rolecall.errors import ConversationError
from rolecall.io.prefixes import shared_length
from rolecall.requests import flat
from rolecall.requests.flat import Fields
from rolecall.requests.notes import Reading, is_empty
from rolecall.requests.parts import Message
from rolecall.requests.turns import messages_of
from rolecall.requests.values import kind_of, truth_of, unquoted
from rolecall.requests.weights import without_weights

Kind = Literal["pair", "good", "bad", "plain"]
"""How a row judges its answer. A plain row does not."""

LABELS = ("label", "kto_tag")
_BAD = ("bad", "rejected", "undesirable", "-1", "-1.0")
_GOOD = ("good", "chosen", "desirable")
_QUOTED_TURN = re.compile(r"""[\s\[]*\{\s*["'](role|from|content|value)["']\s*:""")
_TRANSCRIPT_TURN = re.compile(r"(?:\A\s*|\n\n)(Human|Assistant): ?")
_PROMPTS = (("messages",), ("prompt", "history"), ("instruction", "input", "history"), ("input",))


class BadAnswerError(ConversationError):
    """The row's only answer was judged bad."""


class IdenticalAnswersError(ConversationError):
    """A pair prefers an answer to itself."""


def judgement_of(fields: Fields) -> Kind:
    if is_pair(fields) or (isinstance(other := fields.get("rejected"), str | list | dict) and other):
        return "pair"
    verdicts = {verdict_of(fields[key]) for key in LABELS if key in fields}
    return "bad" if False in verdicts else "good" if True in verdicts else "plain"


def verdict_of(label: Any) -> bool | None:
    """None for a label that is no verdict, such as a topic."""
    word = label.strip().lower() if isinstance(label, str) else str(label)
    return word in _GOOD if word in _BAD + _GOOD else truth_of(label)


def refuse_bad(fields: Fields) -> None:
    for key in LABELS:
        if key in fields and verdict_of(fields[key]) is False:
            raise BadAnswerError(f"Its {key} marks the answer as bad, so it is not one to train on.")
    if not is_empty(tag := fields.get("kto_tag")) and verdict_of(tag) is None:
        raise ConversationError(f"kto_tag must be true or false, not {tag!r:.40}.")


def is_pair(fields: Fields) -> bool:
    return "chosen" in fields and "rejected" in fields and fields["chosen"] != ""


def has_prompt(side: list[Message]) -> bool:
    return side[0].get("role") in ("system", "developer", "user")


def prompt_keys(fields: Fields) -> tuple[str, ...]:
    """The columns that hold a pair's prompt. There are none if the chosen side starts with its own."""
    if has_prompt(_side(fields, "chosen", Reading(is_strict=False))):
        return ()
    if keys := next((keys for keys in _PROMPTS if keys[0] in fields), None):
        return keys
    raise ConversationError("The pair has no prompt. Give one, or give chosen and rejected as messages.")


def chosen(fields: Fields, reading: Reading) -> list[Message]:
    """The prompt, whose replies are not trained, and the chosen answer."""
    good, bad = _side(fields, "chosen", reading), _side(fields, "rejected", Reading(is_strict=False))
    keys = prompt_keys(fields)
    if not keys:
        shared = shared_length(good, bad)
        return flat.untrained(good[:shared]) + good[shared:]
    if keys[0] == "messages":
        prompt = messages_of(fields["messages"], "messages", reading)
        if prompt[-1].get("role") == "assistant":
            if prompt[-1] not in (good[-1], bad[-1]):
                raise ConversationError("Its messages end with a reply that is neither chosen nor rejected.")
            prompt.pop()
    elif keys[0] == "instruction":
        prompt = flat.instructed(fields)
    else:
        prompt = flat.history(fields) if "history" in keys else []
        prompt += flat.side(_open_transcript(fields) or fields[keys[0]], keys[0], "user", reading)
    return flat.untrained(prompt) + good


def refuse_rejected(messages: list[Message], fields: Fields) -> None:
    """Whatever column the answer was read from, it must not be the rejected one."""
    if isinstance(fields["rejected"], bool):
        if fields["rejected"]:
            raise BadAnswerError("The row is marked as rejected, so it is not one to train on.")
    elif not is_empty(fields["rejected"]):
        bad = _side(fields, "rejected", Reading(is_strict=False))
        if without_weights(messages[-len(bad) :]) == without_weights(bad):
            raise IdenticalAnswersError("Its answer and its rejected answer are identical.")


def turns_of(fields: Fields, key: str) -> list[Any]:
    """One side of a pair, as messages that are not read yet."""
    value = fields[key]
    if isinstance(value, str) and _QUOTED_TURN.match(value):
        value = unquoted(value, key)
    if isinstance(value, list | dict):
        return value if isinstance(value, list) else [value]
    if type(value) not in (str, int):
        raise ConversationError(f"{key} is {kind_of(value)}, not an answer.")
    # Anthropic's HH-RLHF has a whole transcript on each side.
    if not any(keys[0] in fields for keys in _PROMPTS) and (turns := _transcript(str(value))):
        return turns
    # After a prompt that ends with "Assistant:", the first space belongs to the transcript.
    text = str(value).removeprefix(" ") if _open_transcript(fields) else str(value)
    return [{"role": "assistant", "content": text}]


def _transcript(text: str) -> list[Message]:
    before, *cut = _TRANSCRIPT_TURN.split(text)
    if before or cut[:1] != ["Human"]:
        return []
    return [{"role": role, "content": said} for role, said in zip(cut[::2], cut[1::2], strict=True)]


def _open_transcript(fields: Fields) -> list[Message]:
    """The turns of a prompt that is a transcript up to an open reply."""
    turns = _transcript(prompt) if isinstance(prompt := fields.get("prompt"), str) else []
    return turns[:-1] if turns[-1:] == [{"role": "Assistant", "content": ""}] else []


def _side(fields: Fields, key: str, reading: Reading) -> list[Message]:
    return messages_of(turns_of(fields, key), key, reading)
