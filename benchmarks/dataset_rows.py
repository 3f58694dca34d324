"""What the dataset benchmarks share. Rows are OpenAI request bodies."""

import random
from collections.abc import Callable, Iterator
from pydoc_data.topics import topics
from typing import Any

Body = dict[str, Any]
Text = Callable[[int], str]
"""Gives a text of about this many characters."""
Kind = Callable[[random.Random, Text], Body]

SMOLLM = "HuggingFaceTB/SmolLM2-135M-Instruct"
ONE_THREAD = {"TOKENIZERS_PARALLELISM": "false", "RAYON_NUM_THREADS": "1", "FASTOKENS_BPE_THREADS": "1"}
PROSE = "\n".join(topics.values())  # With its line breaks, indented code and curly quotes
TOOLS = [
    {
        "type": "function",
        "function": {
            "name": name,
            "description": f"Look something up in the {name}.",
            "parameters": {
                "type": "object",
                "properties": {"query": {"type": "string", "description": "What to look for."}},
                "required": ["query"],
            },
        },
    }
    for name in ("manual", "tracker", "index")
]


def _say(role: str, content: str) -> Body:
    return {"role": role, "content": content}


def chat(chance: random.Random, text: Text) -> Body:
    """One to five questions of 300 characters, with replies of 1,000."""
    turns = [("user", 300), ("assistant", 1000)] * chance.randint(1, 5)
    return {"messages": [_say(role, text(size)) for role, size in turns]}


def short(chance: random.Random, text: Text) -> Body:
    """A question of 60 characters, with a reply of 120."""
    return {"messages": [_say("user", text(60)), _say("assistant", text(120))]}


def calling(chance: random.Random, text: Text) -> Body:
    """Three tools, a question, one to three calls with their results, and a reply."""
    messages = [_say("user", text(200))]
    for _ in range(chance.randint(1, 3)):
        function = {"name": chance.choice(["manual", "tracker"]), "arguments": {"query": text(40)}}
        call = {"type": "function", "function": function}
        messages += [{"role": "assistant", "content": "", "tool_calls": [call]}, _say("tool", text(500))]
    return {"messages": [*messages, _say("assistant", text(500))], "tools": TOOLS}


def bodies(kind: Kind, rows: int, source: Text | None = None) -> Iterator[Body]:
    """Without a `source`, the text is from Python's own manual."""
    chance = random.Random(0)

    def text(usual: int) -> str:
        size = chance.randint(usual // 2, usual * 3 // 2)
        start = chance.randrange(len(PROSE) - size)
        return (source(size) if source else PROSE[start : start + size]).strip()

    return (kind(chance, text) for _ in range(rows))
