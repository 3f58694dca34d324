"""Where a template's roles, control tokens and allowed tags start from."""

import re
from collections.abc import Collection, Iterable, Mapping
from functools import lru_cache
from typing import TYPE_CHECKING, NamedTuple
from weakref import WeakKeyDictionary

from rolecall.render import isolation
from rolecall.render.syntax import Spelling, spelling
from rolecall.tokens.vocabulary import Vocabulary

if TYPE_CHECKING:
    from rolecall.template import Template

STANDARD_ROLES = ("system", "developer", "user", "assistant", "tool")

_BARRED = re.compile(r"<[|｜].+[|｜]>")
# Tags that a reply holds in its own right. A tool's result is not the assistant's to write.
_REPLY_TAG = re.compile(
    r"\b(think(ing)?|thoughts?|reason(ing)?|(tool|function) ?(calls?|sep)"
    r"|args|arg (key|value)|python tag|action)\b"
)

_Added = tuple[dict[int, str], list[tuple[int, str]]]
_added_of: WeakKeyDictionary[Vocabulary, _Added] = WeakKeyDictionary()


class Defaults(NamedTuple):
    roles: tuple[str, ...]
    control_ids: frozenset[int]
    reply_tags: tuple[str, ...]


def defaults(
    sources: Iterable[str],
    vocabulary: Vocabulary,
    special_tokens: Mapping[str, str],
    stop_ids: Collection[int],
) -> Defaults:
    spellings = [_spelling(source) for source in sources]
    roles = dict.fromkeys([*STANDARD_ROLES, *(role for found in spellings for role in found.roles)])
    spelled = "\0".join({string for found in spellings for string in found.strings})
    named = set(special_tokens.values())
    always, others = _added(vocabulary)
    control = always | {i: text for i, text in others if text in named or (text in spelled and text.strip())}
    tags = (text for token_id, text in control.items() if token_id not in stop_ids and text not in named)
    return Defaults(tuple(roles), frozenset(control), tuple(sorted(filter(_is_reply_tag, tags))))


@lru_cache(maxsize=128)
def _spelling(source: str) -> Spelling:
    """Parsing would hold up the web server's other requests, so a render process does it if there is one."""
    return isolation.run(spelling, source)


def _added(vocabulary: Vocabulary) -> _Added:
    """The added tokens that are control tokens whatever the source, and the thousands of others."""
    if vocabulary not in _added_of:
        added = vocabulary.added_texts.items()
        always = {i: text for i, (text, is_special) in added if is_special or _BARRED.fullmatch(text)}
        _added_of[vocabulary] = always, [(i, text) for i, (text, _) in added if i not in always]
    return _added_of[vocabulary]


@lru_cache(maxsize=10_000)
def defaults_of(template: Template) -> Defaults:
    return defaults(
        template.sources.values(), template.vocabulary, template.special_tokens, template.stop_ids
    )


def is_plain_tag(text: str) -> bool:
    """A reasoning or tool tag such as `<think>`, which parsers look for in a reply's decoded text."""
    return bool(re.fullmatch(r"</?[a-z_:]+>", text)) and _is_reply_tag(text)


def _is_reply_tag(text: str) -> bool:
    return bool(_REPLY_TAG.search(re.sub(r"[^a-z]+", " ", text.lower())))
