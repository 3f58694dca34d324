"""The parts of the API's answers that pull and push read."""

from collections.abc import Iterator
from itertools import takewhile

from pydantic import BaseModel

from rolecall.client.folders import cache
from rolecall.client.folders.settings import Hash, Parsers, Pulled
from rolecall.client.remote import RegistryError, Remote
from rolecall.layout import Layout
from rolecall.template import Template, fields
from rolecall.template.content import content_of
from rolecall.template.provenance import Provenance
from rolecall.template.schemas import with_content
from rolecall.tokens.snapshot import Loader


class Account(BaseModel):
    username: str


class Listed(BaseModel):
    name: str
    latest_version: int
    labels: dict[str, int]
    source: str = ""


class Labels(BaseModel):
    labels: dict[str, int]


class Side(BaseModel):
    number: int
    digest: Hash


class Saved(Side):
    message: str
    parsers: Parsers = {}


Content = Template | Saved | Pulled


def same(one: Content, other: Content) -> bool:
    """The digest leaves out the parsers, and an edit of those alone is an edit."""
    return (one.digest, one.parsers) == (other.digest, other.parsers)


class Change(BaseModel):
    id: int
    url: str
    template: str
    label: str
    title: str
    author: str | None
    state: str
    base: Side
    head: Side


@with_content()
class Version(Saved):
    layout: Layout | None
    tokenizers: dict[Loader, Hash]
    config_stops: dict[str, list[int]]
    model_settings: dict[str, str] | None = None
    provenance: Provenance

    def to_template(self, remote: Remote) -> Template:
        content = content_of(self)
        content["sources"] = fields.sources(content["sources"])
        template = Template(
            **content,
            authored_layout=self.layout if self.layout and self.layout.kind == "authored" else None,
            snapshots=cache.snapshots(self.tokenizers, remote),
            provenance=self.provenance,
            config_stops=self.config_stops,
            model_settings=self.model_settings,
        )
        if template.loader not in self.tokenizers or template.digest != self.digest:
            raise RegistryError(
                f"v{self.number} does not match its digest. The registry may need a newer Rolecall."
            )
        return template


def version(remote: Remote, name: str, number: int) -> Version:
    return remote.get(Version, f"/templates/{name}/versions/{number}")


def labels(remote: Remote, name: str) -> dict[str, int]:
    return remote.get(Labels, f"/templates/{name}").labels


def saved_since(remote: Remote, name: str, number: int) -> Iterator[Saved]:
    return takewhile(lambda each: each.number > number, remote.each(Saved, f"/templates/{name}/versions"))
