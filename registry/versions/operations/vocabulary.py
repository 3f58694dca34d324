"""Saving a change of vocabulary as a new version."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import rolecall
from registry.base import permissions
from registry.base.errors import OperationError
from registry.models import User, Version
from registry.versions.operations import imports, tokenizer_builds, versions
from rolecall import vocabulary
from rolecall.formats.model_files import GGUF, VOCABULARIES, ModelFiles
from rolecall.vocabulary.missing import missing

_MOST_NAMED = 3


@dataclass(frozen=True)
class Edit:
    add_control: Sequence[str] = ()
    add: Sequence[str] = ()
    rename: Sequence[tuple[str, str]] = ()
    eos: str | None = None
    pad: str | None = None


def edit(parent: Version, given: Edit, author: User, message: str = "") -> versions.Saved:
    permissions.require_author(author)
    content = tokenizer_builds.edit(parent.to_template(), vars(given))
    return _save(parent, content, author, message.strip() or _message(given))


def add_markers(parent: Version, content: rolecall.Template, author: User) -> versions.Saved:
    """Save `content`, an edit of `parent`, with its layout's markers as tokens, and with its stop."""
    permissions.require_author(author)
    lacks = content.authored_layout and missing(content, content.authored_layout)
    if not (lacks and lacks.markers):
        raise OperationError("This template has no layout with a marker that is not a token.")
    given = Edit(add_control=lacks.markers, eos=lacks.eos)
    if lacks.stop_string:
        content = content.replace(stop_strings=[*content.stop_strings, lacks.stop_string])
    return _save(parent, tokenizer_builds.edit(content, vars(given)), author, _message(given))


def take_tokenizer(parent: Version, donor: str, author: User, message: str = "") -> versions.Saved:
    """`donor` is `NAME`, `NAME@LABEL` or `NAME@v3`."""
    permissions.require_author(author)
    if not donor.strip():
        raise OperationError("Name the template whose tokenizer to take.")
    version = imports.version_named(donor)
    content = vocabulary.replace_tokenizer(parent.to_template(), version.to_template())
    usual = f"Take the tokenizer of {version.template} {version}"
    return _save(parent, content, author, message.strip() or usual)


def upload_tokenizer(
    parent: Version, named: Iterable[tuple[str, bytes]], author: User, message: str = ""
) -> versions.Saved:
    """`named` is as `uploads.read` gives it."""
    permissions.require_author(author)
    files = ModelFiles.collect(named, imports.UPLOAD)
    if files.files.keys().isdisjoint((*VOCABULARIES, GGUF)):
        raise OperationError(
            "None of these files is a tokenizer. "
            "Choose a GGUF, or tokenizer.json or tokenizer.model and the configs beside it."
        )
    content = vocabulary.replace_tokenizer(parent.to_template(), tokenizer_builds.read(files))
    return _save(parent, content, author, message.strip() or "Take the tokenizer of uploaded files")


def _save(parent: Version, content: rolecall.Template, author: User, message: str) -> versions.Saved:
    """The original files stay the parent's, since they describe the weights."""
    return versions.save_version(parent.template, parent, content, author, message)


def _message(given: Edit) -> str:
    text = "; ".join(_steps(given))[: versions.MESSAGE_LIMIT]
    return text[:1].upper() + text[1:]


def _steps(given: Edit) -> Iterator[str]:
    renamed = [f"{old} to {new}" for old, new in given.rename]
    for verb, items in (("add", [*given.add_control, *given.add]), ("rename", renamed)):
        if items:
            yield f"{verb} " + (", ".join(items) if len(items) <= _MOST_NAMED else f"{len(items):,} tokens")
    yield from (f"set {name} to {text}" for name, text in (("EOS", given.eos), ("pad", given.pad)) if text)
