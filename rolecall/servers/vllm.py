"""vLLM, which gives the IDs of its chat route, and tells its Jinja only if a flag lets it."""

import contextlib
import hashlib
from collections.abc import Callable
from typing import Any

from pydantic import AliasPath, BaseModel, Field, RootModel

from rolecall.conversation import Conversation
from rolecall.formats import vllm as export
from rolecall.requests import vllm
from rolecall.requests.request import openai_body
from rolecall.servers import sources
from rolecall.servers.connection import AbsentError, KeyRefusedError, RefusedError
from rolecall.servers.server import GREETING, Id, Server, SourceState, Tokens, Version

_OWN_TOKENIZERS = ("MistralTokenizer", "DeepseekV32Tokenizer", "DeepseekV4Tokenizer", "DeepseekV41Tokenizer")
# Without --enable-scale-out, vLLM answers 403 on the routes that it turns on. The key has worked by then.
_OFF = (AbsentError, KeyRefusedError)
_ONLY_TOKENIZE = "Its chat route, which gave no IDs. Its tokenize route stood in, and that accepts any tools."
_Body = dict[str, Any]


class _TokenizerInfo(BaseModel):
    tokenizer_class: str
    chat_template: Any = None


class _Flags(BaseModel):
    chat_template: str | None = None


class _Fingerprint(BaseModel):
    render_fingerprint: str
    files: dict[str, str | None] = Field(validation_alias=AliasPath("manifest", "files"))
    flags: _Flags = Field(validation_alias=AliasPath("manifest", "flags"))


class _Rendered(BaseModel):
    token_ids: list[Id]


class _RenderedPrompts(RootModel[list[_Rendered]]):
    root: list[_Rendered] = Field(min_length=1)


class _Completed(BaseModel):
    prompt_token_ids: list[Id] | None = None


class Vllm(Server):
    kind = "vLLM"
    export_format = "vllm"
    bos_remedy = (
        "vLLM adds no BOS to a chat prompt unless the request sets `add_special_tokens`, so the template "
        "must write exactly one."
    )
    tools_remedy = "Export with `--format vllm --tool-parser NAME`, and start it with the printed command."
    no_source = "Its source: vLLM tells it only with `--enable-tokenizer-info-endpoint`."

    def read_settings(self) -> None:
        with contextlib.suppress(AbsentError):
            self.version = self.connection.ask("/version", Version).version
        self.rewritings = vllm.rewritings(self.template.source, export.takes_parts(self.template))
        self._source_hash, self._is_guessing, self._route = "", False, self._chat_route()
        self.own_encoder = self._own_encoder(self._read_tokenizer_info(), self._read_fingerprint())

    def prompt_ids(self, conversation: Conversation) -> list[int]:
        body = openai_body(conversation, self.model)
        try:
            return self._route(body)
        except RefusedError as refusal:
            if not conversation.tools or body.get("tool_choice") == "none":
                raise
            # This needs no tool parser, and the prompt still lists the tools.
            ids = self._route(body | {"tool_choice": "none"})
            self.tools_refusal = refusal.reason
            return ids

    def tokenize(self, text: str) -> list[int]:
        """The Rust render server has only the second route."""
        body = {"model": self.model, "prompt": text, "add_special_tokens": False}
        with contextlib.suppress(AbsentError):
            return self.connection.ask("/tokenize", Tokens, body).tokens
        return self.connection.ask("/v1/completions/render", _RenderedPrompts, body).root[0].token_ids

    def source_state(self) -> SourceState:
        if self._is_guessing:
            return "untold"
        if self.own_encoder or self.sources or not self._source_hash:
            return super().source_state()
        texts = (form.get("default", "") for form in sources.forms(self.template))
        files = (text.replace("\n", end).encode() for text in texts for end in ("\n", "\r\n"))
        hashes = (hashlib.sha256(each).hexdigest() for each in files)
        return "same" if self._source_hash in hashes else "other"

    def _chat_route(self) -> Callable[[_Body], list[int]]:
        """The first way to the chat route's IDs that this server has. A refusal shows that it has one."""
        for route in (self._rendered, self._completed):
            with contextlib.suppress(*_OFF):
                with contextlib.suppress(RefusedError):
                    route(openai_body(GREETING, self.model))
                return route
        self.unchecked.append(_ONLY_TOKENIZE)
        return self._tokenized

    def _rendered(self, body: _Body) -> list[int]:
        return self.connection.ask("/v1/chat/completions/render", _Rendered, body).token_ids

    def _completed(self, body: _Body) -> list[int]:
        body = body | {"max_tokens": 1, "return_token_ids": True}
        ids = self.connection.ask("/v1/chat/completions", _Completed, body, slow=True).prompt_token_ids
        if ids is None:
            raise AbsentError("The server's chat route does not return the prompt's IDs.")
        return ids

    def _tokenized(self, body: _Body) -> list[int]:
        """Unlike the chat route, this one reads reasoning only as `reasoning`."""
        messages = [{"reasoning": each.get("reasoning_content"), **each} for each in body["messages"]]
        return self.connection.ask("/tokenize", Tokens, body | {"messages": messages}).tokens

    def _read_tokenizer_info(self) -> str:
        """Gives the tokenizer's class."""
        try:
            info = self.connection.ask("/tokenizer_info", _TokenizerInfo)
        except (*_OFF, RefusedError):
            return ""
        given = info.chat_template
        named = given if isinstance(given, dict) else {"default": given}
        self.sources = {name: text for name, text in named.items() if isinstance(text, str)}
        return info.tokenizer_class

    def _read_fingerprint(self) -> str:
        """Gives the renderer's name. The fingerprint has a flag's source, or a hash of the model's."""
        try:
            found = self.connection.ask("/inference/v1/render_fingerprint", _Fingerprint)
        except (*_OFF, RefusedError):
            return ""
        if found.flags.chat_template:
            self.sources = {"default": found.flags.chat_template}
        elif len(self.template.sources) == 1:
            self._source_hash = found.files.get("chat_template.jinja") or ""
        return found.render_fingerprint.partition(";renderer=")[2].partition(";")[0]

    def _own_encoder(self, tokenizer: str, renderer: str) -> str:
        """Mistral's own tokenizer gives itself away by reading no control token from text."""
        if renderer:
            return "" if renderer == "hf" else f"`{self.connection.quote(renderer)}` renderer"
        if own := next((name for name in _OWN_TOKENIZERS if tokenizer.endswith(name)), ""):
            return f"`{own}`"
        if export.is_harmony(self.template):
            self._is_guessing = True  # Only the model's type decides, and the server has not told that.
            return "Harmony encoder"
        added = {text: token_id for token_id, (text, _) in self.template.vocabulary.added_texts.items()}
        if "[INST]" in added and added["[INST]"] not in self.tokenize("[INST]"):
            return "`MistralTokenizer`"
        return ""
