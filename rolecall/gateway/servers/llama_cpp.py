"""llama-server's completion route."""

from typing import Any
from urllib.parse import urlencode

import msgspec
from msgspec import Struct
from pydantic import AliasPath, BaseModel, Field

from rolecall.gateway.servers.server import Generation, Reader, Server, Step
from rolecall.servers.connection import Connection
from rolecall.tokens.vocabulary import Vocabulary

_SEEDS = 2**32 - 1  # The last one stands for a random seed.
_LONGEST_GAP = 64


class _Text(BaseModel):
    content: str


class _Props(BaseModel):
    context: int = Field(validation_alias=AliasPath("default_generation_settings", "n_ctx"))


class _Other(Struct):
    id: int
    logprob: float


class _Likelihood(Struct):
    logprob: float
    top_logprobs: list[_Other] = []


class _Progress(Struct):
    cache: int


class _Event(Struct):
    content: str = ""
    tokens: list[int] = []
    tokens_predicted: int = 0
    stop: bool = False
    stop_type: str = ""
    completion_probabilities: list[_Likelihood] = []
    prompt_progress: _Progress | None = None
    error: Any = None


_event = msgspec.json.Decoder(_Event)


class LlamaCpp(Server):
    kind = "llama.cpp"
    path = "/completion"

    @classmethod
    def context_of(cls, connection: Connection, model: str) -> int:
        return connection.ask(f"/props?{urlencode({'model': model})}", _Props).context

    def detokenize(self, connection: Connection, ids: list[int]) -> str:
        return connection.ask("/detokenize", _Text, {"model": self.model, "tokens": ids}).content

    def body(self, generation: Generation) -> dict[str, Any]:
        """It takes no stop IDs, and its `ignore_eos` would ban them. So the gateway alone stops a reply."""
        body = {
            {"repetition_penalty": "repeat_penalty"}.get(name, name): each
            for name, each in generation.sampling.items()
        }
        if "logit_bias" in body:
            body["logit_bias"] = list(body["logit_bias"].items())
        if "seed" in body:
            body["seed"] %= _SEEDS
        body |= {
            "model": self.model,
            "prompt": generation.prompt,
            "n_predict": generation.max_tokens,
            "stream": True,
            "ignore_eos": False,
            "return_tokens": True,
            "return_progress": True,  # It tells the cached tokens before the reply, which may be cut short.
            "response_fields": ["stop", "stop_type"],
        }
        if generation.schema is not None:
            body["json_schema"] = generation.schema
        return body if generation.top is None else body | {"n_probs": max(generation.top, 1)}

    def reader(self, vocabulary: Vocabulary) -> Reader:
        seen = 0

        def read(line: bytearray, step: Step) -> None:
            nonlocal seen
            event = _event.decode(line)
            if event.error:
                raise self.broken("failed", event.error)
            if event.prompt_progress:
                step.cached = event.prompt_progress.cache
            elif event.stop:
                step.ending = "length" if event.stop_type == "limit" else "stop"
            elif event.tokens:
                if (missing := event.tokens_predicted - seen - len(event.tokens)) > 0:
                    step.ids += _left_out(event, missing, vocabulary)
                for found in event.completion_probabilities[-1:]:
                    others = [(each.id, each.logprob) for each in found.top_logprobs]
                    step.likelihoods[len(step.ids)] = found.logprob, others
                step.ids += event.tokens
                seen = event.tokens_predicted

        return read


def _left_out(event: _Event, count: int, vocabulary: Vocabulary) -> list[int]:
    """Its stream omits each ID that ends inside a character. The next event's text still has their bytes."""
    sent = b"".join(vocabulary.pieces[each] for each in event.tokens)
    data = event.content.encode().removesuffix(sent)
    ways: dict[int, list[list[int]]] = {0: [[]]}
    for end in range(1, len(data) + 1):
        longer = (
            [*way, token]
            for start in range(max(end - _LONGEST_GAP, 0), end)
            if (token := vocabulary.ids_by_piece.get(data[start:end])) is not None
            for way in ways[start]
        )
        ways[end] = list({len(way): way for way in longer}.values())
    return min(ways[len(data)], key=lambda way: abs(len(way) - count))
