"""One choice of an answer: the IDs that a server samples, parsed as they arrive."""

from collections.abc import Awaitable, Callable
from contextlib import aclosing
from typing import Any

import aiohttp
import msgspec

from rolecall.gateway import promises
from rolecall.gateway.errors import ApiError
from rolecall.gateway.forced_calls import new_id
from rolecall.gateway.prompts import Prompt
from rolecall.gateway.request import SAMPLING, ChatRequest
from rolecall.gateway.routes import Served
from rolecall.gateway.servers.server import Generation, Likelihood, Server, Step
from rolecall.gateway.transcript import Transcript
from rolecall.replies.reply import Delta, DeltaKind

_FROM_A_CUT = ("cut-off-call", "unclosed-reasoning")


class Choice:
    """It asks the server again whenever that ends a reply which the version does not end.

    A schema can only hold from a generation's first token. So a reply that may first reason or call a
    tool runs free until its text begins, and is then asked for again from there.
    """

    def __init__(
        self, index: int, request: ChatRequest, prompt: Prompt, served: Served, server: Server
    ) -> None:
        self.index, self._request, self._prompt, self._served, self._server = (
            index,
            request,
            prompt,
            served,
            server,
        )
        self._tools, form = request.offered, served.template.reply_format
        self._names = {each["function"]["name"] for each in self._tools}
        self._language = served.with_calls if self._tools else served.without_calls
        self._parser = self._language.parser(prompt.end, self._tools)
        begun = self._language.parser(prompt.end, None).finish().message if prompt.is_continued else {}
        if prompt.trimmed:
            last = "content" if begun["content"] else "reasoning_content"
            begun[last] = begun.get(last, "") + prompt.trimmed
        self.transcript = Transcript(request.stops, begun)
        self._schema = None if request.must_call else request.schema
        self._is_held = self._schema is not None and not (self._tools or form.reasoning or form.text.open)
        self._awaits_text = self._schema is not None and not self._is_held
        wanted = request.max_completion_tokens or request.max_tokens or server.context
        self._room = min(wanted, server.context - prompt.size - 1)
        self._name, self._arguments = "", list[str]()
        self._likelihoods: list[tuple[int, dict[str, Any]]] = []
        self._is_restarting = self._has_broken_call = False
        self.ids: list[int] = []
        self.cached: int | None = None
        self.finish: str | None = None
        self.is_unparsed = False

    async def run(self, session: aiohttp.ClientSession, send: Callable[[Choice], Awaitable[None]]) -> None:
        """`send` is called whenever the transcript has news, and last of all with `finish` set."""
        while self.finish is None:
            before, ending, self._is_restarting = len(self.ids), None, False
            generation = self._generation()
            async with aclosing(
                self._server.steps(session, generation, self._served.template.vocabulary)
            ) as steps:
                async for step in steps:
                    ending = step.ending
                    self._take(step)
                    if self.transcript.unchecked:
                        await self._check_calls()
                    # A server that has ended too still has the usage to tell.
                    if (self.finish or self._is_restarting) and not ending:
                        break
                    if not self.finish and self.transcript.has_news:
                        await send(self)
            if not (self.finish or self._is_restarting):
                is_cut = ending == "length" or len(self.ids) >= self._room
                if is_cut or self._is_held or len(self.ids) == before:
                    self._end(stopped=not is_cut)
        await self._check_calls()
        if self.finish == "stop":
            await self._check_stopped()
        await send(self)

    @property
    def size(self) -> int:
        """llama-server never tells the IDs of a character that the limit cut."""
        return self._room if self.finish == "length" else len(self.ids)

    def _generation(self) -> Generation:
        request, prompt = self._request, self._prompt.json
        if self.ids:
            prompt = b"%b,%b" % (prompt[:-1], msgspec.json.encode(self.ids)[1:])
        sampling = {name: value for name in SAMPLING if (value := getattr(request, name)) is not None}
        if request.seed is not None:
            sampling["seed"] = request.seed + self.index
        return Generation(
            msgspec.Raw(prompt),
            self._room - len(self.ids),
            self._served.template.stop_ids,
            sampling,
            self._schema if self._is_held else None,
            (request.top_logprobs or 0) if request.logprobs else None,
        )

    def _take(self, step: Step) -> None:
        if self.cached is None:
            self.cached = step.cached
        for place, token in enumerate(step.ids):
            if self.finish or self._is_restarting:
                return None
            self.ids.append(token)
            if token in self._language.stop_ids or (self._is_held and self._is_special(token)):
                return self._end(stopped=True)
            if step.likelihoods and place in step.likelihoods:
                self._likelihoods.append((len(self.ids), self._entry(token, step.likelihoods[place])))
            self._tell(self._parser.feed(token))
            if self._parser.done and not (self.finish or self._is_restarting):
                self._end(stopped=True)
        return None

    def _is_special(self, token: int) -> bool:
        """A grammar ends with the server's own EOS, which need not be the version's."""
        return self._served.template.vocabulary.added_texts.get(token, ("", False))[1]

    def _tell(self, deltas: list[Delta]) -> None:
        transcript = self.transcript
        for kind, text, _ in deltas:
            is_text = kind == "content" or (kind == "call" and text not in self._names)
            if is_text and self._awaits_text and not transcript.calls:
                return self._restart()
            if kind == "content":
                if not self._awaits_text and transcript.add_content(text):
                    self.finish = "tool_calls" if transcript.calls else "stop"
            elif kind == "reasoning":
                transcript.add_reasoning(text)
            else:
                self._add_to_call(kind, text)
            if self._likelihoods:
                self._tell_likelihoods()
            if self.finish:
                return transcript.end()
        return None

    def _add_to_call(self, kind: DeltaKind, text: str) -> None:
        """A call is held until it is whole, since a stream cannot take back one that turns out broken."""
        if kind == "call":
            self._name, self._arguments = text, []
        elif kind == "arguments":
            self._arguments.append(text)
        elif kind == "called":
            call_id = text if self._writes_ids() else new_id()
            self.transcript.add_call(call_id, self._name, "".join(self._arguments))
            self.finish = "tool_calls" if self._prompt.takes_one_call else None

    def _end(self, stopped: bool) -> None:
        self._tell(self._parser.flush(stopped))
        if self._awaits_text and stopped and not (self.transcript.calls or self.finish):
            self._restart()
        if self._is_restarting:
            return
        problems = self._parser.finish(stopped).problems
        self._has_broken_call = any(each.kind == "broken-call" for each in problems)
        self.is_unparsed = any(stopped or each.kind not in _FROM_A_CUT for each in problems)
        self.transcript.end()
        self._tell_likelihoods()
        self.finish = self.finish or (
            "length" if not stopped else "tool_calls" if self.transcript.calls else "stop"
        )

    def _restart(self) -> None:
        """From the last ID before the text. A reply that stopped inside its reasoning has that closed."""
        template, end = self._served.template, self._prompt.end
        self._language = self._served.without_calls
        while True:
            del self.ids[-1:]
            parser = self._language.parser(end, None)
            if not self.ids or not parser.whole(self.ids).message["content"]:
                break
        if self.ids and parser.unclosed and parser.unclosed != template.reply_format.text.close:
            self.ids += template.encode_text(parser.unclosed).ids
        self._parser = self._language.parser(end, None)
        self._parser.feed(self.ids)
        self._likelihoods = [each for each in self._likelihoods if each[0] <= len(self.ids)]
        self._awaits_text, self._is_held, self._is_restarting = False, True, True
        if len(self.ids) >= self._room:
            self.finish = "length"

    def _writes_ids(self) -> bool:
        calls = self._served.template.reply_format.calls
        return bool(calls and ("{id}" in calls.pattern or "id" in calls.keys.values()))

    async def _check_calls(self) -> None:
        for name, arguments in self.transcript.take_unchecked():
            was_unparsed, self.is_unparsed = self.is_unparsed, True
            await promises.check_call(name, arguments, self._tools, self._served.workers)
            self.is_unparsed = was_unparsed

    async def _check_stopped(self) -> None:
        """A reply that stopped with no call."""
        if self._request.must_call:
            self.is_unparsed = True
            raise ApiError(
                502, "no_tool_call", "`tool_choice` requires a call, and the model's cannot be read."
            )
        if self._has_broken_call and any(each["function"].get("strict") for each in self._tools):
            raise promises.withheld("It cannot be read, and a tool is strict.")
        if self._schema is not None:
            await promises.check_text(
                self.transcript.message()["content"], self._schema, self._served.workers
            )

    def _tell_likelihoods(self) -> None:
        self.transcript.likelihoods += [entry for _, entry in self._likelihoods]
        self._likelihoods = []

    def _entry(self, token: int, likelihood: Likelihood) -> dict[str, Any]:
        vocabulary = self._served.template.vocabulary

        def entry(token: int, logprob: float) -> dict[str, Any]:
            piece = vocabulary.pieces[token] if token in vocabulary else b""
            return {"token": vocabulary.text(token) or "", "logprob": logprob, "bytes": list(piece)}

        others = sorted(likelihood[1], key=lambda each: -each[1])[: self._request.top_logprobs or 0]
        return entry(token, likelihood[0]) | {"top_logprobs": [entry(*each) for each in others]}
