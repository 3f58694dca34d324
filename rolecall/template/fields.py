"""Checks on the values that a template's fields are given."""

import json
import operator
import re
from collections.abc import Collection, Iterable, Mapping
from typing import Any

from rolecall import limits
from rolecall.conversation import RESERVED_VARIABLES
from rolecall.errors import FieldError
from rolecall.io.plain import PlainCopier
from rolecall.io.text import lone_surrogate
from rolecall.tokens.snapshot import LOADERS, Loader
from rolecall.tokens.vocabulary import Vocabulary
lazy from rolecall.replies.authored import parts_from

MAX_ID = 2**31 - 1
# llama.cpp works out its tool parser from the template, and Ollama has one parser for both.
PARSER_KINDS = {
    "vllm": ("tool", "reasoning"),
    "sglang": ("tool", "reasoning"),
    "llama-cpp": ("reasoning",),
    "ollama": ("tool",),
}


def sources(value: str | Mapping[str, str]) -> dict[str, str]:
    named = {"default": value} if isinstance(value, str) else value
    if not isinstance(named, Mapping):
        raise FieldError("template must be Jinja source, or a mapping of names to sources.")
    _texts(list(named), "A source's name")
    for source in named.values():
        limits.SOURCE.check(len(_text(source, "The template").encode()))
    return {name: source for name, source in named.items() if source}


def loader(value: object) -> Loader:
    for name in LOADERS:
        if value == name:
            return name
    raise FieldError(f"loader must be 'file' or 'transformers', not {value!r:.40}.")


def roles(values: Iterable[str]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(_texts(as_list(values, "roles"), "A role")))


def stop_strings(values: Iterable[str]) -> tuple[str, ...]:
    return _texts(as_list(values, "stop_strings"), "A stop string")


def token_ids(values: Iterable[int], name: str) -> tuple[int, ...]:
    ids = as_list(values, name)
    for value in ids:
        if isinstance(value, bool) or not hasattr(value, "__index__") or not 0 <= value <= MAX_ID:
            raise FieldError(f"{name} must hold token IDs, and {value!r:.40} is not one.")
    return tuple(map(operator.index, ids))


def control_ids(values: Iterable[int], vocabulary: Vocabulary) -> frozenset[int]:
    ids = frozenset(token_ids(values, "control_ids"))
    if missing := [token_id for token_id in ids if token_id not in vocabulary]:
        raise FieldError(
            f"Control ID {min(missing)} is out of range: this tokenizer has {vocabulary.size:,} tokens."
        )
    return ids


def allow(
    value: Mapping[str, Iterable[str]], declared: Collection[str], vocabulary: Vocabulary
) -> dict[str, tuple[str, ...]]:
    if not isinstance(value, Mapping):
        raise FieldError('allow must map roles to tokens, such as {"assistant": ["<think>"]}.')
    allowed = {
        role: _texts(as_list(texts, f"allow[{role!r}]"), "An allowed token") for role, texts in value.items()
    }
    for role, texts in allowed.items():
        if texts and role not in declared:
            raise FieldError(
                f"allow names {role!r:.40}, which is not one of the roles: {', '.join(declared)}."
            )
        if missing := [text for text in texts if vocabulary.id_of(text) is None]:
            raise FieldError(f"allow names {missing[0]!r:.60}, which is not one token in this tokenizer.")
    return allowed


def variables(value: Mapping[str, Any]) -> dict[str, Any]:
    if not isinstance(value, Mapping):
        raise FieldError('variables must be a mapping, such as {"enable_thinking": False}.')
    if reserved := RESERVED_VARIABLES.intersection(_texts(list(value), "A variable's name")):
        raise FieldError(f"{min(reserved)} comes with each conversation, and cannot be a default variable.")
    try:
        # A bundle has to give back exactly what was saved, so these are JSON from the start.
        return dict(json.loads(json.dumps(PlainCopier().copy(value, "variables"), allow_nan=False)))
    except (TypeError, ValueError) as error:
        raise FieldError(f"Default variables must be JSON values: {error}.") from None


def parsers(value: Mapping[str, Mapping[str, str]]) -> dict[str, dict[str, str]]:
    if not (isinstance(value, Mapping) and all(isinstance(names, Mapping) for names in value.values())):
        raise FieldError('parsers must map servers to parsers, such as {"vllm": {"tool": "hermes"}}.')
    for server, names in value.items():
        if server not in PARSER_KINDS:
            raise FieldError(f"parsers names {server!r:.40}, which is not one of: {', '.join(PARSER_KINDS)}.")
        for kind, name in names.items():
            if kind not in PARSER_KINDS[server]:
                kinds = " and ".join(PARSER_KINDS[server])
                raise FieldError(f"{server} has no {kind!r:.40} parser to choose, only {kinds}.")
            if not re.fullmatch(r"(\w[\w.-]{0,63})?", _text(name, "A parser's name"), re.ASCII):
                raise FieldError(f"A parser's name is letters, digits, dots and hyphens, not {name!r:.40}.")
    chosen = {server: {kind: name for kind, name in names.items() if name} for server, names in value.items()}
    return {server: names for server, names in chosen.items() if names}


def reply_format(value: Any) -> dict[str, Any] | None:
    return parts_from(value) or None


def response_template(value: Any) -> dict[str, Any] | None:
    if not isinstance(value, Mapping):
        raise FieldError("response_template must be an object, as in tokenizer_config.json.")
    try:
        text = json.dumps(PlainCopier().copy(value, "response_template"), allow_nan=False)
    except (TypeError, ValueError) as error:
        raise FieldError(f"response_template must be JSON: {error}.") from None
    limits.SOURCE.check(len(text))
    return dict(json.loads(text)) or None


def as_list(values: Any, name: str) -> list[Any]:
    if isinstance(values, str | bytes) or not isinstance(values, Iterable):
        raise FieldError(f"{name} must be a list, not {values!r:.40}.")
    return list(values)


def _texts(values: list[Any], subject: str) -> tuple[str, ...]:
    if "" in values:
        raise FieldError(f"{subject} cannot be empty.")
    return tuple(_text(value, subject) for value in values)


def _text(value: object, subject: str) -> str:
    if not isinstance(value, str):
        raise FieldError(f"{subject} must be text, not {value!r:.40}.")
    if character := lone_surrogate(value):
        raise FieldError(f"{subject} holds a lone surrogate ({character}), which is not valid Unicode.")
    return value
