"""A prompt's outline: the tokens of each message and tool, and where the next turn's prompt leaves it."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import groupby
from operator import itemgetter
from typing import Any, NamedTuple

from playground import notes
from playground.prompts import Prompt
from rolecall.errors import RolecallError
from rolecall.io.prefixes import shared_length
from rolecall.render.following import Pass

TEMPLATE = "template"
_OWNER = re.compile(r"(messages|tools|documents)\[(\d+)\]")
_REPLY, _QUESTION = {"role": "assistant", "content": "Yes."}, {"role": "user", "content": "And then?"}


class Share(NamedTuple):
    """The tokens from `first` up to `end` belong to `owner`, such as `messages[2]`, or to the `TEMPLATE`."""

    owner: str
    first: int
    end: int


def shares_of(prompt: Prompt) -> list[Share]:
    """The template's own text goes with the message or the tool that its loop was at."""
    followed, encoding = prompt.followed, prompt.encoding
    rendered = followed.rendered if followed else encoding.rendered
    passes: list[Pass] = (
        [each.rounds if each else () for each in followed.writings] if followed else [()] * len(rendered.ends)
    )
    found = [_OWNER.match(origin.path or "") for origin in rendered.origins]
    inside: defaultdict[int, dict[str, re.Match[str]]] = defaultdict(dict)
    for match, rounds in zip(found, passes, strict=True):
        for number in rounds if match else ():
            inside[number][match[0]] = match  # type: ignore[index,assignment]
    at = {number: _subject(list(matches.values())) for number, matches in inside.items()}
    around = (next(filter(None, map(at.get, reversed(rounds))), TEMPLATE) for rounds in passes)
    owners = map(_owner, found, around, strict=True)
    return list(_shares(prompt, zip(owners, rendered.ends, strict=True)))


def _owner(match: re.Match[str] | None, around: str) -> str:
    """A call's name that its result repeats is the result's."""
    is_repeated = (
        match and match[1] == "messages" and around.startswith("messages") and match.string.endswith(".name")
    )
    return match[0] if match and not is_repeated else around


def _subject(matches: list[re.Match[str]]) -> str:
    """A result may repeat its call's name, so of several messages it is the last."""
    if messages := [each for each in matches if each[1] == "messages"]:
        return max(messages, key=lambda each: int(each[2]))[0]
    return matches[0][0] if len(matches) == 1 else ""


def _shares(prompt: Prompt, spans: Iterator[tuple[str, int]]) -> Iterator[Share]:
    first = 0
    for owner, group in groupby(spans, itemgetter(0)):
        *_, (_, position) = group
        if (end := prompt.encoding.tokens_before(position)) > first:
            yield Share(owner, first, end)
            first = end


def outline_of(prompt: Prompt, protects: bool) -> dict[str, Any]:
    """For the page's script."""
    counts, firsts = Counter[str](), dict[str, int]()
    for owner, first, end in shares_of(prompt):
        counts[owner] += end - first
        firsts.setdefault(owner, first)
    places = (
        _OWNER.match(each.path) for each in notes.spelled_in(prompt.encoding, prompt.template, protects)
    )
    spelled = Counter(each[0] for each in places if each)
    total = len(prompt.encoding.ids)
    return {
        "total": total,
        "roles": [str(each.get("role")) for each in prompt.conversation.messages]
        if prompt.conversation
        else [],
        "counts": counts,
        "firsts": firsts,
        "spelled": spelled,
        "kept": kept_prefix(prompt, protects),
    }


def kept_prefix(prompt: Prompt, protects: bool) -> int | None:
    """How many of its tokens still begin the prompt after a reply and another question, if that is known."""
    conversation = prompt.conversation
    if not conversation or conversation.continue_final_message:
        return None
    more = (
        [_QUESTION]
        if conversation.messages[-1].get("role") == "assistant" and not conversation.add_generation_prompt
        else [_REPLY, _QUESTION]
    )
    later = conversation.changed(messages=[*conversation.messages, *more], add_generation_prompt=True)
    try:
        ids = prompt.template.encode_conversation(later, protects, offsets=True).ids
    except RolecallError:
        return None
    return shared_length(prompt.encoding.ids, ids)
