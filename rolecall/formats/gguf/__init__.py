"""GGUF files. This module reads a header as the template that llama-server would serve."""

from pathlib import Path

from rolecall.formats.gguf import header, pipeline, sources
from rolecall.formats.gguf.tokens import Tokens
from rolecall.template import Template, control, fields
from rolecall.template.provenance import Provenance
from rolecall.tokens.snapshot import LOADERS
from rolecall.tokens.vocabulary import vocabulary_of

TEMPLATE = "tokenizer.chat_template"


def read_file(path: Path) -> Template:
    return read(Tokens(header.read(path)), Provenance(path.name))


def read_header_bytes(data: bytes, provenance: Provenance) -> Template:
    """`data` is the start of a GGUF, at least up to the end of its last key."""
    is_named = provenance.source.lower().endswith(".gguf")
    return read(Tokens(header.parse_bytes(data, provenance.source if is_named else "The file")), provenance)


def header_of_file(path: Path) -> bytes:
    """All of a GGUF that `read_header_bytes` needs."""
    with header.opened(path) as file:
        end = header.parse(file, path.name).end
        file.seek(0)
        return file.read(end)


def read(tokens: Tokens, provenance: Provenance) -> Template:
    snapshot, found = pipeline.snapshot(tokens), fields.sources(_stored_sources(tokens))
    start = control.defaults(found.values(), vocabulary_of(snapshot), tokens.special_tokens, tokens.stop_ids)
    template = Template(
        sources=found,
        snapshots=dict.fromkeys(LOADERS, snapshot),
        loader="file",
        special_tokens=tokens.special_tokens,
        roles=start.roles,
        stop_ids=tokens.stop_ids,
        stop_strings=(),
        control_ids=start.control_ids,
        allow={"assistant": start.reply_tags},
        provenance=provenance,
    )
    adds = tokens.adds_bos, tokens.adds_eos
    return template.replace(
        template={name: sources.with_added_tokens(template, source, *adds) for name, source in found.items()}
    )


def template_keys(tokens: Tokens) -> list[str]:
    return [key for key in sorted(tokens.header.values) if key == TEMPLATE or key.startswith(f"{TEMPLATE}.")]


def _stored_sources(tokens: Tokens) -> dict[str, str]:
    found = {key[len(TEMPLATE) + 1 :] or "default": tokens.header.text(key) for key in template_keys(tokens)}
    # llama-server falls back on this one.
    if found.get("tool_use") and not found.get("default"):
        found["default"] = found["tool_use"]
    return found
