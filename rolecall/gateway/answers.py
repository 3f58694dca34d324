"""The answer to one request, whole or as a stream of events."""

import asyncio
import secrets
import time
from collections.abc import Awaitable
from contextlib import suppress
from typing import Any

import aiohttp
import msgspec
from aiohttp import web

from rolecall.gateway.choices import Choice
from rolecall.gateway.errors import ApiError, invalid
from rolecall.gateway.prompts import Prompt
from rolecall.gateway.request import ChatRequest
from rolecall.gateway.routes import Served
from rolecall.gateway.servers import Server

_PULSE_SECONDS = 10
_encode = msgspec.json.encode
_STREAM = {"Content-Type": "text/event-stream", "Cache-Control": "no-cache", "X-Accel-Buffering": "no"}


def json_response(value: Any, status: int = 200, headers: dict[str, str] | None = None) -> web.Response:
    return web.Response(body=_encode(value), status=status, headers=headers, content_type="application/json")


def headers_of(served: Served) -> dict[str, str]:
    version = {"X-Rolecall-Version": str(served.version)} if served.version else {}
    return version | {"X-Rolecall-Digest": served.template.digest}


class Answer:
    """A stream starts with its first news, so that an early failure still gets its own status."""

    def __init__(
        self,
        http: web.Request,
        model: str,
        request: ChatRequest,
        prompt: Prompt,
        served: Served,
        server: Server,
    ) -> None:
        if prompt.size + 1 >= server.context:
            said = f"The maximum context length is {server.context} tokens, and the prompt has {prompt.size}."
            raise ApiError(400, "context_length_exceeded", said, "messages")
        if unknown := [each for each in request.logit_bias or () if each not in served.template.vocabulary]:
            raise invalid("logit_bias", f"has the ID {unknown[0]}, which this model's tokenizer lacks.")
        self._http, self._request, self._prompt, self._headers = http, request, prompt, headers_of(served)
        self.choices = [Choice(index, request, prompt, served, server) for index in range(request.n or 1)]
        self._head = {
            "id": f"chatcmpl-{secrets.token_hex(12)}",
            "created": int(time.time()),
            "model": model,
            "system_fingerprint": served.fingerprint,
        }
        self._event_start = (
            b"data: " + _encode(self._head | {"object": "chat.completion.chunk"})[:-1] + b',"choices":['
        )
        self.stream: web.StreamResponse | None = None
        self.first_news_at: float | None = None
        self.counted: list[str] | None = None
        self._has_passed = asyncio.Event()
        self._opened = 0
        self._writing, self._written = asyncio.Lock(), 0
        self._pulse: asyncio.Task[None] | None = None

    async def give(self, session: aiohttp.ClientSession, account: Awaitable[list[str]]) -> web.StreamResponse:
        """Nothing is sent before the `account` of the prompt has passed."""
        if self._request.stream:
            self._pulse = asyncio.create_task(self._keep_alive(session.timeout.sock_read or 0))
        try:
            async with asyncio.TaskGroup() as group:
                group.create_task(self._await(account))
                for choice in self.choices:
                    group.create_task(choice.run(session, self._send))
        except ExceptionGroup as errors:
            raise errors.exceptions[0] from None
        finally:
            if self._pulse:
                self._pulse.cancel()
        if self.stream is None:
            return json_response(self.whole(), headers=self._headers)
        options = self._request.stream_options
        usage = self._event_start + b'],"usage":%b}\n\n' % _encode(self.usage())
        await self.stream.write_eof(usage * bool(options and options.include_usage) + b"data: [DONE]\n\n")
        return self.stream

    async def fail(self, error: ApiError) -> web.StreamResponse:
        """With no `[DONE]`, so that no client takes it for an ending."""
        assert self.stream is not None
        with suppress(ConnectionError):
            await self.stream.write_eof(b"data: %b\n\n" % _encode(error.to_json()))
        return self.stream

    def whole(self) -> dict[str, Any]:
        choices = [
            {
                "index": each.index,
                "message": each.transcript.message(),
                "logprobs": {"content": each.transcript.likelihoods} if self._request.logprobs else None,
                "finish_reason": each.finish,
            }
            for each in self.choices
        ]
        return self._head | {"object": "chat.completion", "choices": choices, "usage": self.usage()}

    def usage(self) -> dict[str, Any]:
        size, written = self._prompt.size, sum(each.size for each in self.choices)
        usage: dict[str, Any] = {
            "prompt_tokens": size,
            "completion_tokens": written,
            "total_tokens": size + written,
        }
        if (cached := self.choices[0].cached) is not None:
            usage["prompt_tokens_details"] = {"cached_tokens": min(cached, size)}
        return usage

    async def _await(self, account: Awaitable[list[str]]) -> None:
        self.counted = await account
        self._has_passed.set()

    async def _send(self, choice: Choice) -> None:
        if self.counted is None:
            await self._has_passed.wait()
        self.first_news_at = self.first_news_at or time.monotonic()
        if not self._request.stream:
            return
        delta, likelihoods = choice.transcript.news()
        # OpenAI's SDK fails on a choice that appears before one with a lower index.
        opening = range(self._opened, choice.index + 1)
        self._opened += len(opening)
        events = b"".join(self._event(index, {"role": "assistant", "content": ""}) for index in opening)
        if delta or likelihoods:
            events += self._event(choice.index, delta, {"content": likelihoods} if likelihoods else None)
        if choice.finish:
            events += self._event(choice.index, {}, finish=choice.finish)
        await self._write(events)

    def _event(self, index: int, delta: Any, logprobs: Any = None, finish: str | None = None) -> bytes:
        event = {"index": index, "delta": delta, "logprobs": logprobs, "finish_reason": finish}
        return b"%b%b]}\n\n" % (self._event_start, _encode(event))

    async def _write(self, data: bytes) -> None:
        async with self._writing:
            if self.stream is None:
                self.stream = web.StreamResponse(headers=_STREAM | self._headers)
                await self.stream.prepare(self._http)
            await self.stream.write(data)
            self._written += 1

    @property
    def _is_generating(self) -> bool:
        return self.counted is not None and any(each.ids for each in self.choices)

    async def _keep_alive(self, patience: float) -> None:
        """A comment now and then, as while a long call is held. A client that stops reading is dropped."""
        stuck = 0.0
        while True:
            written, step = self._written, min(_PULSE_SECONDS, patience)
            await asyncio.sleep(step)
            stuck = stuck + step if written == self._written and self._writing.locked() else 0
            if stuck >= patience and self._http.transport:
                self._http.transport.abort()
            elif written == self._written and not stuck and self._is_generating:
                with suppress(ConnectionError):
                    await self._write(b": waiting\n\n")
