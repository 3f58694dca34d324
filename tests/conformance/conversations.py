"""Conversations that reach the branches of real templates, as keywords of `render`."""


def says(role, content, **more):
    return {"role": role, "content": content, **more}


def text(*parts):
    return [{"type": "text", "text": part} for part in parts]


def call(name, arguments, number=1):
    return {"id": f"call0000{number}", "type": "function", "function": {"name": name, "arguments": arguments}}


TOOLS = [
    {
        "type": "function",
        "function": {
            "name": "weather",
            "description": 'Today\'s <forecast> & "more", in °C.',
            "parameters": {
                "type": "object",
                "properties": {
                    "city": {"type": "string", "description": "Such as Zürich."},
                    "days": {"type": "integer", "description": "How many.", "default": 1},
                    "units": {"type": "string", "enum": ["c", "f"], "description": "The scale."},
                    "hours": {"type": "array", "items": {"type": "number"}, "description": "Which."},
                },
                "required": ["city"],
            },
        },
    }
]
ARGUMENTS = {"city": "Zürich 'ZH'", "days": 2, "hours": [9.5, 12], "exact": True, "units": None}

SYSTEM, ASK, REPLY = says("system", "Be brief."), says("user", "Is it cold?"), says("assistant", "A little.")
AGAIN = says("user", "And tomorrow?")
CALLING = says("assistant", "", tool_calls=[call("weather", ARGUMENTS)])
RESULT = says("tool", '{"°C": 4}', tool_call_id="call00001", name="weather")
PARALLEL = says(
    "assistant", "Both.", tool_calls=[call("weather", {"city": c}, n) for n, c in enumerate("AB")]
)
THINKING = says("assistant", "A little.", reasoning_content="It is 4 °C.\n")


def prompt(*messages, **options):
    return {"messages": list(messages), "add_generation_prompt": True, **options}


def finished(*messages, **options):
    return {"messages": list(messages), **options}


CONVERSATIONS = {
    "one turn": prompt(ASK),
    "system prompt": prompt(SYSTEM, ASK, REPLY, AGAIN),
    "finished": finished(SYSTEM, ASK, REPLY),
    "developer": prompt(says("developer", "Be brief."), ASK),
    "late system prompt": prompt(ASK, REPLY, SYSTEM, AGAIN),
    "same role twice": prompt(ASK, AGAIN),
    "unknown role": prompt(ASK, says("narrator", "It snows."), AGAIN),
    "empty and null": prompt(says("system", ""), ASK, says("assistant", None), says("user", "")),
    "whitespace": prompt(says("user", "  a  1\n\n1. y\r\n"), says("assistant", "\n\tHm. \n"), AGAIN),
    "unicode": prompt(says("user", "Größe 寒い 🥶 cafe\u0301 İß ﬁ \u2028\x00 %s {0} {{ x }}"), REPLY, AGAIN),
    "tools": prompt(SYSTEM, ASK, tools=TOOLS),
    "no tools": prompt(ASK, tools=[]),
    "tool call": finished(ASK, CALLING, tools=TOOLS),
    "null content with a call": finished(ASK, CALLING | {"content": None}, tools=TOOLS),
    "arguments as a string": finished(
        ASK, says("assistant", "", tool_calls=[call("weather", '{"city": "Zürich"}')]), tools=TOOLS
    ),
    "tool result": prompt(SYSTEM, ASK, CALLING, RESULT, tools=TOOLS),
    "parallel calls": prompt(ASK, PARALLEL, RESULT, RESULT, REPLY, AGAIN, tools=TOOLS),
    "documents": prompt(ASK, documents=[{"title": "Météo", "text": "Cold."}]),
    "reasoning": finished(ASK, THINKING, AGAIN, THINKING),
    "reasoning under another name": finished(ASK, says("assistant", "Yes.", reasoning="Surely.")),
    "reasoning in content": finished(ASK, says("assistant", "<think>\nHm.\n</think>\n\nYes."), AGAIN, REPLY),
    "thinking on": prompt(ASK, enable_thinking=True, thinking=True, reasoning_effort="high"),
    "thinking off": prompt(SYSTEM, ASK, enable_thinking=False, thinking=False, reasoning_effort="low"),
    "parts": prompt(says("system", text("Be brief.")), says("user", text("Is it ", "cold?"))),
    "reply in parts": finished(says("user", text("Cold?")), says("assistant", text("A ", "little."))),
    "media": prompt(says("user", [{"type": "image"}, *text("Here?"), {"type": "video"}, {"type": "audio"}])),
    "continued": finished(ASK, says("assistant", "A lit "), continue_final_message=True),
    "continued parts": finished(ASK, says("assistant", text("A", " lit")), continue_final_message=True),
    "continued reasoning": finished(ASK, THINKING, continue_final_message="reasoning_content"),
    "own bos_token": prompt(ASK, bos_token="[mine]"),
}
