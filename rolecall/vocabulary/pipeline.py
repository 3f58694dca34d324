"""Adding and renaming tokens in a snapshot, so that every other token keeps its ID."""

import json
from collections.abc import Mapping
from typing import Any, NamedTuple

from tokenizers import Tokenizer

from rolecall.checks.findings import quoted
from rolecall.errors import FieldError
from rolecall.template.control import is_plain_tag
from rolecall.tokens.failures import tokenizer_errors
from rolecall.tokens.pipelines import Json, added_token
from rolecall.tokens.snapshot import Snapshot
from rolecall.tokens.vocabulary import Vocabulary, remember, vocabulary_of


class Plan(NamedTuple):
    renamed: Mapping[str, str]
    """Each old text, and the new one."""
    added: Mapping[str, bool]
    """Each new text, and whether it is a control token. A reply's tag is not special, so decoders keep it."""


def edited(snapshot: Snapshot, plan: Plan) -> Snapshot:
    old, pipeline = vocabulary_of(snapshot), json.loads(snapshot.read())
    ids: dict[str, int] = old.tokenizer.get_vocab()
    if missing := plan.renamed.keys() - ids.keys():
        raise FieldError(f"The tokenizer has no token {quoted(min(missing))}.")
    _rename(pipeline, plan.renamed, ids)
    new = {text: token_id for token_id, text in enumerate(plan.added, old.size)}
    pipeline["added_tokens"] += [
        added_token(new[text], text, plan.added[text] and not is_plain_tag(text)) for text in new
    ]
    pipeline["added_tokens"].sort(key=lambda token: token["id"])
    with tokenizer_errors("The edited tokenizer cannot be loaded"):
        tokenizer = Tokenizer.from_str(json.dumps(pipeline))
    # `tokenizers` numbers added tokens itself, whatever the file says.
    if tokenizer.get_vocab() != {plan.renamed.get(text, text): i for text, i in ids.items()} | new:
        raise FieldError("This tokenizer cannot take the edit without giving other tokens new IDs.")
    result = Snapshot.of(tokenizer.to_str().encode())
    remember(result, Vocabulary(tokenizer))
    return result


def _rename(pipeline: Json, names: Mapping[str, str], ids: Mapping[str, int]) -> None:
    if not names:
        return
    _rename_pieces(pipeline["model"], names)
    pieces = names.keys() - {token["content"] for token in pipeline["added_tokens"]}
    for token in pipeline["added_tokens"]:
        if name := names.get(token["content"]):
            token |= {"content": name, "special": token["special"] and not is_plain_tag(name)}
    # No merge leads to an unused piece, so only as an added token can a text reach it.
    pipeline["added_tokens"] += [
        added_token(ids[text], names[text], not is_plain_tag(names[text])) for text in pieces
    ]
    for step in ("post_processor", "padding"):
        pipeline[step] = _respelled(pipeline.get(step), names)


def _rename_pieces(model: Json, names: Mapping[str, str]) -> None:
    for merge in model.get("merges", ()):
        left, right = merge.split(" ", 1) if isinstance(merge, str) else merge
        if left in names or right in names or left + right in names:
            used = next(text for text in (left, right, left + right) if text in names)
            raise FieldError(f"{quoted(used)} is used to spell ordinary text, so it cannot be renamed.")
    if isinstance(vocab := model["vocab"], list):
        model["vocab"] = [[names.get(text, text), score] for text, score in vocab]
    else:
        model["vocab"] = {names.get(text, text): token_id for text, token_id in vocab.items()}
    if model.get("unk_token") in names:
        model["unk_token"] = names[model["unk_token"]]


def _respelled(value: Any, names: Mapping[str, str]) -> Any:
    if isinstance(value, dict):
        return {names.get(key, key): _respelled(inner, names) for key, inner in value.items()}
    if isinstance(value, list):
        return [_respelled(inner, names) for inner in value]
    return names.get(value, value) if isinstance(value, str) else value
