"""A copy of a GGUF that holds a version's template, token types and stops."""

import dataclasses
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

from rolecall.errors import ExportError, LossyExportError
from rolecall.formats import gguf
from rolecall.formats.export import Export, Step
from rolecall.formats.gguf import TEMPLATE, conversion, proof, stops, writing
from rolecall.formats.gguf.header import Header, opened, parse
from rolecall.formats.gguf.plan import Plan
from rolecall.formats.gguf.tokens import PREFIX, Tokens
from rolecall.template import Template, parser_names
from rolecall.template.provenance import Provenance

_Keys = dict[str, writing.Value | None]


@dataclass(frozen=True, kw_only=True)
class Mended(Export):
    """It has no `files`, as the copy holds everything. `changes` are what differs from the source file."""

    changes: tuple[str, ...]


def mend(template: Template, source_path: Path, out_path: Path, lossy: bool = False) -> Mended:
    """The tensors are streamed as they are, and `out_path` is either whole or untouched."""
    with opened(source_path) as file:
        writing.output(out_path, source_path)
        tokens = Tokens(parse(file, source_path.name))
        if fault := conversion.other_vocabulary(template, tokens):
            raise ExportError(f"This GGUF has another vocabulary than the template: {fault}.")
        plan = Plan(template)
        keys = _templates(plan, tokens.header) | _ids(plan, tokens) | _types(template, tokens)
        mended = _outcome(plan, tokens, Tokens(_with(tokens.header, keys)), out_path)
        if mended.losses and not lossy:
            raise LossyExportError(f"Even mended, this GGUF would be lossy. {' '.join(mended.losses)}")
        writing.copy(file, tokens.header, keys, out_path)
    return mended


def _templates(plan: Plan, header: Header) -> _Keys:
    sources = {conversion.stored_name(name): text for name, text in plan.template.sources.items()}
    names = [name for name in sources if name != "default"]
    old: _Keys = {key: None for key in header.values if key.startswith(TEMPLATE)}
    named = {f"{TEMPLATE}.{name}": plan.written(sources[name]) for name in names}
    return old | named | {TEMPLATE: plan.written(sources["default"]), f"{TEMPLATE}s": names or None}


def _ids(plan: Plan, tokens: Tokens) -> _Keys:
    """A stop that only the file's keys for fill-in-the-middle name is not the version's."""
    by_name = stops.stop_ids(tokens.ids, {})
    stray = [key for key in stops.KEYS[3:] if tokens.keyed.get(key) not in (None, *by_name, *plan.wanted)]
    keys: _Keys = {f"{PREFIX}{key}_token_id": None for key in stray}
    return keys | plan.keys


def _types(template: Template, tokens: Tokens) -> _Keys:
    right = conversion.right_types(template, tokens)
    types = [right.get(i, kind) for i, kind in enumerate(tokens.types)]
    return {f"{PREFIX}token_type": types} if right else {}


def _with(header: Header, keys: Mapping[str, writing.Value | None]) -> Header:
    stored = {key: value.encode() if isinstance(value, str) else value for key, value in keys.items()}
    values = {key: value for key, value in {**header.values, **stored}.items() if value is not None}
    return dataclasses.replace(header, values=values)


def _outcome(plan: Plan, before: Tokens, after: Tokens, out_path: Path) -> Mended:
    converted = gguf.read(after, Provenance())
    proved = proof.prove(plan, converted.snapshot)
    splitting = conversion.other_splitting(plan.template, after, converted)
    notes = [Step("A GGUF cannot hold stop strings or the server's options, so start it with this command.")]
    if before.header.get("split.count", int, 1) > 1:
        notes.append(Step("Name the copy as the first part was named, and keep the other parts beside it."))
    return Mended(
        files={},
        changes=tuple(_changes(plan.template, before, after)),
        command=plan.command(str(out_path), out_path.stem),
        losses=(
            *parser_names.faults(plan.template, "llama-cpp"),
            *proved.losses,
            *[f"The pre-tokenizer differs: {splitting}"] * bool(splitting),
        ),
        notes=(*notes, *proved.notes),
        proved=len(proved.matched),
    )


def _changes(template: Template, before: Tokens, after: Tokens) -> Iterator[str]:
    old, new = ({key: t.header.values[key] for key in gguf.template_keys(t)} for t in (before, after))
    if old != new:
        yield "The template is replaced." if old else "The template is added."
    if retyped := conversion.right_types(template, before):
        yield f"The token type is corrected for {proof.tokens_named(template, retyped)}."
    for words, these, others in (("now", after, before), ("no longer", before, after)):
        if ids := [i for i in these.stop_ids if i not in others.stop_ids]:
            yield f"A reply {words} ends at {proof.tokens_named(template, ids)}."
    if before.keyed.get("bos") != after.keyed.get("bos"):
        yield f"BOS is now {proof.tokens_named(template, [after.keyed['bos']])}."
    for key, was, now in (("bos", before.adds_bos, after.adds_bos), ("eos", before.adds_eos, after.adds_eos)):
        if was != now:
            yield f"`add_{key}_token` is now {str(now).lower()}."
