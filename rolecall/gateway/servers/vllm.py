"""vLLM's completions route."""

from typing import Any

import msgspec
from msgspec import Struct
from pydantic import BaseModel

from rolecall.gateway.servers.server import Generation, Reader, Server, Step
from rolecall.servers.connection import Connection
from rolecall.tokens.vocabulary import Vocabulary


class _Text(BaseModel):
    prompt: str


class _Logprobs(Struct):
    token_logprobs: list[float]
    top_logprobs: list[dict[str, float] | None] = []


class _Choice(Struct):
    text: str = ""
    token_ids: list[int] | None = None
    logprobs: _Logprobs | None = None
    finish_reason: str | None = None


class _Details(Struct):
    cached_tokens: int | None = None


class _Usage(Struct):
    prompt_tokens_details: _Details | None = None


class _Event(Struct):
    choices: list[_Choice] = []
    usage: _Usage | None = None
    error: Any = None


_event = msgspec.json.Decoder(_Event)


class Vllm(Server):
    kind = "vLLM"
    path = "/v1/completions"

    def detokenize(self, connection: Connection, ids: list[int]) -> str:
        return connection.ask("/detokenize", _Text, {"model": self.model, "tokens": ids}).prompt

    def body(self, generation: Generation) -> dict[str, Any]:
        body = {
            "model": self.model,
            "prompt": generation.prompt,
            "max_tokens": generation.max_tokens,
            "stream": True,
            "stream_options": {"include_usage": True},
            "add_special_tokens": False,
            "return_token_ids": True,
            "stop_token_ids": generation.stop_ids,
            "ignore_eos": generation.schema is None,  # A grammar ends with the model's own EOS.
            **generation.sampling,
        }
        if generation.schema is not None:
            body["structured_outputs"] = {"json": generation.schema}
        if generation.top is not None:
            body |= {"logprobs": generation.top, "return_tokens_as_token_ids": True}
        return body

    def reader(self, vocabulary: Vocabulary) -> Reader:
        return self._read

    def _read(self, line: bytearray, step: Step) -> None:
        event = _event.decode(line)
        if event.error:
            raise self.broken("failed", event.error)
        if event.usage and event.usage.prompt_tokens_details:
            step.cached = event.usage.prompt_tokens_details.cached_tokens
        for choice in event.choices:
            if choice.token_ids is None and choice.text:
                raise self.broken("sent text without its IDs")
            if found := choice.logprobs:
                for place, logprob in enumerate(found.token_logprobs):
                    tops = (found.top_logprobs[place] if found.top_logprobs else None) or {}
                    others = [(int(name.removeprefix("token_id:")), each) for name, each in tops.items()]
                    step.likelihoods[len(step.ids) + place] = logprob, others
            step.ids += choice.token_ids or ()
            if choice.finish_reason in ("stop", "length"):
                step.ending = "stop" if choice.finish_reason == "stop" else "length"
            elif choice.finish_reason:
                raise self.broken("gave up", choice.finish_reason)
