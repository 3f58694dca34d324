"""What the parser makes of replies that no template would write."""

import pickle

import pytest

from rolecall import ConversationError, FieldError
from rolecall.replies.samples import reply, tools_for
from tests.replies.written import QUESTION, calls_of, template_of

TOOLS = tools_for(reply(calls=[{"zip": "", "count": 1, "fast": True}]))
GOOD = '<tool_call>\n{"name": "qzfirst", "arguments": {"count": 2}}\n</tool_call>'
CALL = ("qzfirst", {"count": 2})


def parsed(text, name="qwen3", **more):
    return template_of(name).parse(text, tools=TOOLS, **more)


def kinds(reply):
    return [problem.kind for problem in reply.problems]


@pytest.mark.parametrize(
    ("text", "content", "calls", "problems", "finish"),
    [
        (GOOD[:40], GOOD[:40], [], ["cut-off-call"], "length"),
        (GOOD.replace("2}", "2,}") + "<|im_end|>", GOOD.replace("2}", "2,}"), [], ["broken-call"], "stop"),
        (
            GOOD.replace("qzfirst", "x") + "<|im_end|>",
            "",
            [("x", {"count": 2})],
            ["unknown-tool"],
            "tool_calls",
        ),
        (f"<think>Hm.\n{GOOD}<|im_end|>", "", [CALL], ["unclosed-reasoning"], "tool_calls"),
        (f"{GOOD}Done.<|im_end|>", "Done.", [CALL], ["text-after-call"], "tool_calls"),
        (GOOD.removesuffix("</tool_call>") + "<|im_end|>", "", [CALL], ["unclosed-call"], "tool_calls"),
        ("Yes.<|im_end|>More.", "Yes.More.", [], ["text-after-stop"], "stop"),
        ("Yes.<|im_start|>user<|im_end|>", "Yes.<|im_start|>user", [], ["stray-token"], "stop"),
        (f"<think>I could {GOOD}, or not.</think>No.<|im_end|>", "No.", [], [], "stop"),
        ("<|im_start|>assistant\nYes.<|im_end|>", "Yes.", [], [], "stop"),
        ("", "", [], [], "length"),
    ],
)
def test_bad_output_is_ordinary_input(text, content, calls, problems, finish):
    found = parsed(text)
    assert (found.message["content"], calls_of(found.message)) == (content, calls)
    assert (kinds(found), found.finish) == (problems, finish)


def test_a_broken_call_does_not_take_the_next_one_with_it():
    broken = '<tool_call>{"name": "qzfirst", "arguments": {"zip": "12}}</tool_call>'
    found = parsed(f"{broken}\n{GOOD}<|im_end|>")
    assert (found.message["content"], calls_of(found.message)) == (broken, [CALL])


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("qwen3", '<tool_call>{"arguments":{"count":2},"name":"qzfirst"}</tool_call>'),
        ("qwen3", "<tool_call> {'name': 'qzfirst', 'parameters': {'count': 2}}\n\n</tool_call>\n"),
        ("qwen3", '<tool_call>{"name": "qzfirst", "arguments": "{\\"count\\": 2}"}</tool_call>'),
        (
            "qwen3_6",
            "</think><tool_call><function=qzfirst><parameter=count>2</parameter></function></tool_call>",
        ),
        ("lfm2_2_5", "<|tool_call_start|>[qzfirst( count = 2 )]<|tool_call_end|>"),
        ("gptoss", '<|channel|>commentary to=functions.qzfirst <|constrain|>json<|message|>{"count":2}'),
    ],
)
def test_models_may_be_sloppier_than_their_templates(name, text):
    found = parsed(text, name, stopped=True)
    assert (found.message["content"], calls_of(found.message), found.problems) == ("", [CALL], [])


def test_untyped_values_take_their_type_from_the_schema():
    pairs = {"zip": "0042", "count": "7", "fast": "True", "other": "1.10"}
    written = "".join(f"<parameter={key}>\n{value}\n</parameter>\n" for key, value in pairs.items())
    text = f"</think><tool_call>\n<function=qzfirst>\n{written}</function>\n</tool_call><|im_end|>"
    arguments = {"zip": "0042", "count": 7, "fast": True, "other": "1.10"}
    assert calls_of(parsed(text, "qwen3_6").message) == [("qzfirst", arguments)]


def test_json_of_another_shape_is_text_where_calls_have_no_marker():
    text = '{"name": "Ada", "age": 36}'
    found = parsed(text + "<|eot_id|>", "llama3_1")
    assert (found.message, found.problems) == ({"role": "assistant", "content": text}, [])


def test_a_spelled_marker_is_not_the_token():
    template = template_of("qwen3")
    ids = [each for letter in GOOD for each in template.encode_text(letter).ids]
    found = template.parse(ids, tools=TOOLS, stopped=True)
    assert (found.message, found.problems) == ({"role": "assistant", "content": GOOD}, [])


@pytest.mark.parametrize("thinks", [True, False])
def test_the_prompt_says_whether_reasoning_is_open(thinks):
    template = template_of("qwen3_6")
    prompt = template.encode([QUESTION], add_generation_prompt=True, enable_thinking=thinks)
    for given in (prompt, prompt.ids, prompt.text):
        message = template.parse("Hm", given).message
        assert (message.get("reasoning_content"), message["content"]) == (
            ("Hm", "") if thinks else (None, "Hm")
        )


def test_a_parsed_message_can_be_encoded_and_its_calls_have_ids_of_their_own():
    message = parsed(f"{GOOD}\n{GOOD}<|im_end|>").message
    assert len({call["id"] for call in message["tool_calls"]}) == 2
    assert template_of("qwen3").render([QUESTION, message]).count(GOOD) == 2


def test_an_id_that_the_tokenizer_lacks_is_a_problem_and_a_float_is_an_error():
    assert kinds(parsed([10**7])) == ["unknown-id"]
    with pytest.raises(ConversationError, match="not a token ID"):
        parsed([1.5])


def test_an_authored_part_replaces_the_derived_one_and_enters_the_digest():
    template = template_of("llama3_1")
    authored = template.replace(reply_format={"reasoning": {"open": "<muse>", "close": "</muse>"}})
    message = pickle.loads(pickle.dumps(authored)).parse("<muse>Hm.</muse>Yes.").message
    assert (message["reasoning_content"], message["content"]) == ("Hm.", "Yes.")
    assert authored.reply_format.calls == template.reply_format.calls
    assert authored.digest != template.digest == authored.replace(reply_format=None).digest


@pytest.mark.parametrize(
    ("parts", "said"),
    [
        ({"reasoning": {"open": "<a>"}}, "needs both"),
        ({"calls": {"pattern": "{name}"}}, "needs either"),
        ({"calls": {"pattern": "{name}({arguments})", "pairs": {"pattern": "{value}"}}}, "needs `{key}`"),
        ({"thinking": {}}, "thinking is wrong"),
        ({"ending": "x" * 500}, "at most 400"),
    ],
)
def test_an_authored_format_that_cannot_work_is_refused(parts, said):
    with pytest.raises(FieldError, match=said):
        template_of("qwen3").replace(reply_format=parts)


@pytest.mark.parametrize("tools", [None, TOOLS])
def test_an_answer_with_a_name_is_no_call(tools):
    found = template_of("llama3_1").parse('{"name": "Ada"}<|eot_id|>', tools=tools)
    assert (found.message, found.problems) == ({"role": "assistant", "content": '{"name": "Ada"}'}, [])


def test_a_string_with_single_backslashes_is_not_guessed_at():
    text = GOOD.replace("2}", r'"C:\users\tom"}')
    found = parsed(text, stopped=True)
    assert (found.message["content"], kinds(found)) == (text, ["broken-call"])


def test_a_value_that_swallows_the_next_argument_is_a_problem():
    pairs = "<parameter=zip>\n12\n<parameter=count>\n3\n</parameter>"
    found = parsed(
        f"</think><tool_call><function=qzfirst>{pairs}</function></tool_call>", "qwen3_6", stopped=True
    )
    assert kinds(found) == ["unclosed-call"]


def test_an_encoding_is_a_reply_and_other_arguments_give_another_id():
    template = template_of("qwen3")
    found = (parsed(template.encode_text(GOOD.replace("2", size))) for size in "34")
    assert len({each.message["tool_calls"][0]["id"] for each in found}) == 2
