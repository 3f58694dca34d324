import pytest

from rolecall import Conversation
from rolecall.replies.rerendering import message_of, rerender
from tests.models import SMOLLM, loaded

ASKED = [{"role": "user", "content": "Weather?"}]
TOOLS = [{"type": "function", "function": {"name": "weather", "parameters": {}}}]
CALL = '<think>\nLook.\n</think>\n\n<tool_call>\n{"name": "weather", "arguments": {"days": 2}}\n</tool_call>'


@pytest.fixture(scope="module")
def qwen():
    return loaded("models/qwen3")


def again(template, written, conversation=None):
    conversation = conversation or Conversation(ASKED, TOOLS, add_generation_prompt=True)
    prompt = template.encode_conversation(conversation, offsets=True)
    reply = template.parse(written, prompt, conversation.tools, stopped=True)
    return rerender(template, conversation, prompt, written, reply)


@pytest.mark.parametrize("ending", ["", "<|im_end|>", "<|im_end|><|endoftext|><|endoftext|>"])
def test_only_ids_can_be_the_same(qwen, ending):
    assert again(qwen, qwen.encode_text(CALL + ending).ids).verdict == "same"
    assert again(qwen, CALL + ending).verdict == "same-text"


def test_compact_json_differs_at_its_first_missing_space(qwen):
    text = CALL.replace('"days": 2', '"days":2')
    ids = qwen.encode_text(text).ids
    place = len(qwen.encode(ASKED, TOOLS, True).ids) + ids.index(qwen.vocabulary.id_of("2"))
    for written in (ids, text):
        result = again(qwen, written)
        found = result.difference
        assert (result.verdict, result.followed_by, found.token) == ("differs", "results", place)
        assert (found.before[-7:], found.written[:2], found.rendered[:3]) == ('"days":', "2}", " 2}")
        assert f"token {place + 1} (in the reply)" in str(result)


def test_other_ids_for_the_same_text_differ(qwen):
    ids = [*qwen.encode_text("Ra").ids, *qwen.encode_text("in").ids]
    found = again(qwen, ids).difference
    assert (found.written_id, found.rendered_id) == (ids[0], *qwen.encode_text("Rain").ids)


def test_the_next_turn_strips_reasoning(qwen):
    result = again(qwen, qwen.encode_text("<think>\nHm.\n</think>\n\nRain.").ids)
    assert (result.followed_by, result.difference.in_prompt) == ("user", False)
    assert result.difference.written.startswith("<think>")
    assert result.difference.rendered.startswith("Rain.")


def test_the_prompt_itself_may_be_rewritten(qwen):
    quick = Conversation(ASKED, add_generation_prompt=True, variables={"enable_thinking": False})
    assert again(qwen, "Rain.", quick).difference.in_prompt


def test_a_template_that_refuses_the_message_gives_its_reason(qwen):
    refusal = "{% if messages[-1].tool_call_id %}{{ raise_exception('No results.') }}{% endif %}"
    result = again(qwen.replace(template=refusal + qwen.source), CALL)
    assert (result.verdict, result.difference) == ("unknown", None)
    assert "No results." in str(result)


@pytest.mark.parametrize("role", ["assistant", "user"])
def test_a_continued_message_is_replaced(role):
    template = loaded(SMOLLM)
    begun = Conversation([*ASKED, {"role": role, "content": "Well"}], continue_final_message=True)
    ids = template.encode_text(", rain.").ids
    reply = template.parse(ids, template.encode_conversation(begun))
    assert message_of(begun, reply) == {"role": role, "content": "Well, rain."}
    assert again(template, ids, begun).verdict == "same"
