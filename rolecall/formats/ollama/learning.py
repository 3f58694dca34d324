"""Finding the program that writes what a Jinja template writes, by rendering samples."""

import itertools
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from rolecall.errors import ExportError
from rolecall.formats.ollama import reading, samples, tags
from rolecall.formats.ollama.choices import AFTER, Example, Facts, fitted
from rolecall.formats.ollama.parts import Parts, Value
from rolecall.formats.ollama.program import CALL, START, Order, Place, Program, Slot, Step, places_in
from rolecall.formats.ollama.samples import CALLING, MARKS, RESULT, USER, Render, Sample

_USUAL_ROLES = ("system", "user", "assistant", "tool")
_MOST_ROLES = 12  # Samples grow with the square of the roles.


class _Written(NamedTuple):
    """`last` is the slot that wrote before this one, or at the start, the facts of the whole conversation."""

    place: Place
    last: Slot | Facts
    parts: Parts | None


def learn(render: Render, roles: Sequence[str], always_system: bool = False) -> Program:
    """With `always_system`, Ollama supplies a system prompt to every conversation that has none."""
    roles = list(dict.fromkeys([*_USUAL_ROLES, *filter(str.islower, roles)]))[:_MOST_ROLES]
    order = _order(render)
    written = [
        each
        for sample in samples_for(render, roles, always_system)
        for each in _trace(render, sample, roles, order)
    ]
    if not any(each.parts for each in written if each.place.slot.owner == "user"):
        raise ExportError(
            "Ollama cannot express this template: it does not write each message once, as given."
        )
    shared = _shared(written)
    return Program(
        roles=roles,
        order=order,
        opening=fitted([(last, parts) for last, parts in shared.items() if isinstance(last, frozenset)]),
        steps=_steps(written, shared),
        takes_system=any(each.place.values.get("system") for each in written),
        takes_tools=any(_writes_tools(each.parts) for each in written),
        splits=tags.split_at(render),
    )


def samples_for(render: Render, roles: Sequence[str], always_system: bool) -> Iterator[Sample]:
    """Only what makes a difference to this template is varied."""
    plain = Sample([USER], True if always_system else None)
    systems: list[bool | None] = [True] if always_system else [None, True]
    marked, blank = (render(Sample([USER], system).conversation()) for system in (True, False))
    if marked and blank and MARKS.sub("", marked) != MARKS.sub("", blank):
        systems.append(False)
    switches = [False, True] if _changes(render, plain, plain._replace(no_thinking=True)) else [False]
    tools = [False, True] if _changes(render, plain, plain._replace(tools=True)) else [False]
    for system, has_tools, is_off in itertools.product(systems, tools, switches):
        is_plain = system == systems[0] and not is_off
        for messages in (*samples.chats(), *(samples.meetings(roles) if is_plain else ())):
            if messages or system is not None:
                yield Sample(messages, system, has_tools, is_off)


def _changes(render: Render, one: Sample, other: Sample) -> bool:
    return render(one.conversation()) != render(other.conversation())


def _order(render: Render) -> Order:
    usual, starts = Order(), {}
    for messages in ([USER, CALLING], [USER, CALLING, RESULT]):
        conversation = Sample(messages, tools=True).conversation()
        prompt = render(conversation) or ""
        for slot, _, values in list(places_in(conversation, _USUAL_ROLES, usual))[:-1]:
            if (mark := MARKS.search(str(values[slot.field]))) and mark[0] in prompt:
                starts[slot] = prompt.find(mark[0])
    call = sorted(usual.call, key=lambda field: starts.get(Slot(CALL, field), -1))
    result = sorted(usual.result, key=lambda field: starts.get(Slot("tool", field), -1))
    is_ignored = bool(starts) and not any(slot.owner == CALL for slot in starts)
    return Order(() if is_ignored else call, result)


def _trace(render: Render, sample: Sample, roles: Sequence[str], order: Order) -> Iterator[_Written]:
    """What each place of a sample wrote. Nothing if the template refuses it, or Go could not write it."""
    if not order.call:  # Such a reply is written even with no content, and only a mark shows where.
        sample = sample._replace(messages=[says._replace(content=True) for says in sample.messages])
    conversation, padded = sample.conversation(), sample.conversation(padded=True)
    places, prompt = list(places_in(conversation, roles, order)), render(conversation)
    if prompt is None or (found := reading.found_in(prompt, places)) is None:
        return
    found = reading.with_stripping(prompt, found, render(padded) or "", list(places_in(padded, roles, order)))
    last: Slot | Facts = places[-1].facts - {"replied"}
    for place, parts in zip(places, reading.written(prompt, found, places), strict=True):
        yield _Written(place, last, parts)
        last = last if parts is None else place.slot


def _shared(written: Iterable[_Written]) -> dict[Slot | Facts, Parts]:
    """What always follows each slot, and what always opens each kind of conversation."""
    following = defaultdict(list)
    for each in written:
        if each.parts is not None:
            following[each.last].append(each.parts)
    return {last: tuple(_common(found, isinstance(last, Slot))) for last, found in following.items()}


def _common(found: Sequence[Parts], only_text: bool) -> Iterator[str | Value]:
    for first, *others in zip(*found, strict=False):
        is_free = isinstance(first, str) or (not only_text and first.field in ("system", "tools"))
        if not is_free or any(other != first for other in others):
            return
        yield first


def _steps(written: Iterable[_Written], shared: dict[Slot | Facts, Parts]) -> dict[Slot, Step]:
    examples: dict[Slot, list[Example]] = defaultdict(list)
    for place, last, parts in written:
        facts = place.facts | {AFTER + (str(last) if isinstance(last, Slot) else START)}
        examples[place.slot].append((facts, parts and parts[len(shared[last]) :]))
    return {
        slot: Step(fitted(found), "".join(map(str, shared.get(slot, ())))) for slot, found in examples.items()
    }


def _writes_tools(parts: Parts | None) -> bool:
    return any(not isinstance(part, str) and part.field == "tools" for part in parts or ())
