"""Where each reply starts and ends, with no help from the template.

It starts where the generation prompt for it ends, and runs through the first stop after its input.
"""

import re
from collections.abc import Hashable, Sequence
from typing import Literal, NamedTuple

from rolecall.masks.chat import Chat, Start
from rolecall.masks.inputs import Inputs, end_of_input
from rolecall.masks.places import MOST_RENDERED, NUMBERS, Place, kind_of, place_of, stop_after

Span = tuple[int, int]

# The replies at each end of a long chat always get renders of their own.
_AT_EACH_END = 2
_STEP = re.compile(f"{NUMBERS.pattern}|.", re.DOTALL)
_MARKER = re.compile(r"<[^<>\s]+>|\[/?[A-Z_]+\]")


class Reply(NamedTuple):
    """`differs` says which part a server would have had as other text, at the time of this reply."""

    message: int
    start: int
    end: int
    differs: Literal["prompt", "reply"] | None


class _Reach(NamedTuple):
    """How many characters a reply takes in around its input, where a number counts as one.

    `beyond` is how many pieces of its input are written after its end, such as a call's name with the result.
    """

    before: int
    after: int
    beyond: int


def replies_of(chat: Chat, trained: Sequence[int]) -> list[Reply]:
    has_differed = False
    replies: list[Reply] = []
    known: dict[Hashable, _Reach] = {}
    for count, message in enumerate(trained):
        floor = replies[-1].end if replies else 0
        place = place_of(chat, message, floor)
        kind = kind_of(chat, place) if len(trained) > MOST_RENDERED and place.own else None
        if kind in known and _AT_EACH_END <= count < len(trained) - _AT_EACH_END:
            reply = _like(chat, place, known[kind])
        else:
            reply = _derived(chat, place, floor, has_differed)
            if kind and place.opening <= reply.start <= place.first < reply.end:
                known[kind] = _reach(chat, place, reply)
        replies.append(reply)
        has_differed = has_differed or bool(reply.differs)
    return replies


def _reach(chat: Chat, place: Place, reply: Reply) -> _Reach:
    text, beyond = chat.whole.text, sum(written.start >= reply.end for written in place.own)
    before = _STEP.findall(text, reply.start, place.first)
    return _Reach(len(before), len(_STEP.findall(text, place.own[-1 - beyond].end, reply.end)), beyond)


def _like(chat: Chat, place: Place, reach: _Reach) -> Reply:
    text = chat.whole.text
    opening = _STEP.findall(text, place.opening, place.first)
    start = place.first - len("".join(opening[len(opening) - reach.before :]))
    if stop := stop_after(chat, place, start):
        return Reply(place.message, start, stop.end(), None)
    last = place.own[max(len(place.own) - 1 - reach.beyond, 0)].end
    closing = _STEP.findall(text, last, place.closing)
    return Reply(place.message, start, last + len("".join(closing[: reach.after])), None)


def _derived(chat: Chat, place: Place, floor: int, has_differed: bool) -> Reply:
    text, message = chat.whole.text, place.message
    prompt = chat.up_to(message, True) if message else None
    is_prompted = prompt is not None and chat.shared(prompt.text, text) == len(prompt.text)
    start = (
        place.first if prompt is None else len(prompt.text) if is_prompted else _start(chat, place, prompt)
    )
    if not is_prompted and (parted := _marker_around(text, start, place.opening, place.first)):
        start = parted.start()
    start = max(floor, min(start, place.last))
    end = stop.end() if (stop := stop_after(chat, place, start)) else None
    is_last = message == len(chat.roles) - 1
    needed = end is None or (is_prompted and not is_last and not has_differed)
    finished = chat.up_to(message + 1, False) if needed else None
    end = max(start, _ending(chat, place, start, finished) if end is None else end)
    if prompt and not is_prompted:
        return Reply(message, start, end, "prompt")
    rewritten = finished and chat.shared(finished.text, text) < min(end, len(finished.text))
    return Reply(message, start, end, "reply" if rewritten else None)


def _start(chat: Chat, place: Place, prompt: Start) -> int:
    """For a prompt that the whole does not start with. They are lined up at the last input of each."""
    text, tail = chat.whole.text, prompt.text[end_of_input(prompt.rendered) :]
    alike = chat.shared(tail, text[place.opening : place.opening + len(tail)])
    if alike == len(tail):
        return place.opening + alike
    unprompted = chat.up_to(place.message, False)
    asking = prompt.text[chat.shared(unprompted.text, prompt.text) :] if unprompted else ""
    if asking and alike >= len(tail) - len(asking):
        return place.opening + alike
    # The turn before ends in another way once it is not the last, so look for the generation prompt alone.
    starts = [at for at in range(place.opening, place.first) if text[at] == asking[:1]]
    found = [(chat.shared(asking, text[at : at + len(asking)]), -at) for at in starts]
    length, back = max(found, default=(0, -place.first))
    return length - back


def _ending(chat: Chat, place: Place, start: int, finished: Start | None) -> int:
    """With no stop after it, a reply takes in what also follows it while it is the last message."""
    if finished is None:
        return place.last if place.own else start
    theirs, own = Inputs(finished.rendered).of(place.message), place.own
    if theirs and own:
        count = sum(written.path == theirs[-1].path for written in theirs)
        twins = [written for written in own if written.path == theirs[-1].path][:count] or own
        there, here = theirs[-1].end, twins[-1].end
    else:
        there, here = end_of_input(finished.rendered), place.opening
    tail = finished.text[there:]
    text = chat.whole.text
    end = here + chat.shared(tail, text[here : here + len(tail)])
    if parted := _marker_around(text, end, here, place.closing):
        # It closes this turn in another way, unless it is the last marker before the next message.
        end = parted.end() if _MARKER.search(text, parted.end(), place.closing) else parted.start()
    return here + len(text[here:end].rstrip() or text[here:end])


def _marker_around(text: str, position: int, start: int, end: int) -> re.Match[str] | None:
    """Two different markers may start alike, and a mask must not part one."""
    return next(
        (found for found in _MARKER.finditer(text, start, end) if found.start() < position < found.end()),
        None,
    )
