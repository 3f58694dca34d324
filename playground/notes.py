"""Notes about the input: what a person should know, and would not see from the tokens alone."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from django.utils.html import format_html, format_html_join
from django.utils.safestring import SafeString
from django.utils.text import capfirst

from playground.log_lines import looks_escaped
from playground.spelling import spell_inline
from playground.state import Input
from rolecall import Template
from rolecall.origin import place_of
from rolecall.tokens.encoding import Encoding

MOST_PLACES = 20
MOST_TOKENS = 4
BOS_FROM_BOTH = "Usually the template wrote one and the server added another: set add_special_tokens=false."
_NUMBERS = ("no", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine")


@dataclass(frozen=True)
class Note:
    tag: str
    tone: str  # the pill's class
    text: str
    path: str | None = None  # where "Show" leads
    switch: str | None = None  # the input option that `action` flips
    action: str = ""
    is_spelled: bool = False  # "Show" also leads to the control tokens that it spells


class Spelled(NamedTuple):
    """A control token that the input spells without being allowed to."""

    token: str
    path: str
    start: int
    end: int


def spelled_in(encoding: Encoding, template: Template, protected: bool) -> list[Spelled]:
    if protected:
        return [Spelled(each.token, each.path or "", each.start, each.end) for each in encoding.neutralized]
    written = (token for token in encoding.tokens if token.control and token.origin.kind == "input")
    return [
        Spelled(token.text, token.origin.path or "", token.start, token.end)
        for token in written
        if token.text not in template.allow.get(token.origin.role or "", ())
    ]


def about_spelled(spelled: Sequence[Spelled], text: str, roles: Sequence[str], protected: bool) -> list[Note]:
    places = defaultdict(list)
    for each in spelled:
        places[capfirst(place_of(each.path))].append(each)
    opened = _opened_turns(spelled, text, roles)
    notes = [_spelled_note(*each, opened, protected) for each in list(places.items())[:MOST_PLACES]]
    if len(places) > MOST_PLACES:
        notes.append(Note("input", "warn", f"So do {len(places) - MOST_PLACES:,} more parts of the input."))
    return notes


def about_reading(is_changed: bool, as_written: bool) -> list[Note]:
    if not is_changed:
        return []
    if as_written:
        text = "The template gets these messages as written. Datasets and servers prepare them first."
        return [Note("input", "warn", text, switch="as_written", action="Read them as a request")]
    text = "This was read as a request, so the template gets OpenAI's form, with arguments parsed."
    return [Note("input", "info", text, switch="as_written", action="Leave it as written")]


def about_escapes(given: Input) -> list[Note]:
    if given.tab != "raw" or not looks_escaped(given.raw):
        return []
    if given.unescape:
        text = "This was read as a line of a log, with its escapes undone."
        return [Note("input", "info", text, switch="unescape", action="Leave it as pasted")]
    text = format_html("This has {} and no real newline, as a line of a log has.", code("\\n"))
    return [Note("escaped", "warn", text, switch="unescape", action="Undo the escapes")]


def about_unread(sentences: Sequence[str]) -> list[Note]:
    more = [f"{len(sentences) - MOST_PLACES:,} more were not read."] if sentences[MOST_PLACES:] else []
    return [Note("unread", "warn", format_html("{}", each)) for each in (*sentences[:MOST_PLACES], *more)]


def about_bos(encoding: Encoding, template: Template, given: Input) -> list[Note]:
    if not encoding.doubled_bos:
        return []
    if given.tab in ("messages", "json"):
        cause = "The template writes it twice."
    elif given.add_special_tokens:
        cause = "A server that is given a rendered prompt must encode it with add_special_tokens=false."
    else:
        cause = BOS_FROM_BOTH
    return [doubled_bos(template, cause)]


def doubled_bos(template: Template, cause: str) -> Note:
    assert template.bos_id is not None
    bos = code(template.vocabulary.text(template.bos_id) or "")
    return Note("doubled BOS", "bad", format_html("The prompt starts with {} twice. {}", bos, cause))


def in_rows(note: Note, numbers: Sequence[int]) -> Note:
    more = len(numbers) - MOST_PLACES
    listed = ", ".join(map(str, numbers[:MOST_PLACES])) + f" and {more:,} more" * (more > 0)
    return replace(note, text=format_html("Row{} {}: {}", "s" * (len(numbers) > 1), listed, note.text))


def _spelled_note(place: str, spelled: list[Spelled], opened: dict[int, str], protected: bool) -> Note:
    count, many = len(spelled), len(spelled) > 1
    distinct = list(dict.fromkeys(each.token for each in spelled))
    names = format_html_join(" ", "{}", ((code(token),) for token in distinct[:MOST_TOKENS]))
    effect = f"read {'them as control tokens' if many else 'it as a control token'}"
    if role := next((opened[each.start] for each in spelled if each.start in opened), None):
        effect = format_html("open a new <strong>{}</strong> turn", role)
    if protected:
        stays = "they stay" if many else "it stays"
        outcome = format_html(
            "Here {} text; a server that encodes the rendered string would {}.", stays, effect
        )
    else:
        outcome = format_html("An unprotected server would {}, as shown here.", effect)
    amount = f"{_NUMBERS[count] if count < len(_NUMBERS) else f'{count:,}'} control token{'s' * many}"
    more = " …" * (len(distinct) > MOST_TOKENS)
    text = format_html("{} spells {}: {}{}. {}", place, amount, names, more, outcome)
    tag, tone = ("input", "warn") if protected else ("forged", "bad")
    return Note(tag, tone, text, spelled[0].path, is_spelled=True)


def _opened_turns(spelled: Sequence[Spelled], text: str, roles: Sequence[str]) -> dict[int, str]:
    """By start, the role that follows a spelled token which the template too puts before a role."""
    starts = {each.start for each in spelled}
    opened: dict[int, str] = {}
    for token in list(dict.fromkeys(each.token for each in spelled))[:MOST_PLACES]:
        pattern = rf"{re.escape(token)}({'|'.join(map(re.escape, roles))})\b"
        found = {match.start(): match[1] for match in re.finditer(pattern, text)}
        if roles and found.keys() - starts:
            opened |= found
    return opened


def code(text: str) -> SafeString:
    return format_html('<code class="quoted">{}</code>', spell_inline(text))
