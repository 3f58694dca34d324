"""The keywords of `load` and `replace`, and the fields that follow from a new source or loader."""

from collections.abc import Collection, Iterable, Mapping
from typing import Any, TypedDict

from rolecall.errors import FieldError
from rolecall.template import control, fields
from rolecall.template.content import FIELDS, checked
from rolecall.tokens.snapshot import Loader, Snapshot
from rolecall.tokens.vocabulary import Vocabulary, vocabulary_of
lazy from rolecall.layout import Layout, layout_from
lazy from rolecall.replies.model import ReplyFormat
lazy from rolecall.template import Template

_REPLACEABLE = [name for name in FIELDS if name not in ("sources", "special_tokens")]
KEYWORDS = ("template", "layout", "reply_format", *_REPLACEABLE)


class Keywords(TypedDict, total=False):
    """`KEYWORDS` for type checkers, which cannot run the code that derives it."""

    template: str | Mapping[str, str]
    layout: Layout | Mapping[str, Any] | str
    reply_format: ReplyFormat | Mapping[str, Any] | None
    loader: Loader
    roles: Iterable[str]
    stop_ids: Iterable[int]
    stop_strings: Iterable[str]
    control_ids: Iterable[int]
    allow: Mapping[str, Iterable[str]]
    variables: Mapping[str, Any]
    parsers: Mapping[str, Mapping[str, str]]
    authored_reply_format: Mapping[str, Any] | None
    response_template: Mapping[str, Any] | None


def changed_fields(old: Template, changes: Keywords) -> dict[str, Any]:
    if unknown := changes.keys() - KEYWORDS:
        raise FieldError(f"A template has no field {min(unknown)!r}. It has: {', '.join(KEYWORDS)}.")
    sources, layout = _sources(old, changes)
    vocabulary = vocabulary_of(_snapshot(old, fields.loader(changes.get("loader", old.loader))))
    given = {**_followed(old, sources, vocabulary), **changes}
    if "reply_format" in changes:
        given["authored_reply_format"] = changes["reply_format"]
    new = checked({name: given.get(name, getattr(old, name)) for name in _REPLACEABLE})
    if "allow" not in changes:
        new["allow"] = {role: tags for role, tags in new["allow"].items() if role in new["roles"]}
    return new | {
        "sources": sources,
        "authored_layout": layout,
        "control_ids": fields.control_ids(new["control_ids"], vocabulary),
        "allow": fields.allow(new["allow"], new["roles"], vocabulary),
    }


def _sources(old: Template, changes: Keywords) -> tuple[Mapping[str, str], Layout | None]:
    if "layout" in changes:
        if "template" in changes:
            raise FieldError("Give either template or layout: a layout is compiled to the template's source.")
        layout = layout_from(changes["layout"])
        return fields.sources(layout.to_jinja()), layout
    sources = fields.sources(changes["template"]) if "template" in changes else old.sources
    return sources, old.authored_layout if sources == old.sources else None


def _snapshot(old: Template, loader: Loader) -> Snapshot:
    try:
        return old.snapshots[loader]
    except KeyError:
        raise FieldError(
            f"This template has no tokenizer for the loader {loader!r}, only for {old.loader!r}."
        ) from None


def _followed(old: Template, sources: Mapping[str, str], vocabulary: Vocabulary) -> dict[str, Any]:
    """Roles, control tokens and allowed tags move as their defaults move, so an author's edits stay."""
    if sources == old.sources and vocabulary is old.vocabulary:
        return {}
    before = control.defaults(old.sources.values(), old.vocabulary, old.special_tokens, old.stop_ids)
    after = control.defaults(sources.values(), vocabulary, old.special_tokens, old.stop_ids)
    tags = _moved(old.allow.get("assistant", ()), before.reply_tags, after.reply_tags)
    return {
        "roles": _moved(old.roles, before.roles, after.roles),
        "control_ids": _moved(old.control_ids, before.control_ids, after.control_ids),
        "allow": {**old.allow, "assistant": tags},
    }


def _moved[Item](current: Iterable[Item], before: Collection[Item], after: Collection[Item]) -> list[Item]:
    kept = [item for item in current if item in after or item not in before]
    return kept + [item for item in after if item not in before]
