"""A chat request's fields. Whatever would change the reply is either honoured or refused."""

import re
from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta, Raw, Struct

from rolecall.gateway.errors import ApiError, invalid, unsupported

MOST_CHOICES = 16
SAMPLING = (
    *("temperature", "top_p", "top_k", "min_p", "seed", "logit_bias"),
    *("presence_penalty", "frequency_penalty", "repetition_penalty"),
)
_BOOKKEEPING = frozenset(
    {"user", "metadata", "store", "safety_identifier", "service_tier", "prediction"}
    | {"prompt_cache_key", "prompt_cache_retention", "prompt_cache_options"}
)
_USUAL = (("modalities", ["text"]), ("verbosity", "medium"), ("echo", False), ("best_of", 1))
_OLDER = {"functions": "Send them as `tools`.", "function_call": "Send it as `tool_choice`."}

_Count = Annotated[int, Meta(ge=1)]
_Share = Annotated[float, Meta(ge=0, le=1)]
_Penalty = Annotated[float, Meta(ge=-2, le=2)]
_Stop = Annotated[str, Meta(max_length=1000)]
_Effort = Literal["none", "minimal", "low", "medium", "high", "xhigh", "max"]
_TokenId = Annotated[int, Meta(ge=0, lt=2**31)]


class _StreamOptions(Struct):
    include_usage: bool | None = None


class _Reasoning(Struct, forbid_unknown_fields=True):
    effort: _Effort | None = None
    enabled: bool | None = None


class _Schema(Struct, forbid_unknown_fields=True):
    schema: dict[str, Any] = {}
    name: str | None = None
    description: str | None = None
    strict: bool | None = None


class _ResponseFormat(Struct, forbid_unknown_fields=True):
    type: Literal["text", "json_object", "json_schema"]
    json_schema: _Schema | None = None
    schema: dict[str, Any] | None = None  # Where llama.cpp's clients put it.


class _Named(Struct):
    name: str


class _Tool(Struct):
    function: _Named


class _Allowed(Struct):
    mode: Literal["auto", "required"]
    tools: list[_Tool]


class _ToolChoice(Struct):
    type: Literal["function", "allowed_tools"] = "function"
    function: _Named | None = None
    allowed_tools: _Allowed | None = None


class ChatRequest(Struct):
    """`messages` stays JSON, since only the worker that renders it needs to read it."""

    messages: Raw
    model: str | None = None
    tools: list[dict[str, Any]] | None = None
    tool_choice: Literal["none", "auto", "required"] | _ToolChoice | None = None
    parallel_tool_calls: bool | None = None
    documents: list[dict[str, Any]] | None = None
    chat_template_kwargs: dict[str, Any] | None = None
    add_generation_prompt: bool | None = None
    continue_final_message: bool | None = None
    reasoning_effort: _Effort | None = None
    reasoning: _Reasoning | None = None
    response_format: _ResponseFormat | None = None
    stream: bool | None = None
    stream_options: _StreamOptions | None = None
    n: Annotated[int, Meta(ge=1, le=MOST_CHOICES)] | None = None
    stop: _Stop | Annotated[list[_Stop], Meta(max_length=32)] | None = None
    max_tokens: _Count | None = None
    max_completion_tokens: _Count | None = None
    logprobs: bool | None = None
    top_logprobs: Annotated[int, Meta(ge=0, le=20)] | None = None
    temperature: Annotated[float, Meta(ge=0, le=2)] | None = None
    top_p: _Share | None = None
    top_k: Annotated[int, Meta(ge=-1, lt=2**31)] | None = None
    min_p: _Share | None = None
    seed: Annotated[int, Meta(ge=-(2**63), lt=2**63 - MOST_CHOICES)] | None = None
    logit_bias: dict[_TokenId, Annotated[float, Meta(ge=-100, le=100)]] | None = None
    presence_penalty: _Penalty | None = None
    frequency_penalty: _Penalty | None = None
    repetition_penalty: Annotated[float, Meta(gt=0)] | None = None

    @property
    def stops(self) -> list[str]:
        return list(filter(None, [self.stop] if isinstance(self.stop, str) else self.stop or ()))

    @property
    def schema(self) -> dict[str, Any] | None:
        """What the reply's text must fit."""
        wanted = self.response_format
        if wanted is None or wanted.type == "text":
            return None
        return (wanted.json_schema.schema if wanted.json_schema else wanted.schema) or {"type": "object"}

    @property
    def effort(self) -> str | None:
        given = self.reasoning or _Reasoning()
        switched = None if given.enabled is None else "medium" if given.enabled else "none"
        return self.reasoning_effort or given.effort or switched

    @property
    def offered(self) -> list[dict[str, Any]]:
        """The tools that the model is shown. One that it may not call is left out."""
        choice, tools = self.tool_choice, self.tools or []
        if isinstance(choice, _ToolChoice) and choice.allowed_tools:
            names = self._chosen()
            return [tool for tool in tools if tool["function"]["name"] in names]
        return [] if choice == "none" else tools

    @property
    def must_call(self) -> list[str]:
        """The tools of which the reply must call one. Empty if it need not."""
        choice = self.tool_choice
        if not isinstance(choice, _ToolChoice):
            return [tool["function"]["name"] for tool in self.offered] if choice == "required" else []
        return [] if choice.allowed_tools and choice.allowed_tools.mode == "auto" else self._chosen()

    @property
    def takes_one_call(self) -> bool:
        return self.parallel_tool_calls is False or getattr(self.tool_choice, "function", None) is not None

    def _chosen(self) -> list[str]:
        if not isinstance(choice := self.tool_choice, _ToolChoice):
            return []
        if choice.allowed_tools:
            return [tool.function.name for tool in choice.allowed_tools.tools]
        if choice.function is None:
            raise invalid("tool_choice", "needs `function` or `allowed_tools`.")
        return [choice.function.name]

    def check(self) -> None:
        names = {_name_of(tool, f"tools[{index}]") for index, tool in enumerate(self.tools or ())}
        if unknown := [name for name in self._chosen() if name not in names]:
            raise invalid("tool_choice", f"names {unknown[0]!r:.80}, which is not one of the tools.")
        if self.tool_choice == "required" and not names:
            raise invalid("tool_choice", "requires a call, and there are no tools.")
        if self.top_logprobs and not self.logprobs:
            raise invalid("top_logprobs", "needs `logprobs` to be true.")
        wanted = self.response_format
        if wanted and wanted.type == "json_schema" and not wanted.json_schema:
            raise invalid("response_format", "needs `json_schema`.")


class _Known(ChatRequest, forbid_unknown_fields=True):
    """Most requests have no other field, and so need only one pass."""


_decode_known = msgspec.json.Decoder(_Known).decode
_fields = msgspec.json.Decoder(dict[str, Raw])
decode = msgspec.json.Decoder(ChatRequest).decode
"""For a body that `read` has taken."""
_KNOWN = _BOOKKEEPING | set(ChatRequest.__struct_fields__)


def read(body: bytes) -> ChatRequest:
    try:
        try:
            request: ChatRequest = _decode_known(body)
        except msgspec.ValidationError:
            for name, raw in _fields.decode(body).items():
                if name not in _KNOWN:
                    _refuse_unless_idle(name, msgspec.json.decode(raw))
            request = decode(body)
    except msgspec.ValidationError as error:
        place = re.search(r"at `\$\.([^`]+)`$|field `(\w+)`$", str(error))
        said = str(error).replace("`$.", "`")
        raise ApiError(400, "invalid_value", f"{said}.", place and (place[1] or place[2])) from None
    except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
        raise not_json(error) from None
    request.check()
    return request


def not_json(error: Exception) -> ApiError:
    hint = "It is cut off, or has a lone surrogate, which is usually half of an emoji"
    cause = hint if re.search("truncated|surrogate", str(error)) else error
    return ApiError(400, "invalid_json", f"The body is not valid JSON in UTF-8. {cause}.")


def _refuse_unless_idle(name: str, value: Any) -> None:
    if value not in (None, [], {}) and (name, value) not in _USUAL:
        raise unsupported(name[:100], _OLDER.get(name, "The gateway does not have this field."))


def _name_of(tool: dict[str, Any], path: str) -> str:
    if tool.get("type", "function") != "function":
        raise unsupported(path, f"Only functions can be tools, and its type is {tool['type']!r:.60}.")
    function = tool.get("function")
    if not isinstance(function, dict) or not isinstance(name := function.get("name"), str) or not name:
        raise invalid(path, "needs `function`, with a `name`.")
    return name
