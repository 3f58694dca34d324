"""Adding tokens, renaming reserved ones, and setting EOS and pad."""

import dataclasses
from collections.abc import Iterable, Mapping
from functools import partial
from typing import Any

from rolecall.errors import FieldError, LoadError
from rolecall.template import Template, control, fields
from rolecall.tokens.boundaries import pattern_of
from rolecall.tokens.snapshot import LazySnapshots, Loader, Snapshot
from rolecall.vocabulary import pipeline, spelling
from rolecall.vocabulary.pipeline import Plan

Name = str | int


def edit(
    template: Template,
    *,
    add_control: Iterable[str] = (),
    add: Iterable[str] = (),
    rename: Mapping[Name, str] | Iterable[tuple[Name, str]] = (),
    eos: Name | None = None,
    pad: Name | None = None,
) -> Template:
    """A new template, in which every token that is not named here keeps its text and its ID.

    New tokens get the next IDs, control tokens first. A token to rename, `eos` and `pad` are given by text
    or by ID, and the last two may be new in this same edit. A new EOS joins the stops.
    """
    pairs = list(rename.items() if isinstance(rename, Mapping) else rename)
    plan = _plan(template, fields.as_list(add_control, "add_control"), fields.as_list(add, "add"), pairs)
    if plan.added or plan.renamed:
        template = _retokenized(template, plan)
    if eos is not None:
        template = _with_special(template, "eos_token", *spelling.special(eos, template.vocabulary, "EOS"))
    if pad is not None:
        template = _with_special(template, "pad_token", *spelling.special(pad, template.vocabulary, "pad"))
    return template


def with_reply_tags(template: Template, tags: Iterable[str]) -> Template:
    if "assistant" not in template.roles:
        return template
    allowed = (*template.allow.get("assistant", ()), *tags)
    return dataclasses.replace(template, allow={**template.allow, "assistant": allowed})


def _plan(template: Template, controls: list[str], plain: list[str], pairs: list[tuple[Name, str]]) -> Plan:
    old, new = [spelling.reserved(name, template.vocabulary) for name, _ in pairs], [to for _, to in pairs]
    spelling.check_once(old)
    spelling.check_new([*new, *controls, *plain], template, old)
    return Plan(dict(zip(old, new, strict=True)), dict.fromkeys(controls, True) | dict.fromkeys(plain, False))


def _retokenized(old: Template, plan: Plan) -> Template:
    names, snapshot = plan.renamed, pipeline.edited(old.snapshot, plan)
    parts = old.authored_reply_format
    other = partial(_for_loader, old.snapshots, plan, {old.snapshot.hash: snapshot})
    new = dataclasses.replace(
        old,
        snapshots=LazySnapshots(other, {old.loader: snapshot}),
        special_tokens={name: names.get(text, text) for name, text in old.special_tokens.items()},
        stop_strings=[names.get(text, text) for text in old.stop_strings],
        allow={role: [names.get(tag, tag) for tag in tags] for role, tags in old.allow.items()},
        authored_reply_format=parts and fields.reply_format(_respelled(parts, names)),
    )
    usual, asked = control.defaults_of(new), {*names.values(), *filter(plan.added.get, plan.added)}
    tags = {
        i: text
        for i, (text, _) in new.vocabulary.added_texts.items()
        if text in asked and control.is_plain_tag(text)
    }
    gained = {*tags, *(i for i in usual.control_ids if new.vocabulary.text(i) in asked)}
    new = dataclasses.replace(new, control_ids={*old.control_ids, *gained})
    return with_reply_tags(new, asked.intersection(usual.reply_tags).union(tags.values()))


def _respelled(value: Any, names: Mapping[str, str]) -> Any:
    """The model still writes the same ID, so a marker follows its token's new name."""
    if isinstance(value, Mapping):
        return {key: _respelled(each, names) for key, each in value.items()}
    return pattern_of(names).sub(lambda found: names[found[0]], value) if isinstance(value, str) else value


def _for_loader(
    snapshots: Mapping[Loader, Snapshot], plan: Plan, done: Mapping[str, Snapshot], loader: Loader
) -> Snapshot:
    try:
        return done.get(snapshots[loader].hash) or pipeline.edited(snapshots[loader], plan)
    except FieldError as error:
        raise LoadError(f"The loader {loader!r} cannot take this vocabulary. {error}") from None


def _with_special(template: Template, name: str, token_id: int, text: str) -> Template:
    """No input may spell it: in a reply it would end the turn, or be masked as padding."""
    joins_stops = name == "eos_token" and token_id not in template.stop_ids
    return dataclasses.replace(
        template,
        special_tokens={**template.special_tokens, name: text},
        stop_ids=(token_id, *template.stop_ids) if joins_stops else template.stop_ids,
        control_ids={*template.control_ids, token_id},
        allow={role: [tag for tag in tags if tag != text] for role, tags in template.allow.items()},
    )
