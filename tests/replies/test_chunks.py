"""However a reply is cut, and whatever it holds, the parser gives one result and loses nothing."""

import json
import sys
from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from rolecall.replies.model import texts_of
from rolecall.replies.samples import reply
from tests.replies.messages import FIXED
from tests.replies.written import FAMILIES, calls_of, sampled_for, template_of
from tests.sampling import sampled


def streamed(template, chunks, prompt, tools):
    parser = template.parser(prompt, tools)
    deltas = [delta for chunk in chunks for delta in parser.feed(chunk)] + parser.flush()
    return parser.finish(), deltas


def summed(deltas):
    texts, calls = {"content": "", "reasoning": ""}, {}
    for kind, text, index in deltas:
        if kind in texts:
            texts[kind] += text
        elif kind == "call":
            calls[index] = [text, ""]
        elif kind == "arguments":
            calls[index][1] += text
        elif kind == "dropped":
            del calls[index]
    return texts["content"], texts["reasoning"], [(name, json.loads(text)) for name, text in calls.values()]


def assert_alike(template, written, cuts, prompt, tools):
    whole = template.parse(written, prompt, tools)
    edges = [0, *sorted(cuts), len(written)]
    chunks = [written[start:end] for start, end in pairwise(edges)]
    parsed, deltas = streamed(template, chunks, prompt, tools)
    assert (parsed, parsed.parts) == (whole, whole.parts)
    message = whole.message
    assert summed(deltas) == (message["content"], message.get("reasoning_content", ""), calls_of(message))
    return whole


def samples_of(template):
    return [each for message in FIXED.values() if (each := sampled_for(template, message))]


@pytest.mark.parametrize("name", FAMILIES)
def test_token_by_token_and_letter_by_letter(name):
    template = template_of(name)
    for prompt, ids, tools in samples_of(template):
        from_ids = assert_alike(template, ids, range(len(ids)), prompt, tools)
        text = template.decode(ids)
        assert assert_alike(template, text, range(len(text)), prompt, tools) == from_ids


@pytest.mark.parametrize("name", FAMILIES)
def test_a_reply_that_is_cut_anywhere_has_only_its_finished_calls(name):
    template = template_of(name)
    message = FIXED["parallel"] | {"reasoning_content": "Hm."}
    prompt, ids, tools = sampled_for(template, message) or sampled_for(template, FIXED["one call"])
    calls = calls_of(template.parse(ids, prompt, tools).message)
    for size in range(len(ids)):
        parsed = assert_alike(template, ids[:size], [size // 2], prompt, tools)
        found = calls_of(parsed.message)
        assert (parsed.finish, found) == ("length", calls[: len(found)])


@pytest.mark.parametrize("name", sampled(FAMILIES, 4))
def test_damaged_replies(name):
    template = template_of(name)
    samples = samples_of(template)
    known = sorted({each for sample in samples for each in sample.ids} | set(template.control_ids))
    format_words = "".join(texts_of(template.reply_format))

    @given(st.data())
    def check(data):
        prompt, ids, tools = data.draw(st.sampled_from(samples))
        ids = list(ids)
        for _ in range(data.draw(st.integers(1, 4))):
            at, removed = data.draw(st.integers(0, len(ids))), data.draw(st.integers(0, 3))
            ids[at : at + removed] = data.draw(st.lists(st.sampled_from(known), max_size=3))
        cuts = data.draw(st.lists(st.integers(0, len(ids)), max_size=6))
        parsed = assert_alike(template, ids, cuts, prompt, tools)
        assert parsed.text.endswith(template.decode(ids).lstrip())
        for kind, field in (({"content", "unread"}, "content"), ({"reasoning"}, "reasoning_content")):
            shown = "".join(parsed.text[start:end] for each, start, end in parsed.parts if each in kind)
            assert shown == parsed.message.get(field, "")
        assert "vélos" in format_words or parsed.text.count("vélos") <= str(parsed.message).count("vélos")

    check()


def steps_of(template, written, tools):
    """Counts Python's calls, so that no clock is needed."""
    count = 0

    def note(*_):
        nonlocal count
        count += 1

    parser = template.parser(None, tools)
    sys.setprofile(note)
    try:
        for each in written:
            parser.feed([each])
        parser.finish()
    finally:
        sys.setprofile(None)
    return count


@pytest.mark.parametrize("name", ["qwen3", "qwen3_6", "llama3_1", "lfm2_2_5"])
@pytest.mark.parametrize("is_broken", [False, True])
def test_the_work_is_linear(name, is_broken):
    template = template_of(name)
    _, ids, tools = sampled_for(template, reply(calls=[{"text": "a line\n" * 5}]))
    unit = ids[: len(ids) * 2 // 3] if is_broken else ids[:-1]
    small, large = (steps_of(template, unit * times, tools) for times in (150, 600))
    assert large < 4.6 * small


@pytest.mark.parametrize("name", FAMILIES)
def test_a_long_argument_is_not_held_back(name):
    template = template_of(name)
    prompt, ids, tools = sampled_for(template, reply(calls=[{"text": "one more line\n" * 200}]))
    deltas = template.parser(prompt, tools).feed(ids[: len(ids) // 2])
    assert sum(each.text.count("more") for each in deltas if each.kind == "arguments") > 80
