"""A stand-in for vLLM that costs almost nothing: python -m benchmarks.gateway_server MODEL PORT

It gives each stream one token every `seed` microseconds, each as an event of its own. Like vLLM, it
repeats the prompt's IDs in the first one.
"""

import asyncio
import sys

import msgspec
import uvloop
from aiohttp import web

import rolecall
from benchmarks.conversations import Maker

_EVENT = (
    b'data: {"id":"cmpl-0123456789abcdef","object":"text_completion","created":1,"model":"model",'
    b'"choices":[{"index":0,"text":"word","logprobs":null,"finish_reason":%b,"stop_reason":null,'
    b'"prompt_token_ids":%b,"token_ids":[%d]}],"usage":null}\n\n'
)


class _Request(msgspec.Struct):
    prompt: msgspec.Raw
    max_tokens: int
    seed: int = 0


def main(model: str, port: str) -> None:
    template = rolecall.load(model)
    ids = template.encode_text("Yes. " + Maker().text(100_000)).ids

    async def models(request: web.Request) -> web.Response:
        return web.json_response({"data": [{"id": "model", "owned_by": "vllm", "max_model_len": 10**6}]})

    async def detokenize(request: web.Request) -> web.Response:
        return web.json_response({"prompt": template.decode((await request.json())["tokens"])})

    async def complete(request: web.Request) -> web.StreamResponse:
        asked, response = msgspec.json.decode(await request.read(), type=_Request), web.StreamResponse()
        await response.prepare(request)
        loop = asyncio.get_running_loop()
        start = loop.time()
        for place in range(asked.max_tokens):
            finish = b'"length"' if place + 1 == asked.max_tokens else b"null"
            await response.write(_EVENT % (finish, b"null" if place else asked.prompt, ids[place % len(ids)]))
            if (left := start + (place + 1) * asked.seed / 1e6 - loop.time()) > 0:
                await asyncio.sleep(left)
        await response.write_eof(b"data: [DONE]\n\n")
        return response

    app = web.Application(client_max_size=10**8)
    app.add_routes(
        [
            web.get("/v1/models", models),
            web.post("/detokenize", detokenize),
            web.post("/v1/completions", complete),
        ]
    )
    web.run_app(app, host="127.0.0.1", port=int(port), loop=uvloop.new_event_loop(), print=None, backlog=1024)


if __name__ == "__main__":
    main(*sys.argv[1:])
