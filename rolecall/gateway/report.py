"""All that a gateway tells its registry: which versions it serves, and counts. No text of a request."""

from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field

from rolecall import names

SECONDS = 10
"""A gateway reports this often."""

_Count = Annotated[int, Field(ge=0, lt=2**53)]
State = Literal["serving", "no-server", "release-refused", "retired"]


class _Strict(BaseModel):
    model_config = ConfigDict(extra="forbid", use_attribute_docstrings=True)


class Counts(_Strict):
    """Since the gateway started."""

    requests: _Count = 0
    refused: _Count = 0
    """Requests that got a status from 400 to 499."""
    failed: _Count = 0
    """Requests that ended in any other error."""
    cancelled: _Count = 0
    """Requests whose client left."""
    stop: _Count = 0
    """Replies that ended at a stop, with no tool call."""
    tool_calls: _Count = 0
    """Replies that ended with a tool call."""
    length: _Count = 0
    """Replies that ran out of tokens."""
    unparsed: _Count = 0
    """Replies with a part that the parser did not understand."""
    neutralized: _Count = 0
    """Requests with input that spells a control token."""
    lost_name: _Count = 0
    """Requests of which the template left out a speaker's name."""
    lost_id: _Count = 0
    """Requests of which the template left out a call's ID."""
    lost_schema: _Count = 0
    """Requests of which the template left out a part of a tool's schema."""
    lost_reasoning: _Count = 0
    """Requests of which the template left out earlier reasoning."""
    prompt_tokens: _Count = 0
    """Tokens in prompts."""
    completion_tokens: _Count = 0
    """Tokens in replies."""


class ServedVersion(_Strict):
    template: str = Field(pattern=f"^{names.PATTERN}$", max_length=names.LIMIT)
    label: str = Field(pattern=r"^[a-z0-9_-]{1,50}$")
    version: int = Field(ge=1, lt=2**31)
    state: State
    """`release-refused` says that it still serves this version, as the label's failed its proof."""
    counts: Counts = Counts()


class GatewayReport(_Strict):
    key: str = Field(pattern=r"^[0-9a-f]{32}$")
    """Random, and new at each start."""
    name: str = Field(min_length=1, max_length=100)
    is_stopping: bool = False
    versions: list[ServedVersion] = Field(max_length=1000)
