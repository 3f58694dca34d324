"""What a conversion to GGUF did to a model's tokens."""

import re
from collections.abc import Iterator, Sequence

from rolecall.checks.findings import quoted
from rolecall.formats.gguf import stops
from rolecall.formats.gguf.proof import tokens_named
from rolecall.formats.gguf.tokens import CONTROL, PREFIX, UNKNOWN, UNUSED, USER_DEFINED, Tokens
from rolecall.template import Template

# Each shows a way in which pre-tokenizers differ.
_SAMPLES = (
    "Order 1234567 of 2025 costs 48.50, or  3 for 100.",
    "It's theirs: WE'LL ask O'Neil, who'd know.",
    "parseHTTPResponse(userId) // a/b\n\n\tif x:\r\n        return {'a': [1]}\n",
    "$price #tag @name (note) ...end!\n\n- item\n",
    "Größe Привет 自転車のチューブ abc自転車 🚲",
    " spaces   between words ",
)


def stored_name(name: str) -> str:
    """A source's name as a GGUF spells it."""
    return re.sub("[^A-Za-z0-9]", "_", name)


def other_vocabulary(template: Template, tokens: Tokens) -> str:
    """How the vocabularies differ, if they do. Padding, and tokens past the weights' end, do not count."""
    vocabulary = template.vocabulary
    for index, text in enumerate(tokens.texts):
        own = vocabulary.tokenizer.id_to_token(index)
        if own != text and not _is_respelled(template, tokens, index):
            return (
                f"token {index} is {quoted(text)} in {tokens.header.name}, and {quoted(own)} in the original"
            )
    past = range(len(tokens.texts), vocabulary.size)
    if absent := [i for i in past if i not in vocabulary.added or i in template.stop_ids]:
        return f"{tokens.header.name} lacks {tokens_named(template, absent[:7])}"
    return ""


def _is_respelled(template: Template, tokens: Tokens, index: int) -> bool:
    """Converters pad the vocabulary, and write an added token's spaces as spaces."""
    added, text = template.vocabulary.added_texts.get(index), tokens.texts[index]
    if index not in template.vocabulary:
        return tokens.types[index] == UNUSED or text.startswith(("[PAD", "<dummy", "[EMPTY_"))
    return added is not None and added[0].replace("▁", " ") == text.replace("▁", " ")


def right_types(template: Template, tokens: Tokens) -> dict[int, int]:
    """The tokens whose type is wrong, with the right one.

    The server hides a control token's text, so a tag that replies hold must not become one.
    """
    tags = template.allow.get("assistant", ())
    right = {}
    for index, (text, is_special) in template.vocabulary.added_texts.items():
        if index >= len(tokens.texts) or tokens.types[index] in (CONTROL, UNKNOWN):
            continue
        kind = CONTROL if is_special and text not in tags else USER_DEFINED
        # An added token that is normalized may match only after a space, which no type can say.
        if tokens.types[index] != kind and (kind == CONTROL or tokens.texts[index] == text):
            right[index] = kind
    return right


def lost_types(original: Template, tokens: Tokens) -> str:
    if split := [i for i in right_types(original, tokens) if i not in tokens.whole]:
        return (
            f"Token types: {tokens_named(original, split)} became ordinary text, which llama.cpp splits up."
        )
    return ""


def losses(original: Template, tokens: Tokens, converted: Template) -> Iterator[str]:
    """All but the template, which a comparison shows better."""
    if fault := other_vocabulary(original, tokens):
        yield f"Vocabulary: {fault}."
        return
    if fault := lost_types(original, tokens):
        yield fault
    yield from _lost_stops(original, tokens)
    if fault := other_splitting(original, tokens, converted):
        yield f"Pre-tokenizer: {fault}"


def notes(original: Template, tokens: Tokens) -> Iterator[str]:
    if named := [i for i in tokens.stop_ids if i not in original.stop_ids and _is_named(tokens, i)]:
        yield f"llama.cpp also stops at {tokens_named(original, named)}, which it knows by name."


def other_splitting(original: Template, tokens: Tokens, converted: Template) -> str:
    for text in _SAMPLES:
        ours, theirs = original.encode_text(text).ids, converted.encode_text(text).ids
        if ours != theirs:
            setting = (
                f"`{PREFIX}pre` = {quoted(tokens.pre)}" if tokens.splitter else "its SentencePiece scores"
            )
            at = next((i for i, (a, b) in enumerate(zip(ours, theirs, strict=False)) if a != b), 0)
            return (
                f"with {setting}, llama.cpp splits {quoted(text)} into {_pieces(converted, theirs[at:])} "
                f"where the original has {_pieces(original, ours[at:])}."
            )
    return ""


def _pieces(template: Template, ids: Sequence[int]) -> str:
    return " ".join(quoted(template.vocabulary.text(i)) for i in ids[:3])


def _is_named(tokens: Tokens, token_id: int) -> bool:
    return token_id in stops.stop_ids(tokens.ids, {})


def _lost_stops(original: Template, tokens: Tokens) -> Iterator[str]:
    if missing := [i for i in original.stop_ids if i not in tokens.stop_ids]:
        yield f"Stops: llama.cpp will not stop at {tokens_named(original, missing)}."
    if extra := [i for i in tokens.stop_ids if i not in original.stop_ids and not _is_named(tokens, i)]:
        yield f"Stops: the GGUF also stops at {tokens_named(original, extra)}."
    texts = [text for text in original.stop_strings if tokens.ids.get(text) not in tokens.stop_ids]
    if texts:
        yield f"Stops: a GGUF cannot hold the stop strings {', '.join(map(quoted, texts))}."
