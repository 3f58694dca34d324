"""What a request promises its app about a reply. A reply that breaks one is an error, and never a result."""

import json
from collections.abc import Sequence
from typing import Any

from rolecall.gateway.errors import ApiError
from rolecall.gateway.workers import Workers


async def check_call(name: str, arguments: str, tools: Sequence[dict[str, Any]], workers: Workers) -> None:
    """An app may run any call that it gets. No server is asked to hold one to its schema."""
    tool = next((each["function"] for each in tools if each["function"]["name"] == name), None)
    if tool is None:
        raise withheld(f"It calls `{name:.100}`, which it was not offered.")
    if (
        tool.get("strict")
        and not (fit := await workers.fit(tool.get("parameters") or {}, json.loads(arguments))).fits
    ):
        raise withheld(f"`{name}` is strict. {fit.why:.500}")


def withheld(reason: str) -> ApiError:
    return ApiError(502, "invalid_tool_call", f"The model's tool call was withheld. {reason}")


async def check_text(text: str, schema: dict[str, Any], workers: Workers) -> None:
    """llama-server generates freely when it cannot compile a schema, and says nothing."""
    try:
        fit = await workers.fit(schema, json.loads(text))
    except ValueError, RecursionError:
        why = "It is not JSON."
    else:
        why = fit.why.replace("The arguments are", "It is") if fit.fits is False else ""
    if why:
        said = "The reply does not fit `response_format`, of which the server may not support all."
        raise ApiError(502, "invalid_reply", f"{said} {why:.500}")
