"""The fields that an author edits, declared once.

The digest, `replace`, merges, diffs, bundles, pulled folders, the API and the playground all read `FIELDS`.
To add a field, declare it here with the default None, give `Version` a nullable column, and tell type
checkers of it in `Keywords`. While it is None, digests, bundles and folders stay as they were without it.
"""

import copy
import dataclasses
import json
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Annotated, Any, NamedTuple

from rolecall.io.frozen import FrozenDict
from rolecall.template import fields
from rolecall.tokens.snapshot import Loader


def _same(value: Any) -> Any:
    return value


def _frozen_allow(allow: Mapping[str, Sequence[str]]) -> Mapping[str, Sequence[str]]:
    return FrozenDict({role: tuple(sorted(set(tags))) for role, tags in allow.items() if tags})


def _frozen_json(variables: Mapping[str, Any]) -> Mapping[str, Any]:
    return FrozenDict(copy.deepcopy(dict(variables)))


def _frozen_parsers(parsers: Mapping[str, Mapping[str, str]]) -> Mapping[str, Mapping[str, str]]:
    return FrozenDict({server: FrozenDict(names) for server, names in parsers.items() if names})


def _as_texts(variables: Mapping[str, Any]) -> dict[str, str]:
    """Key order and 1.0 against 1 reach the prompt, and the digest's canonical JSON erases both."""
    dump = partial(json.dumps, ensure_ascii=False, separators=(",", ":"))
    return {name: dump(value) for name, value in variables.items()}


class Field(NamedTuple):
    json_type: Any
    freeze: Callable[[Any], Any] = _same
    check: Callable[[Any], Any] = _same
    """Gives the value to keep, or raises a `FieldError`. Checks that need the tokenizer are the caller's."""
    digest: Callable[[Any], Any] | None = _same
    """What the digest covers of the value. Saving and pushing see no other edit, but of loader or parsers."""
    description: str | None = None


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Content:
    sources: Annotated[
        Mapping[str, str],
        Field(
            dict[str, str],
            FrozenDict,
            fields.sources,
            description="Jinja by name. Most templates have only `default`.",
        ),
    ]
    loader: Annotated[Loader, Field(Loader, check=fields.loader, digest=None)]
    special_tokens: Annotated[Mapping[str, str], Field(dict[str, str], FrozenDict)]
    roles: Annotated[Sequence[str], Field(list[str], tuple, fields.roles, digest=sorted)]
    stop_ids: Annotated[Sequence[int], Field(list[int], tuple, partial(fields.token_ids, name="stop_ids"))]
    stop_strings: Annotated[Sequence[str], Field(list[str], tuple, fields.stop_strings)]
    control_ids: Annotated[Collection[int], Field(list[int], frozenset, digest=sorted)]
    allow: Annotated[Mapping[str, Sequence[str]], Field(dict[str, list[str]], _frozen_allow)]
    variables: Annotated[
        Mapping[str, Any], Field(dict[str, Any], _frozen_json, fields.variables, digest=_as_texts)
    ] = field(default_factory=dict)
    parsers: Annotated[
        Mapping[str, Mapping[str, str]],
        Field(
            dict[str, dict[str, str]],
            _frozen_parsers,
            fields.parsers,
            digest=None,  # They change no ID.
            description="Each server's `tool` and `reasoning` parser.",
        ),
    ] = field(default_factory=dict)
    authored_reply_format: Annotated[
        Mapping[str, Any] | None,
        Field(
            dict[str, Any],
            _frozen_json,
            fields.reply_format,
            description="Fields of the reply format, each of which replaces the derived one.",
        ),
    ] = None
    response_template: Annotated[
        Mapping[str, Any] | None,
        Field(
            dict[str, Any],
            _frozen_json,
            fields.response_template,
            digest=_as_texts,
            description="The model's own `response_template`, as transformers reads it.",
        ),
    ] = None

    def __post_init__(self) -> None:
        vars(self).update({name: FIELDS[name].freeze(value) for name, value in content_of(self).items()})


FIELDS: dict[str, Field] = {name: hint.__metadata__[0] for name, hint in Content.__annotations__.items()}
OPTIONAL = {each.name for each in dataclasses.fields(Content) if each.default is None}


def content_of(holder: object) -> dict[str, Any]:
    """The fields that are set on a template, a database row or a document."""
    return {name: value for name in FIELDS if (value := getattr(holder, name, None)) is not None}


def as_json(content: Content) -> dict[str, Any]:
    """The fields that are set, as plain lists and dicts. A set becomes a sorted list."""
    return dict(json.loads(json.dumps(content_of(content), default=sorted)))


def checked(values: Mapping[str, Any]) -> dict[str, Any]:
    return {
        name: None if value is None and name in OPTIONAL else FIELDS[name].check(value)
        for name, value in values.items()
    }
