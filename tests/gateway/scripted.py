"""A server that streams the IDs that a test gives it, as vLLM, SGLang or llama-server does."""

import asyncio
import json
import threading
from collections import deque

from aiohttp import web

from tests.site.processes import free_port

HANG, BREAK, ERROR = "hang", "break", "error"
OWNERS = {"vllm": "vllm", "sglang": "sglang", "llama": "llamacpp", "ollama": "library"}
CACHED = 3


class Scripted:
    """Each generation takes the next of `replies`, or else `usual`. A number with a point is a pause."""

    def __init__(self, template, kind="vllm", context=100_000):
        self.template, self.kind, self.context, self.port = template, kind, context, free_port()
        self.url, self.replies, self.usual = f"http://127.0.0.1:{self.port}", deque(), []
        self.bodies, self.cancelled, self._loop = [], 0, asyncio.new_event_loop()
        threading.Thread(target=self._loop.run_forever, daemon=True).start()

    def __enter__(self):
        asyncio.run_coroutine_threadsafe(self._start(), self._loop).result()
        return self

    def __exit__(self, *_):
        asyncio.run_coroutine_threadsafe(self._runner.cleanup(), self._loop).result()

    def ids(self, text):
        return self.template.encode_text(text).ids

    def say(self, *texts):
        """Each is one reply, with the template's stop after it."""
        self.replies.extend([*self.ids(text), self.template.stop_ids[-1]] for text in texts)

    @property
    def prompts(self):
        return [body.get("prompt") or body["input_ids"] for body in self.bodies]

    async def _start(self):
        app = web.Application(client_max_size=10**8)
        app.router.add_route("*", "/{path:.*}", self._answer)
        self._runner = web.AppRunner(app, handler_cancellation=True, shutdown_timeout=0.01)
        await self._runner.setup()
        await web.TCPSite(self._runner, "127.0.0.1", self.port).start()

    async def _answer(self, request):
        if request.method == "GET":
            model = {"id": "weights", "owned_by": OWNERS[self.kind], "max_model_len": self.context}
            props = {"default_generation_settings": {"n_ctx": self.context}}
            return web.json_response({"data": [model], "version": "1"} | props)
        body = await request.json()
        if request.path.endswith("/detokenize"):
            if not all(each in self.template.vocabulary for each in body["tokens"]):
                return web.json_response({"error": {"message": "out of range"}}, status=500)
            text = self.template.decode(body["tokens"])
            return web.json_response({"prompt": text, "text": text, "content": text})
        self.bodies.append(body)
        try:
            return await self._stream(request, body, self.replies.popleft() if self.replies else self.usual)
        except asyncio.CancelledError, ConnectionError:
            self.cancelled += 1
            raise asyncio.CancelledError from None

    async def _stream(self, request, body, script):
        most = body.get("max_tokens") or body.get("n_predict") or body["sampling_params"]["max_new_tokens"]
        response, ids = web.StreamResponse(), []
        await response.prepare(request)

        async def send(*events):
            await response.write("".join(f"data: {json.dumps(each)}\n\n" for each in events).encode())

        for place, step in enumerate(script, 1):
            if step == BREAK:
                request.transport.abort()
                return response
            if step == ERROR:
                await send({"error": {"message": "Out of memory"}})
                return response
            if type(step) is not int:
                await asyncio.sleep(3600 if step == HANG else step)
                continue
            ids.append(step)
            ending = "stop" if place == len(script) else "length" if len(ids) == most else None
            await send(*getattr(self, f"_{self.kind}")(body, ids, ending))
            if ending:
                break
        await response.write(b"data: [DONE]\n\n" * (self.kind != "llama"))
        return response

    def _vllm(self, body, ids, ending):
        tops = {f"token_id:{ids[-1]}": -0.5, "token_id:7": -2.0}
        logprobs = {"token_logprobs": [-0.5], "top_logprobs": [tops]} if "logprobs" in body else None
        yield {
            "choices": [{"text": "", "token_ids": ids[-1:], "logprobs": logprobs, "finish_reason": ending}]
        }
        if ending:
            yield {"choices": [], "usage": {"prompt_tokens_details": {"cached_tokens": CACHED}}}

    def _sglang(self, body, ids, ending):
        meta = {
            "completion_tokens": len(ids),
            "cached_tokens": CACHED,
            "finish_reason": ending and {"type": ending},
        }
        if body.get("return_logprob"):
            meta["output_token_logprobs"] = [[-0.5, each, None] for each in ids]
            meta["output_top_logprobs"] = [[[-0.5, each, None], [-2.0, 7, None]] for each in ids]
        yield {"output_ids": ids, "meta_info": meta}

    def _llama(self, body, ids, ending):
        if len(ids) == 1:
            yield {"tokens": [0], "prompt_progress": {"cache": CACHED}}
        text = self.template.decode(ids[-8:])
        if not text.endswith("\ufffd"):
            tops = [{"id": ids[-1], "logprob": -0.5}, {"id": 7, "logprob": -2.0}]
            found = [{"logprob": -0.5, "top_logprobs": tops}] * ("n_probs" in body)
            piece = self.template.piece(ids[-1]).decode(errors="ignore")
            event = {"content": piece or text[-1], "tokens": ids[-1:], "tokens_predicted": len(ids)}
            yield event | {"completion_probabilities": found}
        if ending:
            yield {"stop": True, "stop_type": {"stop": "eos", "length": "limit"}[ending]}
