"""Ollama, which gives a prompt's text for nothing, and IDs or a count only with a generated token."""

import re
from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property
from typing import Any

from pydantic import BaseModel, Field

from rolecall.conversation import REASONING_FIELDS, Conversation
from rolecall.errors import ServerError
from rolecall.formats import ollama as ollama_format
from rolecall.formats.gguf import proof
from rolecall.formats.gguf import stops as gguf_stops
from rolecall.formats.gguf.plan import Plan, named_ids
from rolecall.formats.ollama import built_ins, weights
from rolecall.requests import llama_cpp, ollama
from rolecall.requests.ollama import THINKING_SWITCH
from rolecall.requests.request import field_of
from rolecall.servers import evidence, explaining
from rolecall.servers.connection import RefusedError
from rolecall.servers.model import ServerDifference, Stops
from rolecall.servers.ollama_show import Show
from rolecall.servers.server import GREETING, Id, Server, SourceState, UnaskableError, Version, as_normalized

SAMPLE_CHARACTERS = 4000
_ONE_TOKEN = {"stream": False, "options": {"num_predict": 1, "temperature": 0}}


class _DebugInfo(BaseModel):
    rendered_template: str = ""


class _Rendered(BaseModel):
    model: str
    debug_info: _DebugInfo | None = Field(None, alias="_debug_info")


class _Counted(BaseModel):
    prompt_eval_count: int


class _Generated(BaseModel):
    response: str
    context: list[Id] = []


def _native(message: Mapping[str, Any]) -> dict[str, Any]:
    thinking = next(filter(None, map(message.get, REASONING_FIELDS)), None)
    return {**message, "thinking": thinking, "tool_name": message.get("name") or message.get("tool_name")}


class Ollama(Server):
    kind = "Ollama"
    export_format = "ollama"
    bos_remedy = (
        "Ollama adds a BOS when the GGUF's `add_bos_token` is set, and then TEMPLATE must write none."
    )

    tools_remedy = (
        "Ollama takes tools only if TEMPLATE writes them, and reads no call under `PARSER passthrough`. "
        "Create the model from an export, or send no tools."
    )

    def read_settings(self) -> None:
        self.version = self.connection.ask("/api/version", Version).version
        self._show = self.connection.ask("/api/show", Show, {"model": self.model})
        self.rewritings = ollama.rewritings(self._show.architecture, self.model)
        if renderer := self._show.named("RENDERER"):
            self.own_encoder = f"built-in renderer `{self.connection.quote(renderer)}`"
        elif self._show.runs_jinja:
            self.sources = {"default": self._show.template}
            self.rewritings = [*self.rewritings, *llama_cpp.rewritings(self._show.template)]
        self._lines: dict[str, None] = {}
        self._surplus = self._count_surplus()
        self.unchecked.append(
            "Each prompt's own IDs: Ollama gives text. Its tokenizer was tried on a sample of "
            f"up to {SAMPLE_CHARACTERS:,} characters of that text, and its BOS was found by a token count."
        )

    def prompt_ids(self, conversation: Conversation) -> list[int]:
        text = self._text(conversation)
        self._lines |= dict.fromkeys(re.findall(r"[^\n]+\n*", text))
        bos = self._show.ids("bos_token_id") or [self.template.bos_id or 0]
        return bos[:1] * (self._surplus == 1) + self.tokenize(text)

    def tokenize(self, text: str) -> list[int]:
        return self.template.encode_text(text).ids

    def own_ids(self, text: str) -> list[int]:
        """`context` is the prompt and the reply."""
        body = {"model": self.model, "prompt": text, "template": "{{ .Prompt }}", **_ONE_TOKEN}
        return self.connection.ask("/api/generate", _Generated, body, slow=True).context

    def tokenizer_difference(self) -> ServerDifference | None:
        """Short lines hold the most variety."""
        sample = "".join(sorted(self._lines, key=len))[:SAMPLE_CHARACTERS]
        composed = as_normalized(self.template, sample)
        if composed != sample:
            self.unchecked.append("Text that is not in Unicode's form NFC, which this tokenizer normalizes.")
        if shown := self._tokenized_otherwise(composed):
            return explaining.difference(self, "tokenizer", ["a sample of the prompts"], shown)
        if self._surplus not in (0, 1):
            more = f"It counts {self._surplus:+} tokens in a short prompt."
            return explaining.difference(self, "tokenizer", ["a greeting"], more=more)
        return None

    def source_state(self) -> SourceState:
        """SYSTEM and MESSAGE lines reach the prompt as a source's own text does."""
        if self.own_encoder or self._show.messages:
            return "other"
        if self.sources:
            return "other" if self._show.system else super().source_state()
        return "same" if self._is_export else "other"

    def runs_only_its_sources(self) -> bool:
        return super().runs_only_its_sources() and not (self._show.system or self._show.messages)

    def stops(self) -> Stops:
        keyed = {key: each for key in gguf_stops.KEYS for each in self._show.ids(f"{key}_token_id")}
        ids = [*gguf_stops.stop_ids(named_ids(self.template), keyed), *self._show.ids("eos_token_ids")]
        runs_llama_server = tuple(map(int, re.findall(r"\d{1,9}", self.version))) >= (0, 30)
        hidden = weights.hidden_tokens(self.template, ids) if runs_llama_server else ()
        strings = [text for text in self._show.stops if not any(token in text for token in hidden)]
        controls = set(self.template.stop_ids) & set(self.template.control_ids)
        ids += [each for each in sorted(controls) if self.name_of(each) in strings]
        detail = (
            "These are the GGUF's end tokens and the Modelfile's stop strings. "
            "Tokens that llama.cpp knows by name, such as `<|im_end|>`, are taken to end a reply too."
        )
        if len(strings) < len(self._show.stops):
            detail += " From 0.30, a stop string that holds a control token never matches."
        return self.stops_of(ids, strings, detail, proof.harmless_stops(Plan(self.template)))

    def reads_calls(self) -> bool | None:
        return False if self._show.named("PARSER") == "passthrough" else None

    def parser_difference(self) -> ServerDifference | None:
        """A renderer brings its own parser, and is told as a cause of its own."""
        name = self._show.named("PARSER")
        if self.own_encoder or built_ins.suits(name, self.template, self._show.architecture):
            return None
        return explaining.difference(self, "parser", (), more=f"It has `{self.connection.quote(name)}`.")

    @cached_property
    def _is_export(self) -> bool:
        return ollama_format.writes(self.template, self._surplus == 1, self._show.template, self._show.system)

    def _tokenized_otherwise(self, sample: str) -> evidence.Evidence | None:
        """The reply is tokenized with the prompt, so a last word keeps the two apart."""
        found = self.own_ids(f"{sample} The end")
        if not found:
            self.unchecked.append("The tokenizer: this Ollama gave no IDs for the sample, only a count.")
            return None
        expected = self.template.encode_text(f"{sample} The")
        is_same = found[: len(expected.ids)] == expected.ids
        return None if is_same else evidence.between(self.template, expected, found)

    def _count_surplus(self) -> int:
        """How many tokens the model gets beyond those that the text spells."""
        spelled = len(self.tokenize(self._text(GREETING)))
        counted = self.connection.ask("/api/chat", _Counted, self._body(GREETING), slow=True)
        return counted.prompt_eval_count - spelled

    def _text(self, conversation: Conversation) -> str:
        body = self._body(conversation) | {"_debug_render_only": True}
        try:
            answer = self.connection.ask("/api/chat", _Rendered, body, slow=True)
        except RefusedError as refusal:
            is_for_tools = conversation.tools and "does not support tools" in refusal.reason
            if is_for_tools and self._ignores_tools(conversation):
                self.tools_refusal = refusal.reason
                return self._text(replace(conversation, tools=None))
            raise
        if answer.debug_info is None:
            raise ServerError("This Ollama does not show its prompts. It is too old, or the model is remote.")
        return answer.debug_info.rendered_template

    def _ignores_tools(self, conversation: Conversation) -> bool:
        joined = conversation.with_joined_parts()
        both = (joined, replace(joined, tools=None))
        return len({self.template.render_conversation(each).text for each in both}) == 1

    def _body(self, conversation: Conversation) -> dict[str, Any]:
        taken = {THINKING_SWITCH, *["reasoning_effort"] * bool(field_of(conversation, "reasoning_effort"))}
        if others := sorted(conversation.variables.keys() - taken):
            raise UnaskableError(f"Ollama takes no variable such as `{others[0]}`")
        messages = ollama.with_parts_as_messages(conversation.with_parsed_arguments()).messages
        return _ONE_TOKEN | {
            "model": self.model,
            "messages": list(map(_native, messages)),
            "tools": conversation.tools,
            "think": ollama.EFFORT.apply(conversation).variables.get(THINKING_SWITCH),
            "truncate": False,
        }
