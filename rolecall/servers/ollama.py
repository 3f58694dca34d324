"""Ollama, which gives a prompt's text for nothing, and IDs or a count only with a generated token."""

import contextlib
import json
import re
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from pydantic import BaseModel, Field

from rolecall.conversation import REASONING_FIELDS, Conversation
from rolecall.errors import ServerError
from rolecall.formats.gguf import stops as gguf_stops
from rolecall.formats.ollama.received import THINKING_SWITCH, received
from rolecall.servers import evidence, explaining, rewriting
from rolecall.servers.connection import RefusedError
from rolecall.servers.model import Difference, Stops
from rolecall.servers.rewriting import Rewriting
from rolecall.servers.server import Id, Server, UnaskableError, Version, as_normalized

SAMPLE_CHARACTERS = 4000
_ONE_TOKEN = {"stream": False, "options": {"num_predict": 1, "temperature": 0}}
_GREETING = Conversation([{"role": "user", "content": "Hello"}], add_generation_prompt=True)


class _Show(BaseModel):
    modelfile: str
    parameters: str = ""
    model_info: dict[str, Any] | None = None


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


def _parts_as_messages(conversation: Conversation) -> Conversation:
    """As its OpenAI endpoint does."""
    messages: list[Mapping[str, Any]] = []
    for message in conversation.messages:
        if isinstance(parts := message.get("content"), list):
            messages += [{**message, "content": part["text"]} for part in parts]
        else:
            messages.append(message)
    return replace(conversation, messages=messages)


def _received(conversation: Conversation) -> Conversation:
    # A logged request may lack fields that every probe has.
    with contextlib.suppress(LookupError, TypeError, AttributeError):
        return received(_parts_as_messages(conversation)) or conversation
    return conversation


def _with_fixed_ending(conversation: Conversation) -> Conversation:
    asks = not rewriting.ends_with_reply(conversation)
    return replace(conversation, add_generation_prompt=asks, continue_final_message=False)


def _with_open_reply(conversation: Conversation) -> Conversation:
    if not rewriting.ends_with_reply(conversation):
        return conversation
    return replace(conversation, add_generation_prompt=False, continue_final_message=True)


def _native(message: Mapping[str, Any]) -> dict[str, Any]:
    thinking = next(filter(None, map(message.get, REASONING_FIELDS)), None)
    return {**message, "thinking": thinking, "tool_name": message.get("name") or message.get("tool_name")}


class Ollama(Server):
    kind = "Ollama"
    export_format = "ollama"
    rewritings = (
        Rewriting("opens a reply after any message but a reply", _with_fixed_ending),
        Rewriting("merges neighbouring messages of one role, and keeps only the fields it knows", _received),
        Rewriting("leaves a last reply open", _with_open_reply),
    )
    bos_remedy = (
        "Ollama adds a BOS when the GGUF's `add_bos_token` is set, and then TEMPLATE must write none."
    )

    def meet(self) -> None:
        self.version = self.connection.ask("/api/version", Version).version
        self._show = self.connection.ask("/api/show", _Show, {"model": self.model})
        if renderer := re.search(r"^RENDERER (\S+)", self._show.modelfile, re.MULTILINE):
            self.own_encoder = f"built-in renderer `{self.connection.quote(renderer[1])}`"
        self._lines: dict[str, None] = {}
        self._surplus = self._count_surplus()
        self.unchecked.append(
            "Each prompt's own IDs: Ollama gives text. Its tokenizer was tried on a sample of "
            f"up to {SAMPLE_CHARACTERS:,} characters of that text, and its BOS was found by a token count."
        )

    def prompt_ids(self, conversation: Conversation) -> list[int]:
        text = self._text(conversation)
        self._lines |= dict.fromkeys(re.findall(r"[^\n]+\n*", text))
        bos = self._header("bos_token_id") or [self.template.bos_id or 0]
        return bos[:1] * (self._surplus == 1) + self.tokenize(text)

    def tokenize(self, text: str) -> list[int]:
        return self.template.encode_text(text).ids

    def own_ids(self, text: str) -> list[int]:
        """`context` is the prompt and the reply."""
        body = {"model": self.model, "prompt": text, "template": "{{ .Prompt }}", **_ONE_TOKEN}
        return self.connection.ask("/api/generate", _Generated, body, slow=True).context

    def tokenizer_difference(self) -> Difference | None:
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

    def stops(self) -> Stops:
        strings = [
            _unquoted(each) for each in re.findall(r'^stop +(".*")$', self._show.parameters, re.MULTILINE)
        ]
        ids = [each for key in gguf_stops.KEYS for each in self._header(f"{key}_token_id")]
        told = dict.fromkeys([*map(self.name_of, ids + self._header("eos_token_ids")), *strings])
        by_id = [name for name in map(self.name_of, self.template.stop_ids) if name not in gguf_stops.NAMED]
        return Stops(
            told=tuple(map(self.connection.without_key, told)),
            missing=tuple(stop for stop in (*by_id, *self.template.stop_strings) if stop not in told),
            detail="These are the GGUF's end tokens and the Modelfile's stop strings. "
            "Tokens that llama.cpp knows by name, such as `<|im_end|>`, are taken to end a reply too.",
        )

    def _tokenized_otherwise(self, sample: str) -> evidence.Evidence | None:
        """The reply is tokenized with the prompt, so a last word keeps the two apart."""
        found = self.own_ids(f"{sample} The end")
        if not found:
            self.unchecked.append("The tokenizer: this Ollama gave no IDs for the sample, only a count.")
            return None
        expected = self.template.encode_text(f"{sample} The")
        is_same = found[: len(expected.ids)] == expected.ids
        return None if is_same else evidence.between(self.template, expected, found)

    def _header(self, key: str) -> list[int]:
        value = (self._show.model_info or {}).get(f"tokenizer.ggml.{key}")
        values = value if isinstance(value, list) else [value]
        return [each for each in values if type(each) is int and each >= 0]

    def _count_surplus(self) -> int:
        """How many tokens the model gets beyond those that the text spells."""
        spelled = len(self.tokenize(self._text(_GREETING)))
        counted = self.connection.ask("/api/chat", _Counted, self._body(_GREETING), slow=True)
        return counted.prompt_eval_count - spelled

    def _text(self, conversation: Conversation) -> str:
        body = self._body(conversation) | {"_debug_render_only": True}
        try:
            answer = self.connection.ask("/api/chat", _Rendered, body, slow=True)
        except RefusedError as refusal:
            if "does not support tools" in refusal.reason and self._ignores_tools(conversation):
                return self._text(replace(conversation, tools=None))
            raise
        if answer.debug_info is None:
            raise ServerError("This Ollama does not show its prompts. It is too old, or the model is remote.")
        return answer.debug_info.rendered_template

    def _ignores_tools(self, conversation: Conversation) -> bool:
        joined = conversation.with_joined_parts()
        both = (joined, replace(joined, tools=None))
        return (
            bool(conversation.tools) and len({self.template.render_conversation(c).text for c in both}) == 1
        )

    def _body(self, conversation: Conversation) -> dict[str, Any]:
        if others := sorted(conversation.variables.keys() - {THINKING_SWITCH}):
            raise UnaskableError(f"Ollama takes no variable such as `{others[0]}`")
        messages = _parts_as_messages(conversation.with_parsed_arguments()).messages
        return _ONE_TOKEN | {
            "model": self.model,
            "messages": list(map(_native, messages)),
            "tools": conversation.tools,
            "think": conversation.variables.get(THINKING_SWITCH),
            "truncate": False,
        }


def _unquoted(quoted: str) -> str:
    """Go's quoting is JSON's but for rare control characters."""
    try:
        text: str = json.loads(quoted)
    except ValueError:
        return quoted[1:-1]
    return text.encode(errors="backslashreplace").decode()
