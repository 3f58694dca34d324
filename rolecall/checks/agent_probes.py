"""Tools, calls and results as agents send them. Only checks and diffs run these, and none gives an error.

They are apart from `PROBES`, which bundles store and exports must match. A probe is about one thing that a
template may fail on, so that one failure does not hide another. No text appears twice in one.
"""

from collections.abc import Mapping
from typing import Any

from rolecall.conversation import Conversation
from rolecall.io.frozen import FrozenDict
from rolecall.probes import PROBES

_Json = dict[str, Any]


def _field(kind: str | list[str], description: str, **keywords: Any) -> _Json:
    return {"type": kind, "description": description, **keywords}


def _object(properties: _Json, **keywords: Any) -> _Json:
    return {"type": "object", "properties": properties, "required": list(properties)[:1], **keywords}


def _offers(*functions: _Json) -> Conversation:
    return PROBES["tools"].changed(tools=[{"type": "function", "function": each} for each in functions])


def _takes(properties: _Json, **keywords: Any) -> Conversation:
    parameters = _object(properties, **keywords)
    return _offers({"name": "place_order", "description": "Order a bike.", "parameters": parameters})


def _calls(**arguments: Any) -> Conversation:
    kinds = {str: "string", bool: "boolean", int: "integer", float: "number", list: "array", dict: "object"}
    fields = {name: _field(kinds.get(type(value), "null"), "Any.") for name, value in arguments.items()}
    call = {
        "id": "call00001",
        "type": "function",
        "function": {"name": "place_order", "arguments": arguments},
    }
    reply = {"role": "assistant", "content": "", "tool_calls": [call]}
    offered = _takes(fields)
    return offered.changed(messages=[*offered.messages, reply], add_generation_prompt=False)


def _out_of_order(*fields: str) -> Conversation:
    question, calls, *results = PROBES["parallel results"].messages
    kept = [{field: result[field] for field in ("role", "content", *fields)} for result in results[::-1]]
    return PROBES["parallel results"].changed(messages=[question, {**calls, "content": "One moment."}, *kept])


_MODEL = _field("string", "Which bike.")
_ADDRESS = _object(
    {"street": _field("string", "With the house number."), "floor": {"title": "Floor", "type": "integer"}},
    title="Address",
)
_DOCSTRING = (
    'Order a bike, such as the "Roadster".\n\nAn order can be cancelled until it has left the warehouse, '
    "which is usually on the next working day. Ask the customer before ordering anything that is dearer "
    "than what they asked for, and read the total back to them. Never order twice."
)

ADVICE = (
    "Which bike, such as the 20\" folder or the men's tourer.\nUse the spelling of this year's catalogue, "
    "without the maker, the colour or the size of the frame."
)
KEYWORDS = (
    *("type", "description", "properties", "required", "items"),
    *("enum", "default", "title", "name", "nullable"),
)

SCHEMAS: Mapping[str, Conversation] = {
    "schema with a list of types": _takes({"coupon": _field(["string", "null"], "A code, if any.")}),
    "nested schema": _takes(
        {
            "sizes": _field("array", "In inches.", items={"type": "integer"}),
            "extras": _field("array", "What to add.", items=_object({"sku": _field("string", "Its code.")})),
            "rider": _object(
                {
                    "age": _field("integer", "In years."),
                    "build": _object({"inseam": _field("number", "In cm.")}, description="Measures."),
                },
                description="Who rides it.",
            ),
        }
    ),
    "enums": _takes(
        {
            "colour": _field("string", "The paint.", enum=["red", "teal", "grey", "pink", "gold", "navy"]),
            "gears": _field("integer", "Its speeds.", enum=[0, 7, 21]),
            "wheel": _field("number", "Its size.", enum=[26.5, 27.5]),
            "insured": _field("boolean", "A must.", enum=[True]),
            "lights": _field("array", "Where.", items={"type": "string", "enum": ["front", "rear"]}),
            "currency": _field("string", "Fixed.", const="CHF"),
        }
    ),
    "defaults": _takes(
        {
            "model": _MODEL,
            "frame": _field("string", "Its metal.", default="alloy", maxLength=40),
            "count": _field("integer", "How many.", default=3, minimum=1),
            "tip": _field("number", "A share.", default=0.25),
            "built": _field("boolean", "Ready to ride.", default=True),
            "tags": _field("array", "Labels.", items={"type": "string"}, default=["retail"]),
            "wrap": _field("object", "The box.", default={"paper": "kraft"}),
            "discount": _field("integer", "Percent off.", default=0),
            "gift": _field("boolean", "Hide the price.", default=False),
            "note": _field("string", "For the card.", default=""),
        }
    ),
    "parameters named like keywords": _takes(
        {
            "model": _MODEL,
            **{name: _field("string", f"Line {number} of the form.") for number, name in enumerate(KEYWORDS)},
        }
    ),
    "parameter without a description": _takes({"model": {"type": "string"}, "sizes": {"type": "array"}}),
    "long descriptions": _offers(
        {
            "name": "place_order",
            "description": _DOCSTRING,
            "parameters": _object({"model": _field("string", ADVICE)}),
        }
    ),
    "schema with $ref": _takes(
        {"model": _MODEL, "ship_to": {"$ref": "#/$defs/Address"}}, **{"$defs": {"Address": _ADDRESS}}
    ),
    "schema with anyOf": _takes(
        {
            "model": _MODEL,
            "budget": {"anyOf": [{"type": "integer"}, {"type": "null"}], "default": None, "title": "Budget"},
            "saddle": {"oneOf": [{"type": "string", "enum": ["gel", "leather"]}, {"type": "boolean"}]},
            "bell": {"allOf": [{"type": "string", "enum": ["brass", "steel"]}]},
        }
    ),
}
"""Each offers one tool, of whose schema every part should reach the model. The simpler come first."""

AGENT_PROBES: Mapping[str, Conversation] = FrozenDict(
    {
        **SCHEMAS,
        "tool without a description": _offers(
            {"name": "place_order", "parameters": _object({"model": _MODEL})}
        ),
        "tool without parameters": _offers(
            {"name": "list_shops", "description": "Name every shop."},
            {"name": "get_hours", "description": "Say when we open.", "parameters": {"type": "object"}},
        ),
        "tool with empty parameters": _offers(
            {
                "name": "list_shops",
                "description": "Name every shop.",
                "parameters": {"type": "object", "properties": {}},
            }
        ),
        "empty list of tools": _offers(),
        "arguments of each type": _calls(
            discount=0, gift=False, coupon=None, note="", extras=[], wrap={}, tip=-0.25, built=True
        ),
        "deeply nested arguments": _calls(
            tags=["retail"], sizes=[[26, 27], [28]], rider={"build": {"inseam": 81}, "club": "Velo Bern"}
        ),
        "arguments with quotes and markup": _calls(
            note="It's the 28\" one",
            path="C:\\orders\\may",
            script="  if stock < 2:\n\treorder()\n",
            label="<b>Fast</b> & light",
        ),
        "results out of order": _out_of_order("tool_call_id"),
        "named results out of order": _out_of_order("tool_call_id", "name"),
    }
)
