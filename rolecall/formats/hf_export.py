"""A folder that AutoTokenizer loads to a template's IDs.

It holds the snapshot and names the one class that takes a tokenizer.json as it is, so the loader is moot.
"""

import dataclasses
import re
from collections.abc import Mapping
from functools import lru_cache
from typing import Any

from rolecall.conversation import Conversation
from rolecall.errors import ExportError
from rolecall.formats import loaders, model_settings, portable, response_template, tokenizer_config
from rolecall.formats.export import Export, Step, Target
from rolecall.formats.export_folder import as_json
from rolecall.formats.model_files import NAMED_TEMPLATES, ModelFiles
from rolecall.formats.model_settings import GENERATION
from rolecall.formats.proof import Proof
from rolecall.io.text import read_text
from rolecall.io.wording import listed
from rolecall.probes import PROBES
from rolecall.template import Template
from rolecall.template.probing import text_of
from rolecall.tokens.snapshot import Snapshot

_COMMAND = """python -c 'from transformers import AutoTokenizer; print(AutoTokenizer.from_pretrained("."))'"""
_COPYING = Step(
    "If you copy these files over a model's, delete its `chat_template.json` and its own "
    f"`{NAMED_TEMPLATES}`. Beside the config.json of a few model types, such as `qwen2`, AutoTokenizer "
    "ignores the class named here and rebuilds the tokenizer. There, use `PreTrainedTokenizerFast`, "
    "or load this folder itself."
)
_UNKNOWN = Step(
    "The model's own tokenizer settings, such as `model_max_length` and `padding_side`, were not at hand, so "
    f"`{model_settings.TOKENIZER}` lacks them. To keep them, give the model's folder as `--weights FOLDER`."
)
_SAMPLING = Step(
    f"`{GENERATION}` holds the stops but no sampling defaults, such as temperature, and takes the place of "
    "the model's own. To keep those, copy them into it. `rolecall export` does so when it is given "
    "`--weights FOLDER` or `--generation-config FILE`."
)


def export(template: Template, target: Target) -> Export:
    response = response_template.exported(template)
    written = files(template, target, response.value)
    sources = {name: read_text(written[_path(name)], name) for name in template.sources}
    named = {
        f"source {name}": dataclasses.replace(PROBES["multi-turn"], chat_template=name)
        for name in sources.keys() - {"default"}
    }
    matched, losses, eos_notes = prove(template, sources, {**PROBES, **named})
    notes = [*eos_notes, *response.notes, *sampling_notes(target, template), _COPYING]
    if template.stop_strings:
        notes.append(Step("`generate` applies the stop strings only if you give it `tokenizer=`."))
    if template.parsers:
        notes.append("transformers has no place for the servers' parsers. Each server's own export has them.")
    return Export(
        files=written, command=_COMMAND, losses=tuple(losses), notes=tuple(notes), proved=len(matched)
    )


def files(template: Template, target: Target, response: Mapping[str, Any] | None = None) -> dict[str, bytes]:
    if len({name.lower() for name in template.sources}) < len(template.sources):
        raise ExportError("Two sources' names differ only in letter case, so they cannot both be files.")
    tokens = special_tokens(template)
    sources = {
        _path(name): portable.with_defaults(source, template, tokens).encode()
        for name, source in template.sources.items()
    }
    return sources | {
        GENERATION: as_json(_generation_config(template, target)),
        "tokenizer_config.json": tokenizer_config.written(template, tokens, response),
        "tokenizer.json": template.snapshot.read(),
    }


def prove(template: Template, sources: Mapping[str, str], probes: Mapping[str, Conversation]) -> Proof:
    """Run these sources on what the real AutoTokenizer makes of the exported files, and on nothing else."""
    tokens = special_tokens(template)
    built = _auto_tokenizer(template.snapshot, tokenizer_config.written(template, tokens))
    served = dataclasses.replace(
        template,
        sources=sources,
        snapshots={template.loader: built.snapshot},
        special_tokens=built.special_tokens,
        variables={},
    )
    pairs = {name: (_ids(template, probe), _ids(served, probe)) for name, probe in probes.items()}
    matched = [name for name, (ours, theirs) in pairs.items() if ours == theirs and ours is not None]
    losses, notes = [], []
    if differing := [name for name, (ours, theirs) in pairs.items() if ours != theirs]:
        losses.append(f"These probes get other IDs: {listed(differing)}.")
    old, new = template.special_tokens.get("eos_token"), tokens.get("eos_token")
    if eos_id(template) not in (None, *template.stop_ids):
        losses.append(f"Servers also stop at the tokenizer's EOS, `{old}`.")
    if old != new:
        notes.append(
            f"The tokenizer's EOS is now `{new}`, as `{old}` is no stop. The source still writes `{old}`."
        )
    return Proof(matched, losses, notes)


def _ids(template: Template, conversation: Conversation) -> list[int] | None:
    """As transformers encodes a prompt."""
    text = text_of(template, conversation)
    return None if text is None else template.vocabulary.tokenizer.encode(text, add_special_tokens=False).ids


def special_tokens(template: Template) -> dict[str, str]:
    """Servers stop at the tokenizer's EOS whatever else they are told, so it has to be one of the stops."""
    tokens = dict(template.special_tokens)
    if template.eos_id is not None and template.eos_id not in template.stop_ids:
        added = template.vocabulary.added_texts
        stops = (added[stop][0] for stop in template.stop_ids if stop in added and added[stop][1])
        tokens["eos_token"] = next(stops, tokens["eos_token"])
    return tokens


def eos_id(template: Template) -> int | None:
    text = special_tokens(template).get("eos_token")
    return template.vocabulary.id_of(text) if text else None


def sampling_notes(target: Target, template: Template) -> list[str]:
    return [_SAMPLING] if _own_generation_config(template, target) is None else []


def with_settings_told(export: Export, template: Template) -> Export:
    """An export that holds a tokenizer's config says so if it could not keep the model's own settings."""
    is_unknown = template.model_settings is None and any(
        name.endswith(model_settings.TOKENIZER) for name in export.files
    )
    notes = (*[_UNKNOWN] * is_unknown, *export.notes)
    return dataclasses.replace(export, notes=notes, lacks_settings=is_unknown or _SAMPLING in notes)


def _own_generation_config(template: Template, target: Target) -> dict[str, Any] | None:
    """None if it is unknown. Other weights than the template's own may have other defaults."""
    if target.generation_config is not None:
        return ModelFiles({GENERATION: target.generation_config}).json(GENERATION)
    if template.model_settings is None or not target.has_weights_of(template):
        return None
    return model_settings.values(template.model_settings, GENERATION)


def _generation_config(template: Template, target: Target) -> dict[str, Any]:
    # With _from_model_config, transformers may rebuild the stops from config.json.
    replaced = ("eos_token_id", "stop_strings", "_from_model_config")
    own = _own_generation_config(template, target) or {}
    kept = {key: value for key, value in own.items() if key not in replaced}
    stops = {"eos_token_id": template.stop_ids, "stop_strings": template.stop_strings}
    return kept | _named_ids(template, kept) | {key: value for key, value in stops.items() if value}


def _named_ids(template: Template, config: Mapping[str, Any]) -> dict[str, int]:
    """The model's own config would go on naming the BOS and pad of the vocabulary that it came with."""
    texts = {f"{name}_id": template.special_tokens.get(name) for name in ("bos_token", "pad_token")}
    ids = {key: template.vocabulary.id_of(text) for key, text in texts.items() if text and key in config}
    return {key: token_id for key, token_id in ids.items() if token_id is not None}


def _path(name: str) -> str:
    if not re.fullmatch(r"\w[\w .-]{0,99}", name):
        raise ExportError(f"The source {name!r:.60} cannot be a file. Name it with letters and digits.")
    return "chat_template.jinja" if name == "default" else f"{NAMED_TEMPLATES}/{name}.jinja"


@lru_cache(maxsize=2)
def _auto_tokenizer(snapshot: Snapshot, config: bytes) -> loaders.Built:
    written = {"tokenizer.json": snapshot.read(), "tokenizer_config.json": config}
    return loaders.build(ModelFiles(written), "transformers")
