"""What verifying needs from a server of any kind."""

import json
import unicodedata
from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Annotated, Any, ClassVar

from pydantic import BaseModel, Field

from rolecall.conversation import Conversation, functions_called
from rolecall.servers.connection import Connection
from rolecall.servers.model import Difference, Kind, Stops
from rolecall.servers.rewriting import Rewriting
from rolecall.template import Template

Id = Annotated[int, Field(ge=0, lt=2**32)]


class Tokens(BaseModel):
    tokens: list[Id]


class Version(BaseModel):
    version: str


class UnaskableError(Exception):
    """This kind of server has no way to be asked about the conversation. The message says why."""


class Server(ABC):
    kind: ClassVar[Kind]
    export_format: ClassVar[str]
    rewritings: ClassVar[Sequence[Rewriting]]
    bos_remedy: ClassVar[str]
    named_tokens: ClassVar[Sequence[str]] = ()
    """Pieces that it parses as control tokens wherever a vocabulary has them."""
    no_stops: ClassVar[str] = "The stops: this server does not tell them."

    def __init__(self, connection: Connection, template: Template, model: str) -> None:
        self.connection, self.template, self.model = connection, template, model
        self.version = ""
        self.sources: dict[str, str] = {}
        """Its Jinja by name, where it tells."""
        self.own_encoder = ""
        """The name of what it uses in place of a template, if anything."""
        self.unchecked: list[str] = []
        self.meet()

    @abstractmethod
    def meet(self) -> None:
        """Learn what the server tells of itself."""

    @abstractmethod
    def prompt_ids(self, conversation: Conversation) -> list[int]:
        """What the model would get. Raises RefusedError or UnaskableError."""

    @abstractmethod
    def tokenize(self, text: str) -> list[int]:
        """With control tokens parsed, and none added."""

    def own_ids(self, text: str) -> list[int]:
        """From the server's own tokenizer. Other IDs may stand around the text's."""
        return self.tokenize(text)

    def stops(self) -> Stops | None:
        return None

    def tokenizer_difference(self) -> Difference | None:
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


def openai_body(conversation: Conversation, model: str) -> dict[str, Any]:
    """As a client sends it. The default variables stay out, since the server must have them itself."""
    body = conversation.to_json()
    for name in ("now", "chat_template"):
        body.pop(name, None)
    for message in body["messages"]:
        for function in functions_called(message):
            if not isinstance(function.get("arguments"), str):
                function["arguments"] = json.dumps(function.get("arguments", {}), ensure_ascii=False)
    return body | {"model": model}
