"""Where a template's roles, control tokens and allowed tags start from."""

import re
from collections.abc import Collection, Iterable, Mapping
from typing import NamedTuple

from rolecall.render.syntax import spelling
from rolecall.tokens.vocabulary import Vocabulary

STANDARD_ROLES = ("system", "developer", "user", "assistant", "tool")

_BARRED = re.compile(r"<[|｜].+[|｜]>")
# Tags that a reply holds in its own right. A tool's result is not the assistant's to write.
_REPLY_TAG = re.compile(
    r"\b(think(ing)?|thoughts?|reason(ing)?|(tool|function) ?(calls?|sep)"
    r"|args|arg (key|value)|python tag|action)\b"
)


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
    spellings = [spelling(source) for source in sources]
    roles = dict.fromkeys([*STANDARD_ROLES, *(role for found in spellings for role in found.roles)])
    spelled = "\0".join({string for found in spellings for string in found.strings})
    named = set(special_tokens.values())
    control = {
        token_id: text
        for token_id, (text, is_special) in vocabulary.added_texts.items()
        if is_special or text in named or _BARRED.fullmatch(text) or (text.strip() and text in spelled)
    }
    tags = (text for token_id, text in control.items() if token_id not in stop_ids and text not in named)
    return Defaults(tuple(roles), frozenset(control), tuple(sorted(filter(_is_reply_tag, tags))))


def _is_reply_tag(text: str) -> bool:
    return bool(_REPLY_TAG.search(re.sub(r"[^a-z]+", " ", text.lower())))
