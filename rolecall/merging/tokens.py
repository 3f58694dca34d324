"""Merging the tokenizer, and the fields that name its tokens."""

from collections.abc import Collection
from typing import Any

from rolecall.merging.values import Conflicts, all_keys, changed, ordered_set
from rolecall.template import Template
from rolecall.tokens.snapshot import Snapshot
from rolecall.tokens.vocabulary import vocabulary_of
from rolecall.vocabulary.replacing import same_token

Sides = tuple[Template, Template, Template]


def token_fields(sides: Sides, roles: Collection[str], conflicts: Conflicts) -> dict[str, Any]:
    owner = _tokenizer_owner(sides, conflicts)
    loader = changed(*(side.loader for side in sides))
    if loader not in owner.snapshots:
        conflicts.add(
            "loader", "", f"The merged tokenizer has no loader “{loader}”, so “{owner.loader}” stays."
        )
        loader = owner.loader
    snapshot = owner.snapshots[loader]
    stops = ([_id_in(snapshot, each, side) for each in side.stop_ids] for side in sides)
    controls = ([_id_in(snapshot, each, side) for each in sorted(side.control_ids)] for side in sides)
    return {
        "snapshots": owner.snapshots,
        "loader": loader,
        "special_tokens": _special_tokens(sides, snapshot, conflicts),
        "stop_ids": _known_ids("stop_ids", ordered_set(*stops), conflicts),
        "control_ids": _known_ids("control_ids", ordered_set(*controls), conflicts),
        "allow": _allow(sides, roles, snapshot, conflicts),
    }


def _tokenizer_owner(sides: Sides, conflicts: Conflicts) -> Template:
    base, ours, theirs = sides
    # Listing a freshly imported model's snapshots builds them, which takes seconds.
    if base.snapshots is ours.snapshots is theirs.snapshots:
        return ours
    return conflicts.pick("tokenizer", "", sides, _hashes)


def _hashes(side: Template) -> str:
    return ", ".join(f"{name}: {each.hash}" for name, each in sorted(side.snapshots.items()))


def _special_tokens(sides: Sides, target: Snapshot, conflicts: Conflicts) -> dict[str, str]:
    """One side may name as EOS or pad a token that the other has renamed."""
    merged = conflicts.by_key("special_tokens", *(side.special_tokens for side in sides))
    owners = [side for side in sides if side.snapshot.hash == target.hash]
    for name, text in list(merged.items()):
        is_known = any(side.special_tokens.get(name) == text for side in owners)
        if not is_known and vocabulary_of(target).id_of(text) is None:
            conflicts.add(
                "special_tokens", name, f"The merged tokenizer has no token “{text}”, so {name} is left out."
            )
            del merged[name]
    return merged


def _known_ids(field: str, merged: list[int | str], conflicts: Conflicts) -> list[int]:
    for lost in merged:
        if isinstance(lost, str):
            conflicts.add(
                field, lost, f"The merged tokenizer has no token {lost}, so it is left out of {field}."
            )
    return [token_id for token_id in merged if isinstance(token_id, int)]


def _id_in(target: Snapshot, token_id: int, side: Template) -> int | str:
    """The ID of the same text in the merged tokenizer. If it has none, words that name the token."""
    if side.snapshot.hash == target.hash:
        return token_id
    text, vocabulary = side.vocabulary.text(token_id), vocabulary_of(target)
    if vocabulary.text(token_id) == text:
        return token_id
    if text is None:
        return f"for the unknown ID {token_id}"
    found = same_token(token_id, side.vocabulary, vocabulary)
    return f"“{text}”" if found is None else found


def _allow(
    sides: Sides, roles: Collection[str], target: Snapshot, conflicts: Conflicts
) -> dict[str, list[str]]:
    allow: dict[str, list[str]] = {}
    is_new = any(side.snapshot.hash != target.hash for side in sides)
    for role in all_keys(*(side.allow for side in sides)):
        for tag in ordered_set(*(side.allow.get(role, ()) for side in sides)):
            if role not in roles:
                conflicts.add(
                    "allow", tag, f"One side removed the role “{role}”, so “{tag}” is not allowed for it."
                )
            elif is_new and vocabulary_of(target).id_of(tag) is None:
                conflicts.add(
                    "allow", tag, f"The merged tokenizer has no token “{tag}”, so it is not allowed."
                )
            else:
                allow.setdefault(role, []).append(tag)
    return allow
