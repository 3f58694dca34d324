"""Reading replies, with real templates and tokenizers."""

import pytest

from rolecall import Conversation
from rolecall.runs.models import evaluate, generate
from tests.models import loaded
from tests.runs.models.conftest import Scripted, conversation, prompts

VICUNA = (
    "{% for m in messages %}### {{ 'Assistant' if m.role == 'assistant' else 'Human' }}: {{ m.content }}\n"
    "{% endfor %}{% if add_generation_prompt %}### Assistant:{% endif %}"
)


def reply_to(template, text, asked=None):
    return generate(template, Scripted(template, text), asked or conversation("Hi"), max_tokens=30)


def test_allowed_tags_do_not_leak_and_other_control_tokens_do():
    qwen = loaded("models/qwen3")
    reply = reply_to(qwen, "<think>\nHm.\n</think>\n\nYes<|vision_start|>.<|im_end|>")
    assert (reply.leaked, reply.runs_on, reply.stopped) == (("<|vision_start|>",), False, True)
    assert [token.text for token in reply.tokens if token.marked] == ["<|vision_start|>"]


def test_a_reply_that_stops_only_after_another_turn_has_run_on(smollm):
    reply = reply_to(smollm.replace(stop_ids=[0]), "Yes.<|im_end|>\n<|im_start|>user\nOh<|endoftext|>")
    assert (reply.stop, reply.runs_on, reply.stopped, reply.missed_stop) == (0, True, False, 2)


def test_control_tokens_that_the_template_writes_inside_a_reply_do_not_leak(smollm):
    source = smollm.source.replace(
        "+ message['content']",
        "+ (message.reasoning_content + '<|im_start|>final' if message.reasoning_content else '') "
        "+ message['content']",
    )
    template = smollm.replace(template=source)
    assert reply_to(template, "Hm.<|im_start|>finalYes.<|im_end|>").leaked == ()
    assert reply_to(template, "Yes.<|im_end|>").stopped
    assert reply_to(smollm, "Hm.<|im_start|>finalYes.<|im_end|>").leaked == ("<|im_start|>",)


def test_the_suggestion_is_the_models_token_even_if_the_template_never_writes_it(smollm):
    script = Scripted(smollm, "Yes.<file_sep>\n<|im_start|>user\nMore")
    assert evaluate(smollm, script, prompts("Hi"), 20).tally.suggestion.text == "<file_sep>"


def test_one_stray_token_or_a_long_reply_suggests_nothing(smollm):
    script = Scripted(smollm, "Yes<file_sep> and more", "And so on")
    tally = evaluate(smollm, script, prompts("Hi", "Why?"), 20).tally
    assert (tally.leaking, tally.at_limit, tally.running_on, tally.suggestion) == (1, 2, 0, None)


def test_a_plain_text_turn_is_running_on_and_suggests_a_stop_string(smollm):
    template = smollm.replace(template=VICUNA)
    tally = evaluate(template, Scripted(template, " Yes.\n### Human: More"), prompts("Hi"), 20).tally
    assert (tally.running_on, tally.leaking, tally.suggestion.stop) == (1, 0, "### Human:")


@pytest.mark.parametrize(
    ("stop", "cut"), [("### Human:", False), ("\n###", False), ("#", True), ("\n", True), ("es", True)]
)
def test_a_stop_string_cuts_unless_it_stands_between_turns(smollm, stop, cut):
    reply = reply_to(smollm.replace(template=VICUNA, stop_strings=[stop]), " Yes.\n### Human: More")
    assert (reply.stop, reply.cut, reply.runs_on) == (stop, cut, False)


def test_a_stop_string_that_spells_the_end_token_is_a_proper_stop(smollm):
    reply = reply_to(smollm.replace(stop_ids=[], stop_strings=["<|im_end|>"]), "Yes.<|im_end|>")
    assert (reply.text, reply.stopped, reply.leaked) == ("Yes.", True, ())


def test_a_continued_message_keeps_its_leading_space():
    mistral = loaded("models/mistral-v1")
    messages = [{"role": "user", "content": "Hi"}, {"role": "assistant", "content": "Hello"}]
    ids = [mistral.vocabulary.id_of("▁there"), mistral.eos_id]
    assert reply_to(mistral, ids, Conversation(messages, continue_final_message=True)).text == " there"
    assert reply_to(mistral, ids, Conversation(messages[:1])).text == "there"


def test_an_id_that_the_tokenizer_lacks_fails_that_prompt_alone(smollm):
    found = evaluate(smollm, Scripted(smollm, [49200], "Yes<|im_end|>"), prompts("Hi", "Why?"))
    assert found.summary == "1 of 1 reply stopped properly. 1 of 1 parsed. 1 prompt failed."
    assert "wrote ID 49200" in found.results[0].outcome.reply.why
