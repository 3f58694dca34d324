"""`load`: a template from wherever it is kept."""

import os
from pathlib import Path
from typing import Unpack

from rolecall import limits, names
from rolecall.errors import FieldError, LoadError
from rolecall.formats import gguf, hf, model_files, template_files
from rolecall.formats.export_folder import RECORD
from rolecall.formats.model_files import GGUF, MLC_CONFIG, SETTINGS, VOCABULARIES, ModelFiles
from rolecall.io.text import read_file
from rolecall.template import Template, fields
from rolecall.template.keywords import Keywords
from rolecall.tokens.snapshot import Loader
lazy from rolecall import bundle
lazy from rolecall.client.folders import reading as pulled
lazy from rolecall.formats import fastchat, hub, mlc, serving


def load(
    source: str | os.PathLike[str],
    *,
    template_file: str | os.PathLike[str] | None = None,
    **changes: Unpack[Keywords],
) -> Template:
    """Load a hub name (`org/model` or `org/model@revision`), a model's or pulled folder, a GGUF or a bundle.

    `template_file` puts a Jinja file, or FastChat's, MLC's or SGLang's JSON, on that tokenizer.
    The other keywords are those of `Template.replace`.
    """
    if template_file is not None and changes.keys() & {"template", "layout"}:
        raise FieldError("Give only one of template_file, template and layout.")
    template = _read(source, changes.get("loader"))
    if template_file is not None:
        path = Path(os.path.expanduser(template_file))  # noqa: PTH111
        base = template.replace(loader=changes.get("loader", template.loader))
        template = _with_file(base, path)
    return template.replace(**changes) if changes else template


def read_files(files: ModelFiles, loader: Loader | None = None) -> Template:
    """A GGUF's header comes before other tokenizer files, and MLC's config before any other template."""
    if GGUF in files.files:
        template = gguf.read_header_bytes(files.files[GGUF], files.provenance)
        template = template.replace(loader=fields.loader(loader)) if loader else template
    else:
        template = hf.read(files, loader)
    if MLC_CONFIG in files.files:
        return template_files.apply(template, files.files[MLC_CONFIG], MLC_CONFIG)
    return template


def _with_file(base: Template, path: Path) -> Template:
    return template_files.apply(base, read_file(path, limits.SOURCE, template_files.SLACK), str(path))


def _read(source: str | os.PathLike[str], loader: Loader | None) -> Template:
    name = os.fspath(source)
    path = Path(os.path.expanduser(name))  # noqa: PTH111
    # These two answer False for a name that no file could have, where Path's own raise.
    if name and os.path.isdir(path):  # noqa: PTH112
        return _read_folder(path, loader)
    if os.path.isfile(path):  # noqa: PTH113
        if path.name.lower() == SETTINGS:
            return _read_folder(path.parent, loader)
        if path.suffix.lower() == ".gguf":
            return gguf.read_file(path)
        model_files.refuse_mistrals_own([path.name])
        if model_files.canonical_name(path.name) or path.suffix.lower() == ".safetensors":
            raise LoadError(f"{name} is one of a model's files. Give their folder, a hub name or a bundle.")
        _refuse_bare_templates([path])
        return bundle.parse(read_file(path, limits.BUNDLE), path.name).to_template()
    if (
        not isinstance(source, str)
        or name.startswith((".", "/", "~"))
        or name.lower().endswith((".json", ".gguf"))
    ):
        raise LoadError(f"There is no file or folder {name!r}.")
    return read_files(_download(name), loader)


def _download(name: str) -> ModelFiles:
    try:
        return hub.download(name)
    except LoadError as error:
        if names.problem_of(name.lower()):
            raise
        # Few hub names lack an owner, so this was more likely meant as a folder or a registry's template.
        raise type(error)(
            f"There is no file or folder {name!r}. {error} "
            f"For a template in a registry, run `rolecall pull {name}` first."
        ) from error


def _read_folder(path: Path, loader: Loader | None) -> Template:
    if (path / RECORD).is_file() and (path / serving.FILE).is_file() and (path / serving.TOKENIZER).is_dir():
        # An export for vLLM or SGLang, whose server reads the file in place of the tokenizer's sources.
        return _with_file(_read_folder(path / serving.TOKENIZER, loader), path / serving.FILE)
    if not any(entry.name.lower() == SETTINGS for entry in path.glob("*")):
        files = ModelFiles.from_folder(path)
        if files.files.keys().isdisjoint((*VOCABULARIES, GGUF, "tokenizer_config.json")):
            if (path / RECORD).is_file():
                raise LoadError(
                    f"{path} is an export for a server, without a tokenizer. Give what it was exported from: "
                    "the model, or the folder that `rolecall pull` writes without --format."
                )
            _refuse_bare_templates(sorted(path.glob("*")))
        return read_files(files, loader)
    return pulled.read(path).template


def _refuse_bare_templates(paths: list[Path]) -> None:
    for path in paths:
        if path.suffix.lower() == ".jinja" or path.name.lower() in (fastchat.FILE, mlc.FILE):
            raise LoadError(
                f"{path} is a template without a tokenizer. Give the model, and this file as --template "
                "(template_file in Python)."
            )
    for path in paths:
        if path.name.lower().startswith("modelfile"):
            raise LoadError(f"{path} is an Ollama Modelfile. Give the GGUF that its FROM line names.")
