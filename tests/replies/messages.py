"""Replies of every shape, and whether one was read back."""

import json

from hypothesis import strategies as st

from rolecall.replies.samples import reply
from tests.replies.written import calls_of, sampled_for

SAID, MUSED = "Il y a 2 vélos 🚲.\n\n- One is red.", "Check the stock,\nthen answer."
FIXED = {
    "text": reply(SAID),
    "reasoning": reply(SAID, MUSED),
    "one call": reply(calls=[{"city": "São Paulo", "days": 3}]),
    "no arguments": reply(calls=[{}]),
    "parallel": reply(calls=[{"a": "x"}, {}, {"b": 2, "c": "東京"}]),
    "text and call": reply("Let me look.", calls=[{"a": "x"}]),
    "reasoning and call": reply("", MUSED, [{"a": "x"}]),
    "typed": reply(
        calls=[{"n": -1.5, "yes": True, "no": False, "zip": "007", "word": "null", "json": "[1]"}]
    ),
    "nested": reply(
        calls=[{"rows": [{"id": 1, "tags": ["a", "b"]}, {"id": 2, "tags": []}], "more": {"k": "v"}}]
    ),
    "quotes": reply(calls=[{"code": "if a < b && c > d:\n\tprint(\"it's\", '\\n', {1: [2]})"}]),
}

_WORDS = (
    "tube",
    "Zürich",
    "東京",
    "🚲",
    '"',
    "'",
    "\\",
    "\\n",
    "\n",
    "\t",
    " ",
    "{",
    "}",
    "[",
    "]",
    ",",
    ":",
)
_STRINGS = st.lists(st.sampled_from([*_WORDS, "<", ">", "&", "=", "0042", "true"]), max_size=8).map(
    lambda words: f"a{''.join(words)}z"
)
_KEYS = st.sampled_from(["city", "name", "arguments", "max_size", "größe", "x1"])
_SCALARS = (
    _STRINGS | st.integers(-99, 10**12) | st.booleans() | st.sampled_from([2.5, -0.125, "", "12", "true"])
)
_VALUES = st.recursive(
    _SCALARS,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(_KEYS, inner, max_size=3),
    max_leaves=5,
)
ANY = st.builds(
    reply,
    st.just("") | _STRINGS.map(lambda text: f"Said {text}"),
    st.just("") | _STRINGS.map(lambda text: f"Mused {text}"),
    st.lists(st.dictionaries(_KEYS, _VALUES, max_size=3), max_size=3),
)


def misreading(template, message):
    """How the reply differs from the message, as far as the template wrote that. None if it does not."""
    sampled = sampled_for(template, message)
    if sampled is None:
        return None
    parsed = template.parse(sampled.ids, sampled.prompt, sampled.tools)
    written = template.decode(sampled.ids)
    for name in ("content", "reasoning_content"):
        given = message.get(name, "")
        expected = given if given[:5] in written else ""
        if parsed.message.get(name, "").strip() != expected.strip():
            return f"{name}: {parsed.message.get(name)!r} from {written!r}"
    calls = [call for call in calls_of(message) if call[0] in written]
    if json.dumps(calls_of(parsed.message), sort_keys=True) != json.dumps(calls, sort_keys=True):
        return f"calls: {calls_of(parsed.message)} {parsed.problems} from {written!r}"
    return f"{parsed.problems} from {written!r}" if parsed.problems else None
