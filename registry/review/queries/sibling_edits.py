"""Making one template's edit to a sibling, whose tokenizer may give the same tokens other IDs."""

import dataclasses
import json
from collections.abc import Collection, Iterable, Mapping
from typing import Any

from registry.base.errors import ConflictError, OperationError
from rolecall import Template
from rolecall.merging import merge
from rolecall.template.content import FIELDS
from rolecall.template.keywords import KEYWORDS
from rolecall.vocabulary.replacing import same_token


def applied_to_sibling(before: Template, after: Template, sibling: Template) -> Template:
    """The sibling, altered as `before` was to give `after`. What the edit did not touch stays its own."""
    if after.loader not in before.snapshots or before.snapshots[after.loader].hash != after.snapshot.hash:
        raise OperationError("The edit replaces the tokenizer, and each sibling has its own.")
    loader = sibling.loader if before.loader == after.loader else after.loader
    # What merely follows from the new source has to follow from the sibling's own tokenizer.
    old = before.replace(template=after.sources, loader=after.loader)
    own = sibling.replace(template=_sources(before, after, sibling), loader=loader)
    roles = _edited(own.roles, old.roles, after.roles)
    changes: dict[str, Any] = {
        "roles": roles,
        "stop_ids": _ids(own.stop_ids, old.stop_ids, after.stop_ids, after, own),
        "control_ids": _ids(own.control_ids, old.control_ids, after.control_ids, after, own),
        "stop_strings": _edited(own.stop_strings, old.stop_strings, after.stop_strings),
        "allow": {role: _edited(*(each.allow.get(role, ()) for each in (own, old, after))) for role in roles},
        "variables": _entries(own.variables, old.variables, after.variables),
        "authored_reply_format": _entries(*(each.authored_reply_format or {} for each in (own, old, after))),
        "parsers": {
            server: _entries(*(each.parsers.get(server, {}) for each in (own, old, after)))
            for server in (*own.parsers, *after.parsers)
        },
    }
    # Any other field that the edit changed is taken whole.
    changed = [name for name in FIELDS if name in KEYWORDS and getattr(old, name) != getattr(after, name)]
    edited = own.replace(**{name: getattr(after, name) for name in changed} | changes)
    return dataclasses.replace(
        edited,
        special_tokens=_special_tokens(old, after, own),
        authored_layout=after.authored_layout if own.sources == after.sources else own.authored_layout,
    )


def merged(base: Template, ours: Template, theirs: Template) -> Template:
    found = merge(base, ours, theirs)
    if fields := ", ".join(dict.fromkeys(conflict.field for conflict in found.conflicts)):
        raise ConflictError(f"The edit conflicts with this template's own, in: {fields}.")
    return found.template


def _sources(before: Template, after: Template, sibling: Template) -> Mapping[str, str]:
    if before.sources == sibling.sources:
        return after.sources
    base, theirs = (dataclasses.replace(sibling, sources=each.sources) for each in (before, after))
    return merged(base, sibling, theirs).sources


def _ids(
    own: Iterable[int], old: Collection[int], new: Collection[int], origin: Template, sibling: Template
) -> list[int]:
    """Tokens are matched by their text. Only one that the edit adds has to exist in the sibling."""
    known = {token_id: _same_token(token_id, origin, sibling) for token_id in (*old, *new)}
    for token_id in new:
        if token_id not in old and known[token_id] is None:
            raise _lacking(origin.vocabulary.text(token_id) or f"with the ID {token_id}")
    before, after = ([found for each in ids if (found := known[each]) is not None] for ids in (old, new))
    return _edited(own, before, after)


def _same_token(token_id: int, origin: Template, sibling: Template) -> int | None:
    """An ID that neither tokenizer has stands for itself, so that the sibling loses it too."""
    if sibling.vocabulary.text(token_id) == origin.vocabulary.text(token_id):
        return token_id
    return same_token(token_id, origin.vocabulary, sibling.vocabulary)


def _special_tokens(old: Template, new: Template, own: Template) -> dict[str, str]:
    for name, text in new.special_tokens.items():
        if text != old.special_tokens.get(name) and own.vocabulary.id_of(text) is None:
            raise _lacking(text)
    return _entries(own.special_tokens, old.special_tokens, new.special_tokens)


def _edited[Item](own: Iterable[Item], old: Collection[Item], new: Collection[Item]) -> list[Item]:
    own = list(own)
    if own == list(old):
        return list(new)
    kept = [item for item in own if item in new or item not in old]
    return kept + [item for item in new if item not in old and item not in kept]


def _entries(own: Mapping[str, Any], old: Mapping[str, Any], new: Mapping[str, Any]) -> dict[str, Any]:
    kept = {name: value for name, value in own.items() if name in new or name not in old}
    # As JSON, because True equals 1, and the order of keys can reach the prompt.
    same = {name for name in old if name in new and json.dumps(old[name]) == json.dumps(new[name])}
    return kept | {name: value for name, value in new.items() if name not in same}


def _lacking(token: str) -> OperationError:
    return OperationError(f"Its tokenizer has no token {token}, which the edit needs.")
