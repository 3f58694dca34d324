"""Bringing a version from the registry into a folder."""

import contextlib
import re
import shlex
from pathlib import Path
from typing import NamedTuple

from rolecall import names
from rolecall.client.folders import answers, jinja_files, pushed, reading, writing
from rolecall.client.folders.answers import Saved
from rolecall.client.folders.settings import SLUG, Settings
from rolecall.client.remote import RegistryError, Remote
from rolecall.errors import FieldError, LoadError, RolecallError
from rolecall.formats import outputs
from rolecall.formats.model_files import SETTINGS
from rolecall.io.files import explaining
from rolecall.template import Template

PRODUCTION = "production"


class Pull(NamedTuple):
    path: Path
    name: str
    label: str
    version: int
    digest: str
    written: bool
    note: str = ""
    """Where the edits that it overwrote are kept."""


def pull(
    remote: Remote,
    name: str,
    out: Path | None = None,
    label: str | None = None,
    version: int | None = None,
    force: bool = False,
) -> Pull:
    """With neither a label nor a version, it is the label that the folder follows, or production."""
    name = template_name(name)
    path = out or (Path() if _settings_of(Path(), name) else Path(name))
    with explaining(path):
        outputs.require_writable(path, path, RolecallError)
    before = _settings_of(path, name)
    label = slug(label, "a label") if label else before.label if before else PRODUCTION
    found = answers.version(remote, name, version or labelled(remote, name, label))
    template = found.to_template(remote)
    local, kept = (None, None) if force else _read_unless_unpushed(remote, path, name)
    for snapshot in template.snapshots.values():
        snapshot.read()  # into the cache, so that the folder can be checked offline
    is_there = before and (before.label, before.pulled.version) == (label, found.number)
    is_same = local and answers.same(local, found) and local.model_settings == found.model_settings
    is_current = is_there and is_same
    note = _note(remote, path, name, label, kept, found) if kept and not answers.same(kept, found) else ""
    if not is_current:
        writing.write(path, template, name, label, found.number)
    return Pull(path, name, label, found.number, found.digest, not is_current, note)


def template_name(text: str) -> str:
    if problem := names.problem_of(name := text.strip().lower()):
        raise FieldError(f"{text!r:.60} is not a template's name, which {problem}.")
    return name


def slug(text: str, subject: str) -> str:
    if not re.fullmatch(SLUG, name := text.strip().lower()):
        raise FieldError(f"{text!r:.60} is not {subject}, which has only letters, digits, - and _.")
    return name


def _settings_of(path: Path, name: str) -> Settings | None:
    with contextlib.suppress(LoadError):
        if (settings := reading.settings_in(path)).name == name:
            return settings
    return None


def labelled(remote: Remote, name: str, label: str) -> int:
    labels = answers.labels(remote, name)
    if label not in labels:
        raise RegistryError(f"{name} has no label {label!r}. It has: {', '.join(labels) or 'none'}.")
    return labels[label]


def _read_unless_unpushed(remote: Remote, path: Path, name: str) -> tuple[Template | None, Saved | None]:
    """The folder's template, and the version with its edits. It is an error if the registry lacks them."""
    if not (jinja_files.entries(path, SETTINGS) or jinja_files.found_in(path)):
        return None, None
    try:
        settings, template = reading.read(path, remote)
    except RolecallError as error:
        raise type(error)(f"{error} To overwrite what {path} holds, add --force.") from None
    if settings.name != name:
        raise LoadError(f"{path} holds {settings.name}. Choose another --out, or overwrite it with --force.")
    if answers.same(template, settings.pulled):
        return template, None
    for saved in answers.saved_since(remote, name, settings.pulled.version):
        if answers.same(saved, template):
            return template, saved
    raise LoadError(f"{path} has edits that were not pushed. Push them, or overwrite them with --force.")


def _note(remote: Remote, path: Path, name: str, label: str, kept: Saved, found: Saved) -> str:
    """How to get back pushed edits, unless this pull has their change's head or follows its release."""
    change = pushed.change_with(remote, name, kept)
    if change and (change.head.number == found.number or (change.state, change.label) == ("released", label)):
        return ""
    where = f"v{kept.number}" + (f" in change #{change.id}, which is {change.state}" if change else "")
    command = f"rolecall pull {name} --version {kept.number} --out {shlex.quote(str(path))}"
    return f"This replaced your edits, which are kept as {where}. To get them back: {command}"
