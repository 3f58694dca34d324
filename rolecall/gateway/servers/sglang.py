"""SGLang's generate route."""

from typing import Any

import msgspec
from msgspec import Struct
from pydantic import BaseModel

from rolecall.gateway.servers.server import Generation, Reader, Server, Step
from rolecall.servers.connection import Connection
from rolecall.tokens.vocabulary import Vocabulary

_Entry = tuple[float, int, Any]


class _Text(BaseModel):
    text: str


class _Finish(Struct):
    type: str
    message: str | None = None


class _Meta(Struct):
    completion_tokens: int = 0
    cached_tokens: int | None = None
    finish_reason: _Finish | None = None
    output_token_logprobs: list[_Entry] | None = None
    output_top_logprobs: list[list[_Entry] | None] | None = None


class _Event(Struct):
    output_ids: list[int] = []
    meta_info: _Meta = msgspec.field(default_factory=_Meta)
    error: Any = None


_event = msgspec.json.Decoder(_Event)


class Sglang(Server):
    kind = "SGLang"
    path = "/generate"

    def detokenize(self, connection: Connection, ids: list[int]) -> str:
        body = {"model": self.model, "tokens": ids, "skip_special_tokens": False}
        return connection.ask("/v1/detokenize", _Text, body).text

    def body(self, generation: Generation) -> dict[str, Any]:
        sampling = {
            {"seed": "sampling_seed"}.get(name, name): each for name, each in generation.sampling.items()
        }
        if sampling.get("top_k") == 0:
            sampling["top_k"] = -1
        sampling |= {
            "max_new_tokens": generation.max_tokens,
            "stop_token_ids": generation.stop_ids,
            "ignore_eos": generation.schema is None,  # A grammar ends with the model's own EOS.
        }
        if generation.schema is not None:
            sampling["json_schema"] = msgspec.json.encode(generation.schema).decode()
        body = {"input_ids": generation.prompt, "sampling_params": sampling, "stream": True}
        if generation.top is not None:
            body |= {"return_logprob": True, "top_logprobs_num": generation.top}
        return body

    def reader(self, vocabulary: Vocabulary) -> Reader:
        seen = 0

        def read(line: bytearray, step: Step) -> None:
            """An event has all IDs so far or only the new ones, by a flag. Either way they end its lists."""
            nonlocal seen
            event = _event.decode(line)
            meta, finish = event.meta_info, event.meta_info.finish_reason
            if event.error or (finish and finish.type not in ("stop", "length")):
                raise self.broken("failed", event.error or (finish and finish.message))
            for back in range(seen - meta.completion_tokens, 0):
                if meta.output_token_logprobs:
                    tops = (meta.output_top_logprobs[back] if meta.output_top_logprobs else None) or ()
                    others = [(each[1], each[0]) for each in tops]
                    step.likelihoods[len(step.ids)] = meta.output_token_logprobs[back][0], others
                step.ids.append(event.output_ids[back])
            seen, step.cached = meta.completion_tokens, meta.cached_tokens
            if finish:
                step.ending = "stop" if finish.type == "stop" else "length"

        return read
