"""Tool calls and tools, in OpenAI's wrapper whoever wrote them."""

from typing import Any

from rolecall.errors import ConversationError, RolecallError
from rolecall.requests.notes import Reading
from rolecall.requests.values import object_of, objects, parse, typed, without_nulls

Call = dict[str, Any]

_ARGUMENTS = ("arguments", "input", "args", "parameters")
_FUNCTIONS = ("function", "function_call", "tool_use", "tool_call")
_OF_FUNCTIONS = frozenset({"function", "parameters", "input_schema"})
_MOST_ENCODINGS = 3


def call_of(given: Call, reading: Reading, was_text: bool = False) -> Call:
    """`was_text` says that the call was parsed from text, which no table pads."""
    given = typed(given)
    if given.get("type", "function") not in _FUNCTIONS:
        reading.doubt(f"A call of the type {given['type']!r:.60} was not read.")
        if "function" not in given:
            return given
    if "function" in given:
        reading.account_for(given, ("type", "function"), "A call's")
        was_text = was_text or isinstance(given["function"], str)
        call, function = given, without_nulls(object_of(given["function"], "function"))
    else:
        call_id = given.get("call_id", given.get("id"))
        call = {"type": "function"} if call_id is None else {"id": call_id, "type": "function"}
        function = {key: value for key, value in given.items() if key not in ("id", "call_id", "type")}
    if not isinstance(function.get("name"), str):
        raise ConversationError("A tool call has no name.")
    key = next((key for key in _ARGUMENTS if key in function), "arguments")
    reading.account_for(function, ("name", key), "A call's")
    if key not in function and (beside := sorted(function.keys() - {"name", "index", "status"})):
        reading.doubt(f"A call has no arguments, and its field {beside[0]!r:.60} may be one.")
    arguments = function.get(key, {})
    function = {"name": function["name"], "arguments": _parsed(arguments)}
    if reading.is_strict and _is_broken(function["arguments"]):
        reading.doubt(f"A call's arguments are not valid JSON, and may be cut off: {arguments!r:.80}.")
    if isinstance(arguments, dict) and not was_text:
        reading.unquoted_calls.append(function)
    return call | {"function": function}


def _is_broken(parsed: Any) -> bool:
    """Other text, such as code, may be just what its tool takes."""
    return isinstance(parsed, str) and parsed.lstrip().startswith("{")


def _parsed(arguments: Any) -> Any:
    """Text that is no JSON object stays as it is: models do write such calls."""
    found = arguments
    for _ in range(_MOST_ENCODINGS):
        if isinstance(found, str):
            try:
                found = parse(found or "{}", "arguments")
            except RolecallError:
                break
    return found if isinstance(found, dict) else arguments


def tools_of(value: Any, column: str, reading: Reading) -> list[dict[str, Any]]:
    tools = [_tool(typed(tool)) for tool in objects(value, column)]
    for index, tool in enumerate(tools):
        if tool.get("type", "function") != "function" and tool.keys() & _OF_FUNCTIONS:
            reading.note("doubtful", f"{column}[{index}]: Its type {tool['type']!r:.60} was not read.")
    return tools


def _is_unwrapped(tool: dict[str, Any]) -> bool:
    """Anthropic's form, or that of Responses."""
    kind = tool.get("type", "custom")
    return ("input_schema" in tool and kind == "custom") or ("name" in tool and kind == "function")


def _tool(tool: dict[str, Any]) -> dict[str, Any]:
    if "function" in tool:
        tool.pop("cache_control", None)
        return tool | {"function": _function(object_of(tool["function"], "A tool's function"))}
    # Cohere's templates take `parameter_definitions` bare.
    is_bare = "name" in tool and "type" not in tool and "parameter_definitions" not in tool
    if not is_bare and not _is_unwrapped(tool):
        return tool
    names = {} if "parameters" in tool else {"input_schema": "parameters"}
    function = {names.get(key, key): v for key, v in tool.items() if key not in ("type", "cache_control")}
    return {"type": "function", "function": _function(function)}


def _function(function: dict[str, Any]) -> dict[str, Any]:
    """A table often holds the schema as JSON text."""
    schema = function.get("parameters")
    return function | {"parameters": _parsed(schema)} if isinstance(schema, str) else function
