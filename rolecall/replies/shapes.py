"""A reply format's calls and reasoning as one line each, by which two formats can be compared."""

import re

from rolecall.replies.model import Block, Calls, Meaning

_WORD = re.compile(r"<[^<>\s=]+|\[[A-Z_]+\]|\w+|[({\[]")
_SLOT = re.compile(r"NAME|KEY|TEXT|VALUE|ID|\d")


def of_calls(calls: Calls) -> str:
    """One call with one string argument, without whitespace."""
    pairs = calls.pairs
    if pairs:
        value = '"TEXT"' if pairs.values == "literal" and not pairs.string else "TEXT"
        arguments = (pairs.string or pairs.pattern).replace("{key}", "KEY").replace("{value}", value)
    else:
        arguments = f"{{KEY:{calls.quote}TEXT{calls.quote}}}" if calls.quote else '{"KEY":"TEXT"}'
    held: dict[Meaning, str] = {"name": '"NAME"', "arguments": arguments, "id": '"ID"'}
    call = ",".join(f'"{key}":{held.get(meaning, "VALUE")}' for key, meaning in calls.keys.items())
    slots = {"name": "NAME", "id": "ID", "index": "0", "type": "VALUE", "call": f"{{{call}}}"}
    text = (calls.open + calls.pattern + calls.close).replace("{arguments}", arguments)
    return "".join(re.sub(r"\{([a-z]+)\}", lambda found: slots.get(found[1], found[0]), text).split())


def of_reasoning(block: Block) -> str:
    return "".join(f"{block.open}TEXT{block.close}".split())


def landmarks(shape: str) -> set[str]:
    """Its tags, words and opening brackets. A parser that goes by one cannot do without it."""
    return set(_WORD.findall(_SLOT.sub(" ", shape)))
