import contextlib
import copy
from dataclasses import dataclass
from http import HTTPMethod

import pytest
from hypothesis import given
from hypothesis import strategies as st

from rolecall import Conversation, ConversationError, LimitError, LoadError, RolecallError, UnreadWarning
from rolecall.io.text import parse_json
from rolecall.probes import NOW
from rolecall.requests.bodies import read_body
from tests.conformance.conversations import ASK, CONVERSATIONS, TOOLS, call, says

_NAMES = "role content type text from value tool_calls function name arguments system tools input output body"
_WORDS = "user assistant tool function_call text tool_use tool_result thinking reasoning message image {}"
KEYS = st.sampled_from([*_NAMES.split(), "chosen", "rejected", "prompt", "completion", "weight", "reasoning"])
JSON = st.recursive(
    st.sampled_from([*_WORDS.split(), "", None, 0, 1.5, True]),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(KEYS, inner, max_size=4),
    max_leaves=6,
)


def nested(depth):
    return [nested(depth - 1)] if depth else "a"


def test_an_openai_body_is_read_and_its_sampling_options_are_ignored():
    body = {"model": "m", "temperature": 0, "messages": [ASK], "tools": TOOLS, "reasoning_effort": "low"}
    conversation = Conversation.from_json(body | {"chat_template_kwargs": {"a": 1}})
    assert (conversation.tools, conversation.variables) == (TOOLS, {"reasoning_effort": "low", "a": 1})
    assert Conversation.from_json(conversation.to_json()) == conversation


def test_arguments_are_parsed_only_when_they_are_an_object():
    written = Conversation([says("assistant", "", tool_calls=[call("f", '{"a": 1}'), call("g", "{oops")])])
    calls = written.with_parsed_arguments().messages[0]["tool_calls"]
    assert [each["function"]["arguments"] for each in calls] == [{"a": 1}, "{oops"]


def test_messages_may_be_objects(smollm):
    @dataclass
    class Message:
        role: str
        content: str

    assert smollm.render([Message(**ASK)]) == smollm.render([ASK])


def test_the_callers_messages_are_never_changed(smollm):
    options = copy.deepcopy(CONVERSATIONS["continued"])
    smollm.encode(**options)
    assert options == CONVERSATIONS["continued"]


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"messages": []}, "empty"),
        ({"messages": "Hi"}, "list of objects"),
        ({"messages": ["Hi"]}, r"Message 1 \(messages\[0\]\) must be an object"),
        ({"messages": [ASK, says("user", "\ud83d")]}, r"messages\[1\].content\) holds a lone surrogate"),
        ({"messages": [ASK], "tools": [{"\udc00": 1}]}, r"tools\[0\].*lone surrogate"),
        ({"messages": [ASK], "now": "noon"}, "now must be a time"),
        ({"messages": [ASK], "add_generation_prompt": True, "continue_final_message": True}, "exclude"),
    ],
)
def test_a_bad_conversation_is_explained(smollm, options, words):
    with pytest.raises(ConversationError, match=words):
        smollm.encode(**options)


@pytest.mark.parametrize(
    ("within", "past", "setting"),
    [
        ([ASK] * 10_000, [ASK] * 10_001, "MESSAGES"),
        ([says("user", "é" * 1_999_000)], [says("user", "é" * 2_000_001)], "CONVERSATION_BYTES"),
        ([says("user", nested(62))], [says("user", nested(63))], "NESTING"),
    ],
    ids=["messages", "bytes", "nesting"],
)
def test_each_limit_is_named(within, past, setting):
    assert Conversation(within).messages == within
    with pytest.raises(LimitError, match=f"ROLECALL_MAX_{setting}"):
        Conversation(past)


def test_malformed_text_is_placed():
    with pytest.raises(LoadError, match="line 2, column 2"):
        parse_json("[\n oops]", "It")


def test_a_programs_body_may_hold_objects_and_functions():
    @dataclass
    class Part:
        type: str
        text: str

    def tide(port: str):
        """High tide.

        Args:
            port: Which port.
        """

    read = Conversation.from_json(
        {"messages": (says("user", [Part("text", "Hi")]),), "tools": [tide], "now": NOW}
    )
    assert read == Conversation([says("user", "Hi")], [tide], now=NOW, joined_parts=[])


def test_a_body_that_no_dataset_would_train_on_is_read_with_a_warning():
    with pytest.warns(UnreadWarning, match="marks the answer as bad"):
        assert Conversation.from_json({"messages": [ASK], "label": False}).messages == [ASK]


@given(st.dictionaries(KEYS, JSON, max_size=4), st.lists(st.dictionaries(KEYS, JSON, max_size=4), max_size=3))
def test_any_body_is_read_or_is_refused_in_words(fields, turns):
    for body in (fields, turns, {"messages": [ASK, *turns]} | fields, {"input": [ASK, *turns]} | fields):
        with contextlib.suppress(RolecallError):
            assert isinstance(read_body(body).conversation, Conversation)


@pytest.mark.parametrize("count", [1, 20])
def test_a_long_conversation_is_checked_and_copied_as_a_short_one_is(count):
    def copied(value):
        return Conversation([says("user", value)] + [ASK] * count).messages[0]["content"]

    for value in (nested(62), {1: (2, 10**40), None: 1.5}, {"a": [True, None]}):
        assert repr(copied(value)) == repr(value)
    assert copied([b"a", {1}, NOW]) == ["<bytes>", "<set>", "<datetime>"]
    assert [type(key) for key in copied({HTTPMethod.GET: 1})] == [str]
    with pytest.raises(LimitError, match="NESTING"):
        copied(nested(63))
    with pytest.raises(ConversationError, match=r"messages\[0\].content\[0\]\) holds a lone surrogate"):
        copied(["\ud83d"])
