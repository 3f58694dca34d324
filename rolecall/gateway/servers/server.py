"""What every kind of server is asked, and the reading of its stream."""

import asyncio
from abc import ABC, abstractmethod
from collections.abc import AsyncGenerator, Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar, Literal, NamedTuple

import aiohttp
import msgspec
from pydantic import BaseModel

from rolecall.errors import ServerError
from rolecall.gateway.errors import ApiError
from rolecall.servers.connection import MOST_BYTES, Connection, reason_in
from rolecall.tokens.vocabulary import Vocabulary

Ending = Literal["stop", "length"] | None
Likelihood = tuple[float, list[tuple[int, float]]]
"""A token's log probability, and the likeliest IDs in its place with theirs."""


class Generation(NamedTuple):
    """`prompt` is a JSON list of IDs. `top` is None unless log probabilities are wanted."""

    prompt: msgspec.Raw
    max_tokens: int
    stop_ids: Sequence[int]
    sampling: Mapping[str, Any]
    schema: Mapping[str, Any] | None
    top: int | None


@dataclass(slots=True)
class Step:
    """What has arrived since the last step. `likelihoods` is by the place in `ids`."""

    ids: list[int] = field(default_factory=list)
    likelihoods: dict[int, Likelihood] = field(default_factory=dict)
    ending: Ending = None
    cached: int | None = None


Reader = Callable[[bytearray, Step], None]
"""Adds one event of a stream to a step."""


class _Model(BaseModel):
    id: str
    max_model_len: int | None = None


class _Models(BaseModel):
    data: list[_Model]


@dataclass(frozen=True)
class Server(ABC):
    """`context` is the most tokens that a prompt and its reply may have together."""

    kind: ClassVar[str]
    path: ClassVar[str]
    root: str
    model: str
    context: int
    api_key: str | None = field(repr=False)

    @classmethod
    def context_of(cls, connection: Connection, model: str) -> int:
        """An adapter has the context of the model that it is listed with."""
        models = sorted(connection.ask("/v1/models", _Models).data, key=lambda each: each.id != model)
        if context := next(filter(None, (each.max_model_len for each in models)), 0):
            return context
        raise ServerError(
            f"{connection.root} does not tell its context's length. Start it with `--max-model-len`."
        )

    @abstractmethod
    def detokenize(self, connection: Connection, ids: list[int]) -> str:
        """With control tokens."""

    @abstractmethod
    def body(self, generation: Generation) -> dict[str, Any]: ...

    @abstractmethod
    def reader(self, vocabulary: Vocabulary) -> Reader: ...

    async def steps(
        self, session: aiohttp.ClientSession, generation: Generation, vocabulary: Vocabulary
    ) -> AsyncGenerator[Step]:
        """Closing this early closes the connection, which cancels the generation."""
        read, step = self.reader(vocabulary), Step()
        try:
            async with await self._post(session, msgspec.json.encode(self.body(generation))) as response:
                if response.status != 200:
                    raise self._refusal(response.status, await response.content.read(MOST_BYTES))
                pending = bytearray()
                while data := await response.content.readany():
                    pending += data
                    if len(pending) > MOST_BYTES:
                        raise self.broken("sent an event that does not end")
                    if b"\n" in data:
                        *lines, pending = pending.split(b"\n")
                        yield (step := _step_of(lines, read, step.ending))
        except aiohttp.ClientConnectorError:
            raise ApiError(503, "server_unreachable", f"The {self.kind} server cannot be reached.") from None
        except TimeoutError:
            said = f"The {self.kind} server sent nothing for {session.timeout.sock_read:g} seconds."
            raise ApiError(504, "server_stalled", said) from None
        except aiohttp.ClientError:
            raise self.broken("closed the connection") from None
        except msgspec.DecodeError, ValueError, LookupError:
            raise self.broken("sent nonsense") from None
        if step.ending is None:
            raise self.broken("ended its stream")

    def broken(self, fault: str, reason: object = "") -> ApiError:
        said = self._quoted(reason_in(msgspec.json.encode(reason)))
        return ApiError(
            502, "server_failed", f"The {self.kind} server {fault} before the reply's end. {said}".strip()
        )

    async def _post(self, session: aiohttp.ClientSession, body: bytes) -> aiohttp.ClientResponse:
        headers = {"Content-Type": "application/json"}
        headers |= {"Authorization": f"Bearer {self.api_key}"} if self.api_key else {}
        options: dict[str, Any] = {"data": body, "headers": headers, "allow_redirects": False}
        async with asyncio.timeout(session.timeout.sock_read):
            try:
                return await session.post(self.root + self.path, **options)
            except aiohttp.ServerDisconnectedError, aiohttp.ClientOSError:
                # It may have closed an idle connection just as that was used.
                return await session.post(self.root + self.path, **options)

    def _refusal(self, status: int, data: bytes) -> ApiError:
        said = (
            f"The {self.kind} server answered with status {status}. {self._quoted(reason_in(data))}".strip()
        )
        if status in (400, 422):
            return ApiError(400, "server_refused", said)
        return ApiError(status if status in (429, 503) else 502, "server_failed", said)

    def _quoted(self, text: str) -> str:
        return (text.replace(self.api_key, "[API key]") if self.api_key else text)[:500]


def _step_of(lines: list[bytearray], read: Reader, ending: Ending) -> Step:
    step = Step(ending=ending)
    for line in lines:
        if line.startswith(b"data:") and not line.rstrip().endswith(b"[DONE]"):
            read(line[5:], step)
    return step
