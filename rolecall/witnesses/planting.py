"""Puts what a template looks for into the text that it looks at."""

from collections.abc import Callable, Iterator, Mapping
from functools import partial
from typing import Any

from rolecall.conversation import Conversation
from rolecall.witnesses.fields import Field, edited, fields_of, with_value
from rolecall.witnesses.questions import ANYWHERE, Question

_Way = Callable[[str, str, str], str]

# Between them, they turn each of the string methods whose name starts with "is".
_SAMPLES = ("STOP NOW", "stop now", "Stop", "12345", "Größe 自転車", " ", "a\tb")


def _in_place(text: str, seen: str, needle: str, find: Callable[[str, str], int] = str.find) -> str:
    """The template may have looked at a part of the text, and in another letter case."""
    start = find(text.lower(), seen.lower()) if seen else -1
    return needle if start < 0 else text[:start] + needle + text[start + len(seen) :]


def _inside(text: str, _: str, needle: str) -> str:
    middle = text.find(" ", len(text) // 2) + 1
    return f"{text[:middle]}{needle} {text[middle:]}" if middle else f"{text} {needle}".lstrip()


def _before(text: str, _: str, needle: str) -> str:
    return f"{needle} {text}" if needle.strip() else needle + text


def _after(text: str, _: str, needle: str) -> str:
    return f"{text} {needle}" if needle.strip() else text + needle


def _whole(_: str, __: str, needle: str) -> str:
    return needle


def _backwards(text: str, seen: str, needle: str) -> str:
    return _in_place(text, seen[::-1], needle[::-1])


_last_place = partial(_in_place, find=str.rfind)
_WAYS: dict[str, tuple[_Way, ...]] = {
    "contains": (_inside, _before, _after, _in_place, _backwards),
    "starts": (_before, _in_place, _backwards),
    "ends": (_after, _last_place, _backwards),
    "equals": (_in_place, _last_place, _before, _after, _whole, _inside, _backwards),
}


def planted(
    conversation: Conversation, question: Question, seen: Mapping[str, str]
) -> Iterator[Conversation]:
    """Conversations that may turn the question, likeliest first. `seen` is what it saw at each path."""
    fields = fields_of(conversation)
    places = [
        (field, text) for path, text in seen.items() for field in _fields_at(path, fields, question, text)
    ]
    if question.kind == "key":
        edits = [partial(_with_key, value, question.needle) for value in ("a sample", 1, ["a sample"])]
    elif question.kind == "is":
        edits = [partial(_with_text, _whole, sample) for sample in _SAMPLES]
    elif question.kind == "order":
        bound = question.needle
        just_before = bound[:-1] + chr(max(ord(bound[-1]) - 1, 32)) if bound else ""
        edits = [partial(_with_text, _in_place, each) for each in (just_before, bound, f"{bound}a")]
    else:
        edits = [partial(_with_text, way, question.needle) for way in _WAYS[question.kind]]
        edits.append(partial(_as_a_list, question.needle))
    tried = [conversation]
    for edit in edits:
        changed = conversation
        # The deepest first, since a key that is renamed is a step on the way to those.
        for field, text in sorted(places, key=lambda place: -len(place[0].steps)):
            changed = edit(changed, field, text)
        if changed not in tried:
            tried.append(changed)
            yield changed


def is_key(field: Field, seen: str) -> bool:
    """A key has the path of its value, so only the text tells which of the two was looked at."""
    key = field.steps[-1]
    is_in_value = isinstance(field.value, str) and seen.lower() in field.value.lower()
    return isinstance(key, str) and len(field.steps) > 2 and seen.lower() == key.lower() and not is_in_value


def _fields_at(path: str, fields: Mapping[str, Field], question: Question, seen: str) -> list[Field]:
    field = fields.get(path)
    if field and (question.kind == "key" or isinstance(field.value, str) or is_key(field, seen)):
        return [field]
    if question.kind == "key" or not (field or path == ANYWHERE):
        return []
    steps = field.steps if field else ()
    return [each for each in fields.values() if each.is_prose and each.steps[: len(steps)] == steps]


def _with_key(value: Any, key: str, conversation: Conversation, field: Field, _: str) -> Conversation:
    if not isinstance(field.value, dict):
        return conversation
    # Beside other parameters, it has to be one too.
    like = next(iter(field.value.values())) if field.steps[-1] == "properties" and field.value else value
    return edited(conversation, field.steps, lambda holder: {**holder, key: like})


def _as_a_list(item: str, conversation: Conversation, field: Field, _: str) -> Conversation:
    """A variable that was guessed to be text may be a list, whose items the template asks about."""
    return with_value(conversation, field.steps, [item]) if field.steps[0] == "variables" else conversation


def _with_text(way: _Way, needle: str, conversation: Conversation, field: Field, seen: str) -> Conversation:
    if is_key(field, seen):
        old = field.steps[-1]
        new = way(str(old), seen, needle)
        return edited(
            conversation, field.steps[:-1], lambda held: {new if k == old else k: held[k] for k in held}
        )
    if field.name != "name" or field.is_argument:
        return edited(conversation, field.steps, lambda text: way(text, seen, needle))
    # A tool has one name in its definition, its calls and its results.
    name = way(field.value, seen, needle)
    name = name if " " in needle else name.replace(" ", "_")
    for each in fields_of(conversation).values():
        if each.name == "name" and each.value == field.value:
            conversation = edited(conversation, each.steps, lambda _: name)
    return conversation
