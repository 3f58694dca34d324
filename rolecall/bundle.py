"""The bundle: a version as one JSON document, with test vectors. It is what servers pull."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any, Literal

import pydantic
from pydantic import ConfigDict, Field

from rolecall import limits
from rolecall.errors import LoadError
from rolecall.formats.outputs import Kind
from rolecall.formats.proof import encoding_of
from rolecall.io.text import lone_surrogate, parse_json, read_file
from rolecall.io.validation import FailsFast
from rolecall.layout import Layout
from rolecall.probes import PROBES
from rolecall.replies.model import ReplyFormat
from rolecall.template import Template, fields
from rolecall.template.content import FIELDS, as_json, checked, content_of
from rolecall.template.provenance import Provenance
from rolecall.template.reply_vectors import ReplyVector, reply_vectors
from rolecall.template.schemas import with_content
from rolecall.tokens.snapshot import Loader, Snapshot

FORMAT_VERSION = 1

_Hash = Annotated[str, Field(pattern=r"^sha256:[0-9a-f]{64}$")]
_Id = Annotated[int, Field(ge=0, le=fields.MAX_ID)]


class _Part(FailsFast):
    model_config = ConfigDict(frozen=True, use_attribute_docstrings=True)


class NamedToken(_Part):
    id: _Id
    text: str | None
    """Null if the tokenizer has no such ID."""


class BundledTokenizer(_Part):
    """A `tokenizer.json`, given either by `url` or as `data`."""

    hash: _Hash
    """SHA-256 of the file's bytes."""
    loader: Loader
    url: str | None = None
    """Where to fetch the file, relative to the bundle's own URL."""
    data: str | None = None
    """The file's text. Its UTF-8 bytes have the hash."""


class Upstream(_Part):
    source: str = ""
    revision: str = ""


class Vector(_Part):
    """A conversation, and exactly what it must render and encode to."""

    name: str
    conversation: dict[str, Any]
    """`messages` and `add_generation_prompt`, and sometimes `tools` or `documents`."""
    now: str
    """The local time that `strftime_now` sees, in ISO 8601."""
    text: str
    ids: list[_Id]
    neutralized: list[str] = []
    """Control tokens that the input spells. If there are any, encoding `text` alone gives other IDs."""


# Format 1 fixes the order and the wording of the fields below. A template's later fields follow them.
@with_content(but=("loader", "control_ids"))
class Bundle(_Part):
    """A version of a chat template. Readers ignore unknown fields, and refuse a newer `format_version`."""

    format: Literal["rolecall-bundle"]
    format_version: int = Field(ge=1)
    name: str = ""
    version: int | None = None
    digest: _Hash
    """Covers all that decides IDs and stops."""
    provenance: Upstream = Upstream()
    sources: dict[str, str]
    """Jinja by name. `tool_use`, if present, replaces `default` whenever tools are given."""
    layout: Layout | None = None
    roles: list[str]
    special_tokens: dict[str, str]
    """Variables such as `bos_token`."""
    variables: dict[str, Any]
    """Default variables, which a request's own override."""
    stop_ids: list[_Id]
    stop_tokens: list[NamedToken] = []
    """The stop IDs again, each with its text."""
    stop_strings: list[str]
    control_tokens: list[NamedToken]
    """Tokens that only the template may write."""
    allow: dict[str, list[str]]
    """Control tokens that a role's messages may hold all the same."""
    parsers: dict[str, dict[str, str]] = {}
    """Each server's `tool` and `reasoning` parser. They change no ID, so the digest leaves them out."""
    model_settings: dict[str, str] | None = None
    """What else each of the model's configs sets, as JSON text. The digest leaves it out."""
    add_special_tokens: Literal[False]
    """The source writes BOS itself, so the tokenizer must add none."""
    vectors: list[Vector] = []
    tokenizer: BundledTokenizer
    reply_format: ReplyFormat | None = None
    """How replies are written, with what is authored. The digest covers only what it follows from."""
    reply_vectors: list[ReplyVector] | None = None

    def to_json(self) -> str:
        unused = {"url"} if self.tokenizer.url is None else {"data"}
        document = self.model_dump(mode="json", exclude={"tokenizer": unused})
        for name in ("model_settings", "reply_format", "reply_vectors", *FIELDS):
            if name in document and document[name] is None:
                del document[name]  # A bundle that was stored before the field existed keeps its bytes.
        return json.dumps(document, ensure_ascii=False)

    def inline(self, snapshot: Snapshot) -> Bundle:
        """The same bundle, holding its tokenizer."""
        tokenizer = self.tokenizer.model_copy(update={"url": None, "data": snapshot.read().decode()})
        return self.model_copy(update={"tokenizer": tokenizer})

    def to_template(self) -> Template:
        authored = self.layout if self.layout and self.layout.kind == "authored" else None
        template = Template(
            **checked(content_of(self) | {"parsers": self._known_parsers()}),
            snapshots={self.tokenizer.loader: self._snapshot()},
            loader=self.tokenizer.loader,
            control_ids=[token.id for token in self.control_tokens],
            model_settings=self.model_settings,
            authored_layout=authored,
            provenance=Provenance(self.provenance.source, self.provenance.revision),
        )
        if template.digest != self.digest:
            raise LoadError(
                "The bundle does not match its digest: it was edited or damaged. Export it again."
            )
        return template

    def _known_parsers(self) -> dict[str, dict[str, str]]:
        """A later release may record other servers, which are ignored as unknown fields are."""
        return {
            server: {kind: name for kind, name in names.items() if kind in kinds}
            for server, names in self.parsers.items()
            if (kinds := fields.PARSER_KINDS.get(server))
        }

    def _snapshot(self) -> Snapshot:
        if self.tokenizer.data is None:
            raise LoadError(
                "This bundle only links to its tokenizer. To load it, fetch it with &tokenizer=inline."
            )
        snapshot = Snapshot.of(self.tokenizer.data.encode())
        if snapshot.hash != self.tokenizer.hash:
            raise LoadError("The bundle's tokenizer does not match its hash: it was edited or damaged.")
        return snapshot


def build(
    template: Template, name: str = "", version: int | None = None, tokenizer_url: str | None = None
) -> Bundle:
    """The tokenizer is inline unless its URL is given."""
    text = template.vocabulary.text
    bundle = Bundle(
        **as_json(template),
        format="rolecall-bundle",
        format_version=FORMAT_VERSION,
        name=name,
        version=version,
        digest=template.digest,
        provenance=Upstream(**template.provenance._asdict()),
        vectors=list(_vectors(template)),
        reply_format=template.reply_format,
        reply_vectors=reply_vectors(template),
        layout=template.layout,
        stop_tokens=[NamedToken(id=token_id, text=text(token_id)) for token_id in template.stop_ids],
        control_tokens=[
            NamedToken(id=token_id, text=text(token_id)) for token_id in sorted(template.control_ids)
        ],
        model_settings=None if template.model_settings is None else dict(template.model_settings),
        add_special_tokens=False,
        tokenizer=BundledTokenizer(hash=template.snapshot.hash, loader=template.loader, url=tokenizer_url),
    )
    return bundle.inline(template.snapshot) if tokenizer_url is None else bundle


def _vectors(template: Template) -> Iterator[Vector]:
    """One for each probe that the template accepts. Passing a limit is an error, not a refusal."""
    for name, probe in PROBES.items():
        if (encoding := encoding_of(template, probe, protect=True)) is not None:
            conversation = probe.to_json()
            yield Vector(
                name=name,
                now=conversation.pop("now"),
                conversation=conversation,
                text=encoding.text,
                ids=encoding.ids,
                neutralized=[found.token for found in encoding.neutralized],
            )


def parse(data: str | bytes, name: str = "The bundle") -> Bundle:
    document = parse_json(data, name)
    if not _is_bundle(document):
        raise LoadError(f"{name} is not a Rolecall bundle. For a model's own files, give their folder.")
    version = document.get("format_version")
    if isinstance(version, int) and version > FORMAT_VERSION:
        raise LoadError(
            f"{name} has format version {version}, and this release reads up to {FORMAT_VERSION}. "
            "Upgrade Rolecall."
        )
    try:
        character = lone_surrogate(json.dumps(document, ensure_ascii=False))
    except RecursionError:
        raise limits.NESTING.error() from None
    if character:
        raise LoadError(f"{name} holds a lone surrogate ({character}), which is not valid Unicode.")
    try:
        return Bundle.model_validate(document)
    except pydantic.ValidationError as error:
        first = error.errors()[0]
        place = ".".join(map(str, first["loc"]))
        raise LoadError(f"{name} is damaged at {place:.100}: {first['msg']}.") from None


def _is_bundle(document: Any) -> bool:
    return isinstance(document, dict) and document.get("format") == "rolecall-bundle"


def _holds_bundle(path: Path) -> bool:
    return _is_bundle(parse_json(read_file(path, limits.BUNDLE), path.name))


KIND = Kind("a bundle", _holds_bundle, streams=True)


def json_schema() -> dict[str, Any]:
    return {"$schema": "https://json-schema.org/draft/2020-12/schema", **Bundle.model_json_schema()}
