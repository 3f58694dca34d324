"""What verifying needs from a server of any kind."""

import unicodedata
from abc import ABC, abstractmethod
from collections.abc import Collection, Sequence
from functools import cached_property
from typing import Annotated, ClassVar, Literal

from pydantic import BaseModel, Field

from rolecall.comparison import Comparison
from rolecall.conversation import Conversation
from rolecall.requests.rewriting import Rewriting
from rolecall.servers import sources
from rolecall.servers.connection import Connection
from rolecall.servers.model import Kind, ServerDifference, Stops
from rolecall.template import Template

Id = Annotated[int, Field(ge=0, lt=2**32)]
SourceState = Literal["same", "other", "untold"]
GREETING = Conversation([{"role": "user", "content": "Hello"}], add_generation_prompt=True)


class Tokens(BaseModel):
    tokens: list[Id]


class Version(BaseModel):
    version: str


class UnaskableError(Exception):
    """This kind of server has no way to be asked about the conversation. The message says why."""


class Server(ABC):
    kind: ClassVar[Kind]
    export_format: ClassVar[str]
    rewritings: Sequence[Rewriting]
    bos_remedy: ClassVar[str]
    tools_remedy: ClassVar[str] = ""
    named_tokens: ClassVar[Sequence[str]] = ()
    """Pieces that it parses as control tokens wherever a vocabulary has them."""
    no_source: ClassVar[str] = "Its source: this server does not tell it."

    def __init__(self, connection: Connection, template: Template, model: str) -> None:
        self.connection, self.template, self.model = connection, template, model
        self.version = ""
        self.sources: dict[str, str] = {}
        """Its Jinja by name, where it tells."""
        self.own_encoder = ""
        """The name of what it uses in place of a template, if anything."""
        self.tools_refusal = ""
        """What it said, if it turned a request down only for having tools."""
        self.unchecked: list[str] = []
        self.read_settings()

    @abstractmethod
    def read_settings(self) -> None:
        """Ask the server for its version, its source and whatever else it reports."""

    @abstractmethod
    def prompt_ids(self, conversation: Conversation) -> list[int]:
        """What the model would get. Raises RefusedError or UnaskableError."""

    @abstractmethod
    def tokenize(self, text: str) -> list[int]:
        """With control tokens parsed, and none added."""

    def own_ids(self, text: str) -> list[int]:
        """From the server's own tokenizer. Other IDs may stand around the text's."""
        return self.tokenize(text)

    def source_state(self) -> SourceState:
        """Whether it runs the template's source or an export of it, or provably the same program."""
        if self.own_encoder:
            return "other"
        if not self.sources:
            return "untold"
        return "same" if self._has_the_sources else "other"

    @cached_property
    def _has_the_sources(self) -> bool:
        return sources.are_the_templates(self.sources, self.template)

    def runs_only_its_sources(self) -> bool:
        return bool(self.sources) and not self.own_encoder

    @cached_property
    def source_diff(self) -> Comparison | None:
        """From the template to the other Jinja that it runs, if that is all that decides its prompts."""
        if self.source_state() != "other" or not self.runs_only_its_sources():
            return None
        told = {name: self.connection.without_key(text) for name, text in self.sources.items()}
        return sources.compared(told, self.template)

    def stops(self) -> Stops | None:
        return None

    def stops_of(
        self, ids: Sequence[int], strings: Sequence[str], detail: str, fixed: Collection[int] = ()
    ) -> Stops:
        """The server's stops beside the template's. The `fixed` are no extras: no export removes them."""
        template = self.template
        told = dict.fromkeys([*map(self.name_of, ids), *strings])
        wanted = {*map(self.name_of, template.stop_ids), *template.stop_strings, *map(self.name_of, fixed)}
        lacking = [self.name_of(each) for each in template.stop_ids if each not in ids]
        return Stops(
            told=tuple(map(self.connection.without_key, told)),
            missing=(*lacking, *(text for text in template.stop_strings if text not in told)),
            extra=tuple(self.connection.without_key(text) for text in told if text not in wanted),
            detail=detail,
        )

    def reads_calls(self) -> bool | None:
        """Whether it returns a tool call as one, and not as text. None if it does not show."""
        return None

    def parser_difference(self) -> ServerDifference | None:
        """For a server that tells which parser reads its replies."""
        return None

    def continues(self, conversation: Conversation) -> bool:
        """Whether it writes the conversation's last reply by itself, without the template."""
        return False

    def tokenizer_difference(self) -> ServerDifference | None:
        """For a server whose `prompt_ids` do not come from its own tokenizer."""
        return None

    def clocks(self, conversation: Conversation) -> list[Conversation]:
        """The conversation with the date as this server passes it."""
        return [conversation]

    def name_of(self, token_id: int) -> str:
        return self.template.vocabulary.text(token_id) or f"ID {token_id}"


def as_normalized(template: Template, text: str) -> str:
    """In the form NFC, if the template's tokenizer brings text into it. A GGUF's never does."""
    composes = "NFC" in repr(template.vocabulary.tokenizer.normalizer)
    return unicodedata.normalize("NFC", text) if composes else text
