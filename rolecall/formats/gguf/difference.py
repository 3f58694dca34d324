"""A model against its GGUF: a comparison without what only the file format changes."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from rolecall import vocabulary
from rolecall.comparison import Comparison, reply_fields, wording
from rolecall.comparison.verdicts import verdict_of
from rolecall.formats.gguf import conversion, header
from rolecall.formats.gguf.tokens import Tokens
from rolecall.template import Template

# `Conversion.lost` speaks of these. A special token or a variable matters only where it changes a prompt.
_EXPLAINED = ("Stop tokens", "Stop strings", "Control tokens", "Special tokens", "Tokenizer")
# A GGUF has no place for an authored format or a response template, and the rest shows in prompts.
_LEFT_OUT = (*_EXPLAINED, *reply_fields.TITLES)
_NFC = "llama.cpp does not normalize Unicode, and the original does. Text that is not NFC gets other IDs."


class Conversion(NamedTuple):
    """In `lost` and `notes`, backticks quote exact text."""

    comparison: Comparison
    lost: tuple[str, ...]
    notes: tuple[str, ...]


def explain(original: Template, path: Path, converted: Template, comparison: Comparison) -> Conversion:
    tokens = Tokens(header.read(path))
    lost = [*_lost_sources(original, converted, comparison), *conversion.losses(original, tokens, converted)]
    notes = [*conversion.notes(original, tokens), *[_NFC] * _drops_nfc(original, converted)]
    fields = tuple(field for field in comparison.fields if field.name not in _LEFT_OUT)
    # The file holds another kind of tokenizer, so equal IDs are tried and never proved.
    verdict = verdict_of(is_proved=False, has_difference=bool(lost or fields or comparison.changed))
    # The weights were converted too, and the tokens that pad a GGUF's vocabulary need no training.
    of_weights = vocabulary.notes(original, converted)
    warnings = tuple(warning for warning in comparison.warnings if warning not in of_weights)
    differs = verdict == "differs" or bool(comparison.unreached)
    update = {"verdict": verdict, "fields": fields, "differs": differs, "warnings": warnings}
    if original.sources and not converted.sources:
        update["groups"] = ()
    explained = comparison.model_copy(update=update)
    summary = _summary(original, converted, explained, bool(lost))
    return Conversion(explained.model_copy(update={"summary": summary}), tuple(lost), tuple(notes))


def _summary(original: Template, converted: Template, comparison: Comparison, has_lost: bool) -> str:
    heading, tried = wording.VERDICTS[comparison.verdict], wording.of_tried(comparison.tried)
    if not converted.sources:
        if original.sources:
            return f"{heading}: no conversation can be rendered with the GGUF."
        return wording.of_nothing_rendered(comparison.verdict)
    if has_lost and not comparison.changed:
        return f"{heading}: no ID changes in {tried}, but something was lost."
    if not comparison.differs:
        return f"{heading} in the conversion: {tried} have the same IDs, and every stop is kept."
    return wording.of_verdict(comparison)


def _lost_sources(original: Template, converted: Template, comparison: Comparison) -> Iterator[str]:
    if original.sources and not converted.sources:
        yield "Template: the GGUF has none, so llama-server falls back on ChatML."
        return
    missing = [name for name in original.sources if conversion.stored_name(name) not in converted.sources]
    if missing:
        yield f"Template: the GGUF lacks these named sources: {', '.join(missing)}."
    if any(group.kind != "ids" for group in comparison.groups):
        has_bos = converted.source.endswith(original.source) and converted.source != original.source
        cause = "`add_bos_token` adds a BOS that the original does not write"
        yield f"Template: {cause if has_bos else 'the GGUF renders other text'}."


def _drops_nfc(original: Template, converted: Template) -> bool:
    alike = (
        {tuple(each.encode_text(text).ids) for text in ("é", "e\u0301")} for each in (original, converted)
    )
    return [len(each) for each in alike] == [1, 2]
