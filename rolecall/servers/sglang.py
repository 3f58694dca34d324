"""SGLang, which gives a prompt's IDs, and only the name of its template."""

import contextlib

from pydantic import BaseModel

from rolecall.conversation import Conversation
from rolecall.requests import sglang
from rolecall.requests.request import openai_body
from rolecall.servers.connection import AbsentError, RefusedError
from rolecall.servers.server import Server, Tokens, UnaskableError


class _Info(BaseModel):
    version: str
    chat_template: str | None = None
    tool_call_parser: str | None = ""


class Sglang(Server):
    kind = "SGLang"
    export_format = "sglang"
    bos_remedy = "SGLang adds no BOS to what a Jinja file renders, so the template must write exactly one."
    tools_remedy = "Export with `--format sglang --tool-parser NAME`, and start it with the printed command."
    no_source = "Its source: SGLang does not tell it."

    def read_settings(self) -> None:
        self.rewritings, self._lacks_parser = sglang.rewritings(self.template.source), False
        with contextlib.suppress(AbsentError):
            info = self.connection.ask("/server_info", _Info)
            self.version, name = info.version, info.chat_template
            self._lacks_parser = info.tool_call_parser is None
            if name and not name.endswith(".jinja"):
                self.own_encoder = f"conversation format `{self.connection.quote(name)}`"

    def reads_calls(self) -> bool | None:
        return False if self._lacks_parser else None

    def prompt_ids(self, conversation: Conversation) -> list[int]:
        body = openai_body(conversation, self.model)
        # Only without this field does it take the path of a chat completion.
        if conversation.add_generation_prompt or conversation.continue_final_message:
            del body["add_generation_prompt"]
        try:
            return self.connection.ask("/v1/tokenize", Tokens, body).tokens
        except RefusedError as refusal:
            if "only with a Jinja" not in refusal.reason:
                raise
        self.own_encoder = self.own_encoder or "encoder"
        raise UnaskableError("without Jinja, SGLang always opens a reply")

    def tokenize(self, text: str) -> list[int]:
        body = {"model": self.model, "prompt": text, "add_special_tokens": False}
        return self.connection.ask("/v1/tokenize", Tokens, body).tokens
