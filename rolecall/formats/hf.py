"""A Hugging Face model's files, read with transformers' order of precedence."""

from collections.abc import Iterator, Mapping
from functools import partial
from typing import Any

from rolecall.errors import LoadError
from rolecall.formats import loaders, model_settings, response_template
from rolecall.formats.model_files import NAMED_TEMPLATES, VOCABULARIES, ModelFiles
from rolecall.io.text import read_text
from rolecall.template import Template, control, fields
from rolecall.tokens.snapshot import LazySnapshots, Loader, Snapshot
from rolecall.tokens.vocabulary import Vocabulary, vocabulary_of


def read(files: ModelFiles, loader: Loader | None = None) -> Template:
    """Asking for the loader `file` accepts a tokenizer.json whose config names remote code."""
    if files.files.keys().isdisjoint(VOCABULARIES):
        loaders.refuse_remote_code(files)
        raise LoadError(
            f"There is no tokenizer.json among the files of {files.provenance.source or 'this model'}. "
            "An adapter or a GGUF repository often has none: import its base model instead."
        )
    if loader is None:
        loaders.refuse_remote_code(files)
        loader = loaders.default(files)
    sources = fields.sources(_sources(files))
    generation = files.json("generation_config.json")
    built = loaders.build(files, fields.loader(loader))
    vocabulary = vocabulary_of(built.snapshot)
    special_tokens = _special_tokens(files, built, loader, vocabulary)
    named = named_stop_ids(files, special_tokens, vocabulary)
    stop_ids = tuple(dict.fromkeys(token_id for ids in named.values() for token_id in ids))
    start = control.defaults(sources.values(), vocabulary, special_tokens, stop_ids)
    template = Template(
        sources=sources,
        snapshots=LazySnapshots(partial(_snapshot, files), {loader: built.snapshot}),
        loader=loader,
        special_tokens=special_tokens,
        roles=start.roles,
        stop_ids=stop_ids,
        stop_strings=fields.stop_strings([text for text in _listed(generation.get("stop_strings")) if text]),
        control_ids=start.control_ids,
        allow={"assistant": start.reply_tags},
        provenance=files.provenance,
        config_stops=named,
        model_settings=model_settings.read(files.files),
    )
    return response_template.imported(template, files.json(model_settings.TOKENIZER))


def named_stop_ids(
    files: ModelFiles, special_tokens: Mapping[str, str], vocabulary: Vocabulary
) -> dict[str, list[int]]:
    """The stop IDs that each config names."""
    config = files.json("config.json")
    inner = config.get("text_config")
    eos = special_tokens.get("eos_token")
    named = {
        "generation_config.json": _listed(files.json("generation_config.json").get("eos_token_id")),
        "config.json": _listed(config.get("eos_token_id"))
        + _listed(inner.get("eos_token_id") if isinstance(inner, dict) else None),
        "tokenizer_config.json": _listed(vocabulary.id_of(eos) if eos else None),
    }
    return {file: list(_ids(values, file)) for file, values in named.items() if values}


def _ids(values: list[Any], file: str) -> Iterator[int]:
    for value in values:
        if type(value) is not int or value > fields.MAX_ID:
            raise LoadError(
                f"eos_token_id in {file} must be a token ID or a list of them, not {value!r:.40}."
            )
        # Some configs write -1 for "none".
        if value >= 0:
            yield value


def _listed(value: Any) -> list[Any]:
    return [item for item in (value if isinstance(value, list) else [value]) if item is not None]


def _snapshot(files: ModelFiles, loader: Loader) -> Snapshot:
    return loaders.build(files, loader).snapshot


def _special_tokens(
    files: ModelFiles, built: loaders.Built, loader: Loader, vocabulary: Vocabulary
) -> Mapping[str, str]:
    """Where the config names no EOS, as GPT-2's does not, the tokenizer's class has the names."""
    if loader != "file" or "eos_token" in built.special_tokens:
        return built.special_tokens
    try:
        usual = loaders.build(files, "transformers").special_tokens
    except LoadError:
        return built.special_tokens
    known = {name: text for name, text in usual.items() if vocabulary.id_of(text) in vocabulary.added}
    return known | dict(built.special_tokens)


def _sources(files: ModelFiles) -> dict[str, str]:
    """A processor's file comes first: it is what a server that takes images renders."""
    for file in ("chat_template.json", "processor_config.json"):
        if sources := sources_in(files.json(file), file):
            return sources
    paths = {"default": "chat_template.jinja"} | {
        path.removeprefix(f"{NAMED_TEMPLATES}/").removesuffix(".jinja"): path
        for path in sorted(files.files)
        if path.startswith(NAMED_TEMPLATES)
    }
    found = {name: read_text(files.files[path], path) for name, path in paths.items() if path in files.files}
    if any(found.values()):
        return found
    in_config = sources_in(files.json("tokenizer_config.json"), "tokenizer_config.json")
    if found and in_config:
        raise LoadError(
            f"{paths[min(found)]} is empty, and would hide the template in tokenizer_config.json. Remove it."
        )
    return found or in_config


def sources_in(config: Mapping[str, Any], file: str) -> dict[str, str]:
    entry = config.get("chat_template") or {}
    if isinstance(entry, list) and all(
        isinstance(item, dict) and isinstance(item.get("name"), str) for item in entry
    ):
        entry = {item["name"]: item.get("template") for item in entry}
    sources = {"default": entry} if isinstance(entry, str) else entry
    if not isinstance(sources, dict) or not all(isinstance(source, str) for source in sources.values()):
        raise LoadError(
            f"chat_template in {file} must be a string, or a list of objects with a name and a template."
        )
    return sources
