"""How two vocabularies differ, what that asks of the model's weights, and what it leaves behind."""

import json
from collections.abc import Iterator, Mapping
from functools import partial
from typing import NamedTuple

from rolecall.checks.findings import quoted
from rolecall.io.wording import counted, listed
from rolecall.template import Template
from rolecall.vocabulary.replacing import same_token

_listed = partial(listed, most=5)


class VocabularyDifference(NamedTuple):
    """Tokens by ID, as the tokenizer's file spells them. Where IDs have `moved`, none counts as renamed."""

    added: Mapping[int, str]
    renamed: Mapping[int, tuple[str, str]]
    removed: Mapping[int, str]
    moved: int


def difference(before: Template, after: Template) -> VocabularyDifference:
    if before.snapshot.hash == after.snapshot.hash:
        return VocabularyDifference({}, {}, {}, 0)
    old, new = (side.vocabulary.tokenizer.get_vocab() for side in (before, after))
    moved = sum(new.get(text, token_id) != token_id for text, token_id in old.items())
    gone = dict(sorted((old[text], text) for text in old.keys() - new.keys()))
    come = dict(sorted((new[text], text) for text in new.keys() - old.keys()))
    renamed = {} if moved else {i: (text, come[i]) for i, text in gone.items() if i in come}
    added, removed = ({i: text for i, text in side.items() if i not in renamed} for side in (come, gone))
    return VocabularyDifference(added, renamed, removed, moved)


def notes(before: Template, after: Template, rows: int | None = None) -> tuple[str, ...]:
    """`rows` is the model's number of embeddings, if that is known. In a note, backticks quote text."""
    found = difference(before, after)
    return (
        *_resizing(before.vocabulary.size, after.vocabulary.size, rows),
        *_training(found),
        *_eos(before, after),
        *(_not_carried(before, after, found) if any(found) else ()),
        *(_still_spelled(before, after, found) if any(found) else ()),
    )


def _resizing(old: int, new: int, rows: int | None) -> Iterator[str]:
    if new <= old:
        return
    if rows is None:
        yield (
            f"The embeddings may need resizing: the vocabulary grows from {old:,} to {new:,} tokens. "
            f"Resize them if `vocab_size` in the model's config.json is below {new:,}."
        )
    elif new > rows:
        yield (
            f"The embeddings need resizing: the vocabulary has {new:,} tokens, and the model {rows:,} rows. "
            f"Call `model.resize_token_embeddings({new})`. Until then, IDs from {rows} up crash the model."
        )
    else:
        yield f"The embeddings need no resizing: the model has {rows:,} rows for {new:,} tokens."


def _training(found: VocabularyDifference) -> Iterator[str]:
    if found.moved:
        yield (
            f"The embeddings need training or reordering: {_tokens(found.moved)} moved to another ID, "
            f"with {len(found.added):,} new and {len(found.removed):,} gone. "
            "Weights that were trained on the old tokenizer will misread them."
        )
        return
    if found.added:
        names = _listed([f"{quoted(text)} ({i})" for i, text in found.added.items()])
        yield f"The embeddings need training for {_tokens(len(found.added), 'new ')}: {names}."
    if found.renamed:
        names = _listed(
            [f"{quoted(new)} ({i}, was {quoted(old)})" for i, (old, new) in found.renamed.items()]
        )
        yield (
            f"The embeddings need training for {_tokens(len(found.renamed), 'renamed ')}: {names}. "
            "A row keeps what it learned under its old name, which for a reserved token is nothing."
        )
    if found.removed:
        names = _listed([f"{quoted(text)} ({i})" for i, text in found.removed.items()])
        yield f"The model can still write {_tokens(len(found.removed))} that the tokenizer lacks: {names}."


def _eos(before: Template, after: Template) -> Iterator[str]:
    old, new = (side.special_tokens.get("eos_token") for side in (before, after))
    is_renamed = before.vocabulary.size == after.vocabulary.size and before.eos_id == after.eos_id
    if not new or old == new or after.eos_id is None or is_renamed:
        return
    now = f"EOS is now {quoted(new)} ({after.eos_id})" + (f", and was {quoted(old)}." if old else ".")
    if any(before.vocabulary.text(stop) == new for stop in before.stop_ids):
        yield f"{now} It was a stop already."
    else:
        yield f"{now} The model needs training to end its replies with it."
    if after.sources and not any(new in text or "eos_token" in text for text in after.sources.values()):
        yield f"The source never writes the new EOS, {quoted(new)}, so the model would never learn it."


def _not_carried(before: Template, after: Template, found: VocabularyDifference) -> Iterator[str]:
    old, new = before.vocabulary, after.vocabulary
    stops = [i for i in before.stop_ids if not (i in found.renamed and i in after.stop_ids)]
    controls = sorted(set(before.control_ids).difference(before.stop_ids, found.renamed))
    for kind, ids in (("stop ", stops), ("control ", controls)):
        if lost := [quoted(old.text(i)) for i in ids if i in old and same_token(i, old, new) is None]:
            yield f"The new tokenizer lacks {_tokens(len(lost), kind)}, now left out: {_listed(lost)}."
    if names := [f"`{name}`" for name in before.special_tokens if name not in after.special_tokens]:
        yield f"The new tokenizer has no token for {_listed(names)}."
    if before.stop_ids and not after.stop_ids:
        yield "No stop token is left. Set EOS."


def _still_spelled(before: Template, after: Template, found: VocabularyDifference) -> Iterator[str]:
    fates = {
        text: "is no token any more" for i, text in found.removed.items() if i in before.vocabulary.added
    }
    fates |= {
        old: f"was renamed to {quoted(new)}"
        for i, (old, new) in found.renamed.items()
        if i in after.vocabulary.added or i in before.vocabulary.added
    }
    for text, fate in fates.items():
        if text.strip() and (place := next(_places(text, after), None)):
            yield f"{place} still spells {quoted(text)}, which {fate}. It is now encoded as ordinary text."


def _places(text: str, template: Template) -> Iterator[str]:
    for name, source in template.sources.items():
        if text in source:
            line = source.count("\n", 0, source.index(text)) + 1
            yield f"Line {line} of the source" + ("" if name == "default" else f" {quoted(name)}")
    for name, value in template.variables.items():
        if text in json.dumps(value, ensure_ascii=False):
            yield f"The variable {quoted(name)}"
    of_replies = {
        "authored reply format": template.authored_reply_format,
        "response template": template.response_template,
    }
    for name, value in of_replies.items():
        if value and text in json.dumps(value, ensure_ascii=False):
            yield f"The {name}"


def _tokens(count: int, kind: str = "") -> str:
    return counted(count, f"{kind}token")
