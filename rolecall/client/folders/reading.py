"""Reading a folder back."""

from pathlib import Path
from typing import Any, NamedTuple

from rolecall.client.folders import cache, jinja_files
from rolecall.client.folders.settings import ControlIds, Settings, Whitespace, expanded, read_settings
from rolecall.client.remote import Remote
from rolecall.errors import FieldError, LoadError
from rolecall.formats.model_files import SETTINGS
from rolecall.io.text import parse_json
from rolecall.layout import Layout, layout_from
from rolecall.template import Template, control, fields
from rolecall.template.content import checked, content_of
from rolecall.template.provenance import Provenance
from rolecall.tokens.snapshot import hash_of
from rolecall.tokens.vocabulary import Vocabulary, vocabulary_of


class Folder(NamedTuple):
    settings: Settings
    template: Template


def settings_in(path: Path) -> Settings:
    found = jinja_files.entries(path, SETTINGS)
    if not found:
        raise LoadError(f"There is no {SETTINGS} in {path}. Get a folder with `rolecall pull NAME`.")
    return read_settings(found[0])


def read(path: Path, remote: Remote | None = None) -> Folder:
    settings = settings_in(path)
    try:
        return Folder(settings, _template(path, settings, remote))
    except FieldError as error:
        raise FieldError(f"{path / SETTINGS}: {error}") from None


def _template(path: Path, settings: Settings, remote: Remote | None) -> Template:
    sources, layout = _sources(path, settings)
    snapshots = cache.snapshots(settings.tokenizer.hashes, remote)
    loader, pulled = settings.tokenizer.loader, settings.pulled
    if loader not in snapshots:
        raise FieldError(f"[tokenizer] has no hash for the loader {loader!r}.")
    given: dict[str, Any] = {"special_tokens": {}, "stop_strings": []} | content_of(settings)
    given |= {"sources": sources, "loader": loader, "variables": settings.variables}
    if isinstance(settings.variables, str):
        given["variables"] = parse_json(settings.variables, f"variables in {SETTINGS}")
    content = checked(given)
    return Template(
        **content | _following(content, settings.control_ids, vocabulary_of(snapshots[loader])),
        authored_layout=layout,
        snapshots=snapshots,
        provenance=Provenance(pulled.source, pulled.revision),
        config_stops=pulled.config_stops,
        model_settings=pulled.model_settings,
    )


def _following(given: dict[str, Any], edits: ControlIds, vocabulary: Vocabulary) -> dict[str, Any]:
    """The fields that follow the sources, as in the playground, unless the settings say otherwise."""
    usual = control.defaults(
        given["sources"].values(), vocabulary, given["special_tokens"], given["stop_ids"]
    )
    roles = fields.roles(given.get("roles", usual.roles))
    ids = (usual.control_ids | expanded(edits.add)) - expanded(edits.remove)
    tags = {"assistant": usual.reply_tags} if "assistant" in roles else {}
    allow = fields.allow(given.get("allow", tags), roles, vocabulary)
    return {"roles": roles, "control_ids": fields.control_ids(ids, vocabulary), "allow": allow}


def _sources(path: Path, settings: Settings) -> tuple[dict[str, str], Layout | None]:
    files = jinja_files.found_in(path)
    layout = None if settings.layout is None else layout_from(settings.layout)
    if layout and not files:
        return fields.sources(layout.to_jinja()), layout
    for name, file in jinja_files.paths_for(settings.sources).items():
        if name not in files:
            raise LoadError(f"{path / file} is missing. To drop it, remove [sources.{name}] from {SETTINGS}.")
    texts = {
        name: jinja_files.read_source(file, settings.sources.get(name, Whitespace()))
        for name, file in files.items()
    }
    return fields.sources(texts), layout and _still_true(layout, texts, settings)


def _still_true(layout: Layout, sources: dict[str, str], settings: Settings) -> Layout | None:
    """An edit of the Jinja ends the layout. An edit of the layout must not go unnoticed."""
    if sources == {"default": layout.to_jinja()}:
        return layout
    if hash_of(layout.to_jinja().encode()) == settings.pulled.layout:
        return None
    raise FieldError(
        f"[layout] was edited, and no longer compiles to {jinja_files.DEFAULT}. "
        "Remove that file to use the layout, or [layout] to use the file."
    )
