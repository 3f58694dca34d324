"""A Jinja file with no tokenizer. Each character stands in for a token, so that its text has origins."""

from functools import cache
from itertools import chain
from pathlib import Path

from tokenizers import Tokenizer, decoders, models

from rolecall.template import Template, control
from rolecall.template.provenance import Provenance
from rolecall.tokens.snapshot import Snapshot

_PROVENANCE = Provenance("no tokenizer")
_CODES = (range(0xD800), range(0xE000, 0x10000), range(0x1F000, 0x1FB00))
_SUFFIXES = (".jinja", ".jinja2", ".j2")


def is_jinja_file(name: str) -> bool:
    return Path(name).suffix.lower() in _SUFFIXES


def is_bare(template: Template) -> bool:
    return template.provenance == _PROVENANCE


@cache
def base() -> Template:
    """It has no source yet. Each special token is written as its variable's name."""
    pieces = chain((f"<0x{byte:02X}>" for byte in range(256)), map(chr, chain(*_CODES)))
    tokenizer = Tokenizer(models.BPE({each: n for n, each in enumerate(pieces)}, [], byte_fallback=True))
    tokenizer.decoder = decoders.Sequence([decoders.ByteFallback(), decoders.Fuse()])
    return Template(
        sources={},
        snapshots={"file": Snapshot.of(tokenizer.to_str().encode())},
        loader="file",
        special_tokens={name: f"⟨{name}⟩" for name in ("bos_token", "eos_token", "pad_token", "unk_token")},
        roles=control.STANDARD_ROLES,
        stop_ids=[],
        stop_strings=[],
        control_ids=[],
        allow={},
        provenance=_PROVENANCE,
    )
