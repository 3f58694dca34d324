"""A bundle that passed its checks, and its place in the disk cache."""

import hashlib
import logging
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from rolecall import bundle
from rolecall.client.folders import cache
from rolecall.client.folders.pulling import PRODUCTION, slug, template_name
from rolecall.client.remote import Tagged
from rolecall.conversation import Conversation
from rolecall.errors import FieldError, LoadError, RolecallError
from rolecall.io.files import replacing
from rolecall.template import Template
from rolecall.tokens.snapshot import Snapshot, hash_of

logger = logging.getLogger(__package__)


class Wanted(NamedTuple):
    """A template's name, and either a label or a version's number."""

    name: str
    label: str | None
    version: int | None

    @classmethod
    def of(cls, name: str, label: str | None, version: int | None) -> Wanted:
        name = template_name(name)
        if version is None:
            return cls(name, PRODUCTION if label is None else slug(label, "a label"), None)
        if label is not None:
            raise FieldError("Give a label or a version, not both.")
        if type(version) is not int or version < 1:
            raise FieldError(f"A version is a number from 1 up, not {version!r:.40}.")
        return cls(name, None, version)

    def __str__(self) -> str:
        return f"{self.name} ({self.label or f'v{self.version}'})"

    @property
    def query(self) -> dict[str, str]:
        return {"label": self.label} if self.label else {"version": str(self.version)}

    def parse(self, document: Tagged) -> bundle.Bundle:
        found = bundle.parse(document.body, "What the registry sent")
        if found.name != self.name or not found.version or self.version not in (None, found.version):
            raise LoadError(f"The bundle is of {found.name!r:.100} v{found.version}, not of {self}.")
        return found


@dataclass(frozen=True)
class Copy:
    document: Tagged = field(repr=False)
    version: int
    template: Template

    @classmethod
    def checked(cls, document: Tagged, parsed: bundle.Bundle, tokenizer: bytes) -> Copy:
        """Raises unless the digest and every vector hold."""
        try:
            template = parsed.inline(Snapshot.of(tokenizer)).to_template()
        except ValueError:
            raise LoadError("The bundle holds text or a number that no version can hold.") from None
        # The digest leaves the vectors out, and a template that accepts no probe rightly has none.
        if not parsed.vectors and bundle.build(template, tokenizer_url="").vectors:
            raise LoadError("The bundle has lost its test vectors.")
        for vector in parsed.vectors:
            if difference := _difference(vector, template):
                raise LoadError(f"The bundle's vector {vector.name!r:.60} {difference}")
        return cls(document, parsed.version or 0, template)


def _difference(vector: bundle.Vector, template: Template) -> str:
    """Empty if this process encodes the vector's conversation as the registry did."""
    try:
        conversation = Conversation.as_written(vector.conversation | {"now": vector.now})
        encoding = template.encode_conversation(conversation, offsets=True)
    except RolecallError as error:
        return f"fails here. {error}"
    if encoding.text != vector.text:
        return "renders to other text here. Use the same release of Rolecall as the registry."
    if encoding.ids != vector.ids:
        return "encodes to other IDs here. Use the same releases of Rolecall and tokenizers as the registry."
    return ""


class DiskCache:
    """One file for each label or version of a registry: a hash of the rest, the ETag, and the bundle.

    Tokenizers lie apart, by their hash, so all templates that have the same one share it.
    """

    def __init__(self, folder: Path, url: str, wanted: Wanted) -> None:
        self.folder, self._wanted = folder, wanted
        registry = hashlib.sha256(url.encode()).hexdigest()[:32]
        ((kind, value),) = wanted.query.items()
        self._path = folder / "bundles" / registry / f"{wanted.name}.{kind}.{value}"
        self._has_warned = False
        self._compared: tuple[object, ...] = ()

    def read(self) -> Copy | None:
        """None if there is no copy, or a damaged one."""
        try:
            digest, _, rest = self._path.read_bytes().partition(b"\n")
            if hash_of(rest).encode() != digest:
                return None
            etag, _, body = rest.partition(b"\n")
            document = Tagged(etag.decode("ascii"), body)
            parsed = self._wanted.parse(document)
            tokenizer = cache.kept(parsed.tokenizer.hash, self.folder)
            return Copy.checked(document, parsed, tokenizer) if tokenizer else None
        except OSError, RolecallError:
            return None

    def keep(self, copy: Copy) -> None:
        """A server goes on without its cache, but should hear that it could not restart in an outage."""
        snapshot, rest = copy.template.snapshot, copy.document.etag.encode() + b"\n" + copy.document.body
        try:
            # The tokenizer goes first, so that no bundle is ever without it.
            self._keep_tokenizer(snapshot)
            _ensure(self._path, hash_of(rest).encode() + b"\n" + rest)
        except OSError as error:
            if not self._has_warned:
                logger.warning("%s cannot be kept in %s: %s.", self._wanted, self.folder, error.strerror)
            self._has_warned = True

    def _keep_tokenizer(self, snapshot: Snapshot) -> None:
        """Comparing megabytes takes longer than a request, so that waits until the file changes."""
        path = cache.path_of(snapshot.hash, self.folder)
        status = path.stat() if path.is_file() else None
        seen = (path, status and (status.st_ino, status.st_size, status.st_ctime_ns))
        if status is None or seen != self._compared:
            _ensure(path, snapshot.read())
            self._compared = seen


def _ensure(path: Path, data: bytes) -> None:
    if not (path.is_file() and path.read_bytes() == data):
        with replacing(path) as file:
            file.write(data)
