"""The glance may say no when all is there. It must never say yes when the full account finds a grave loss."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from rolecall import Conversation, TemplateError
from rolecall.placement import losses_in
from rolecall.placement.glance import has_schemas, is_plainly_kept
from rolecall.replies.samples import reply, tools_for
from tests.replies.written import FAMILIES, template_of, writers
from tests.sampling import sampled

# Short ones that templates write too, and some that JSON escapes.
texts = st.sampled_from(
    ["user", "system", "ok", "name", "the", "1", 'Say "hi"\n', "Rain in Zürich, and then sun."]
)
values = texts | st.integers(0, 2) | st.booleans() | st.lists(texts, max_size=2)
arguments = st.dictionaries(st.sampled_from(["name", "city", "type"]), values, max_size=2)
TOOLS = tools_for(reply(calls=[{"city": ""}]))


@st.composite
def chats(draw):
    messages = [{"role": "system", "content": draw(texts)}] * draw(st.booleans())
    for _ in range(draw(st.integers(1, 2))):
        messages.append({"role": "user", "content": draw(texts)})
        called = reply(draw(st.just("") | texts), calls=draw(st.lists(arguments, max_size=2)))
        messages += [called] * ("tool_calls" in called)
        messages += [
            {"role": "tool", "tool_call_id": each["id"], "content": draw(texts)}
            for each in called.get("tool_calls", ())
        ]
        messages.append(
            {"role": draw(st.sampled_from(["assistant", "assistant", "system"])), "content": draw(texts)}
        )
    return Conversation(messages, TOOLS if draw(st.booleans()) else None, add_generation_prompt=True)


@pytest.mark.parametrize("name", sampled(writers(), 4, always=FAMILIES[:4]))
@given(chats())
def test_it_agrees_with_the_full_account(name, conversation):
    template = template_of(name)
    try:
        rendered = template.render_conversation(conversation)
    except TemplateError:
        return
    if is_plainly_kept(conversation, rendered.text, template.text_of):
        assert [str(each) for each in losses_in(conversation, rendered) if each.is_grave] == []


@pytest.mark.parametrize("name", ["qwen3", "qwen3_6", "gptoss"])
def test_it_settles_an_ordinary_tool_loop(name):
    template, called = template_of(name), reply(calls=[{"city": 'Say "hi"\n', "days": 2}])
    messages = [{"role": "user", "content": "ok"}, called, {"role": "tool", "content": '{"a": 1}'}]
    conversation = Conversation(messages, TOOLS, add_generation_prompt=True)
    text = template.text_of(conversation)
    assert is_plainly_kept(conversation, text, template.text_of)
    assert has_schemas(TOOLS, text) == (name != "gptoss")
