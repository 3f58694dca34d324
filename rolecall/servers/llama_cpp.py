"""llama.cpp's llama-server, which gives text, IDs, its Jinja and its stops."""

from dataclasses import replace
from functools import cached_property
from urllib.parse import urlencode

from pydantic import BaseModel

from rolecall.conversation import Conversation
from rolecall.formats.gguf import proof
from rolecall.formats.gguf import stops as gguf_stops
from rolecall.formats.gguf.plan import Plan
from rolecall.probes import PROBES
from rolecall.requests import llama_cpp, rewriting
from rolecall.requests.request import openai_body
from rolecall.servers.connection import AbsentError, RefusedError
from rolecall.servers.model import Stops
from rolecall.servers.server import Id, Server, Tokens, UnaskableError


class _Parameters(BaseModel):
    ignore_eos: bool = False


class _Defaults(BaseModel):
    params: _Parameters = _Parameters()


class _Props(BaseModel):
    chat_template: str
    chat_template_tool_use: str = ""
    build_info: str = ""
    default_generation_settings: _Defaults = _Defaults()


class _Prompt(BaseModel):
    prompt: str


class _Bias(BaseModel):
    token: Id
    bias: float | None


class _Settings(BaseModel):
    logit_bias: list[_Bias] = []
    stop: list[str] = []


class _Completion(BaseModel):
    generation_settings: _Settings


class _Choice(BaseModel):
    finish_reason: str


class _Chat(BaseModel):
    choices: list[_Choice]


class LlamaCpp(Server):
    kind = "llama.cpp"
    export_format = "llama-cpp"
    named_tokens = (*gguf_stops.NAMED, *gguf_stops.ALWAYS_WHOLE)
    bos_remedy = "The GGUF's `add_bos_token` and the template must write one BOS between them."
    tools_remedy = (
        "Start llama-server without `--skip-chat-parsing`. If it has no such flag, it has no parser for this "
        "template's calls: try a newer build."
    )

    def read_settings(self) -> None:
        props = self.connection.ask(f"/props?{urlencode({'model': self.model})}", _Props, slow=True)
        self.version = props.build_info
        self._ignores_eos = props.default_generation_settings.params.ignore_eos
        self.sources = {"default": props.chat_template}
        self.rewritings = llama_cpp.rewritings(self.template.source)
        if props.chat_template_tool_use:
            self.sources["tool_use"] = props.chat_template_tool_use

    def prompt_ids(self, conversation: Conversation) -> list[int]:
        try:
            return self._ids(self._text(conversation), add_special=True)
        except RefusedError as refusal:
            if rewriting.ends_with_reply(conversation) and "prefill" in refusal.reason:
                raise UnaskableError(f"the server cannot continue a last reply ({refusal.reason})") from None
            raise

    def tokenize(self, text: str) -> list[int]:
        return self._ids(text, add_special=False)

    def stops(self) -> Stops | None:
        if not self._stop_ids:
            return None
        if self._ignores_eos:
            return self.stops_of([], self._settings.stop, "With `--ignore-eos`, no token ends a reply there.")
        detail = "These are the tokens that end a reply there, and its default stop strings."
        fixed = proof.harmless_stops(Plan(self.template))
        if named := [each for each in fixed if each in self._stop_ids]:
            detail += f" No flag removes {proof.tokens_named(self.template, named)}, which it knows by name."
        return self.stops_of(self._stop_ids, self._settings.stop, detail, fixed)

    def reads_calls(self) -> bool | None:
        """Asks for a call, and pushes the model to end at once. Only a grammar for calls holds it back."""
        if not self._stop_ids:
            return None
        push = {"logit_bias": [[self._stop_ids[0], 1000]], "temperature": 0, "max_tokens": 2}
        body = openai_body(PROBES["tools"], self.model) | push | {"tool_choice": "required"}
        try:
            choices = self.connection.ask("/v1/chat/completions", _Chat, body, slow=True).choices
        except AbsentError, RefusedError:
            return None
        return choices[0].finish_reason != "stop" if choices else None

    def continues(self, conversation: Conversation) -> bool:
        """With its default prefill, it leaves a last reply open whatever the request says."""
        if not rewriting.ends_with_reply(conversation):
            return False
        if conversation.continue_final_message:
            return True
        return len({self._text(replace(conversation, add_generation_prompt=b)) for b in (False, True)}) == 1

    def clocks(self, conversation: Conversation) -> list[Conversation]:
        assert conversation.now
        dates = {"date_string": f"{conversation.now:%d %b %Y}", "datetime": f"{conversation.now:%b %d %Y}"}
        unset = {name: date for name, date in dates.items() if name not in self.template.variables}
        return [conversation, replace(conversation, variables={**unset, **conversation.variables})]

    @cached_property
    def _settings(self) -> _Settings:
        """`ignore_eos` bans each token that ends a reply, and the answer lists them. It costs one token."""
        body = {"model": self.model, "prompt": "a", "n_predict": 1, "ignore_eos": True}
        try:
            return self.connection.ask("/completion", _Completion, body, slow=True).generation_settings
        except AbsentError, RefusedError:
            return _Settings()

    @property
    def _stop_ids(self) -> list[int]:
        return [each.token for each in self._settings.logit_bias if each.bias is None]

    def _text(self, conversation: Conversation) -> str:
        return self.connection.ask("/apply-template", _Prompt, openai_body(conversation, self.model)).prompt

    def _ids(self, text: str, add_special: bool) -> list[int]:
        body = {"model": self.model, "content": text, "add_special": add_special, "parse_special": True}
        return self.connection.ask("/tokenize", Tokens, body).tokens
