"""What was lost is the same whether a row is rendered or follows a plan."""

import json
import random

import pytest

from rolecall.checks.probing import Case, Prober
from rolecall.checks.rules.lost_input import input_altered, input_lost
from rolecall.checks.trial import Trial
from rolecall.conversation import Conversation
from rolecall.placement import losses_in, pieces_of, place, written_in
from rolecall.probes import PROBES
from rolecall.runs.rows.row import Row
from tests.checks.equipped import equipped
from tests.conformance.conversations import says
from tests.models import trl_templates
from tests.runs.training.test_plans import drafted

AWKWARD = {
    "text": 'St John\'s "café" <b> & 🚲\nC:\\new\\',
    "padded": " x\n",
    "quote": "'",
    "empty": "",
    "count": 3,
    "small": -1.5e-7,
    "yes": True,
    "nothing": None,
    "numbers": [1, 2],
    "nested": {"list": ["it's", {"zero": 0}]},
}
ASK, REPLY = says("user", "Hi?"), says("assistant", "Done.")


def calling(*arguments):
    calls = [{"type": "function", "function": {"name": "find", "arguments": each}} for each in arguments]
    return says("assistant", "", tool_calls=calls)


def losses(source, *messages, **more):
    rows = [Row(1, {"messages": list(messages), **more})] * 2
    first, second = ({each.flag: each.detail for each in row.flagged} for row in drafted(source, rows)[0])
    assert first == second
    assert "failed" not in first
    return {flag: first[flag].removeprefix("The template ") for flag in ("lost", "omitted") if flag in first}


def writing(text="m.content", call=""):
    calls = "{% for c in m.tool_calls or [] %}{% set f = c.function %}{{ f.name }}(" + call + "){% endfor %}"
    return "{% for m in messages %}<|im_start|>{{ m.role }}\n{{ " + text + " }}" + calls + "<EOS>{% endfor %}"


def each_argument(body, only="true"):
    return writing(call="{% for k, v in f.arguments.items() if " + only + " %}" + body + ", {% endfor %}")


@pytest.mark.parametrize(
    "name", ["qwen3", "qwen3_coder", "lfm2_2_5_v3", "gemma4_v10", "gptoss", "llama3_1", "glm5", "muse_spark"]
)
@pytest.mark.parametrize("arguments", [AWKWARD, {"item": "tube", "count": 3, "yes": False}])
def test_real_templates_lose_nothing_grave_of_an_ordinary_exchange(name, arguments):
    result = says("tool", json.dumps(AWKWARD), name="find")
    chat = [says("system", " Be brief.\n"), ASK, calling(arguments), result, REPLY]
    assert "lost" not in losses(trl_templates()[name], *chat, tools=PROBES["tools"].tools)


@pytest.mark.parametrize(
    "call",
    [
        "{{ f.arguments }}",
        "{{ f.arguments | tojson }}",
        "{{ f.arguments | tojson(ensure_ascii=true, sort_keys=true, indent=2) }}",
        "{{ f.arguments | tojson | tojson }}",
        "{{ f.arguments | tojson | e }}",
    ],
)
def test_an_escaped_value_is_not_lost(call):
    assert losses(writing(call=call), ASK, calling(AWKWARD)) == {}
    chance = random.Random(0)
    bits = [*"\\\\\"'&<>\n\r\t\0\x7f\xa0 nux1é🚲\U0010ffff", "amp;", "lt;", "#39;", "u00e9", "word"]
    for _ in range(40):
        texts = ["".join(chance.choices(bits, k=chance.randrange(1, 7))) for _ in range(8)]
        assert "lost" not in losses(writing(call=call), ASK, calling({"texts": texts})), texts


@pytest.mark.parametrize(
    ("source", "argument"),
    [
        (writing(), "to"),
        (each_argument("{{ k }}={{ v }}", "k != 'to'"), "to"),
        (each_argument("{{ k }}={{ v if k != 'to' }}"), "to"),
        (each_argument("{{ k }}={{ v }}", "v is string"), "count"),
        (each_argument("{{ k }}={{ v if v is string }}"), "count"),
        (each_argument("{{ k }}={{ v }}", "v"), "yes"),
        (each_argument("{{ k }}={{ v }}", "v is not none"), "nothing"),
    ],
)
def test_each_argument_is_accounted_for(source, argument):
    arguments = {"to": "en", "text": "often tomorrow", "count": 3, "yes": False, "nothing": None}
    found = losses(source, ASK, calling(arguments))
    assert found == {"lost": f"leaves out the argument {argument} of tool call 1 of message 2."}


@pytest.mark.parametrize(
    ("body", "arguments"),
    [
        ("{{ k }}={{ v if k == 'a' }}", {"a": "en", "b": "en"}),
        ("{{ k }}={{ v if k == 'a' }}", {"a": 3, "b": 3}),
        ("{{ k }}={{ v if k == 'a' }}", {"a": "utf8", "b": 8}),
        ("{{ k }}={{ v if k == 'a' }}", {"a": "untrue", "b": True}),
        ("{{ k }}={{ v | abs }}", {"b": -3}),
        ("{{ k }}={{ v | float }}", {"b": 2**63 + 1}),
    ],
)
def test_a_value_that_is_only_like_another_does_not_stand_for_it(body, arguments):
    assert losses(each_argument("{{ k }}={{ v }}"), ASK, calling(arguments)) == {}
    assert losses(each_argument(body), ASK, calling(arguments)) == {
        "lost": "leaves out the argument b of tool call 1 of message 2."
    }


def test_a_documents_text_need_not_be_its_longest_field_and_its_numbers_count():
    documents = [{"title": "A rather long title", "snippet": "Yes.", "year": 1999}]
    for fields, wanted in [
        (["title", "year"], {"lost": "leaves out document 1."}),
        (["title", "snippet"], {"omitted": "leaves out the field year of document 1."}),
        (["title", "snippet", "year"], {}),
    ]:
        start = "".join(f"{{{{ documents[0].{field} }}}} " for field in fields) + "{{ documents[1].text }}"
        assert losses(start + writing(), ASK, REPLY, documents=[*documents, {"text": "More"}]) == wanted


@pytest.mark.parametrize(
    ("name", "lost"), [("gemma3", ["video"]), ("qwen2_5_vl", []), ("glm4moe", ["image", "video"])]
)
def test_media_that_a_template_drops_are_lost(name, lost):
    template, parts = equipped(name), [{"type": "image"}, {"type": "video"}, {"type": "text", "text": "Hm?"}]
    conversation = Conversation([says("user", parts)])
    found = losses_in(conversation, template.render_conversation(conversation), template.render_conversation)
    assert [str(loss) for loss in found if loss.is_grave] == [
        f"The template leaves out content part {parts.index({'type': kind}) + 1} ({kind}) of message 1."
        for kind in lost
    ]


def test_one_of_two_equal_calls_does_not_stand_for_the_other():
    source = writing(call="{{ f.arguments | tojson }}").replace(
        "m.tool_calls or []", "(m.tool_calls or [])[1:]"
    )
    assert losses(source, ASK, calling({"a": 1}, {"a": 1})) == {
        "lost": "leaves out tool call 1 of message 2."
    }


@pytest.mark.parametrize(
    ("text", "message", "flag", "detail"),
    [
        (
            "m.content | trim",
            says("user", " Hi\n"),
            "omitted",
            "trims whitespace from the text of message 1.",
        ),
        ("m.content | indent", says("user", "a\nb"), "omitted", "changes the whitespace or tags in the text"),
        ("m.content.replace('/think', '')", says("system", "/think"), "omitted", "changes the whitespace"),
        ("m.content[:5]", says("user", "Hello there"), "lost", "cuts or changes the text of message 1."),
        ("m.content | replace(\"'\", '')", says("user", "It's"), "lost", "cuts or changes the text"),
        ("m.content", says("tool", {"left": 3}), "lost", "writes Python's text for a list or an object"),
        ("m.content", says("user", "Hi", name="ann"), "omitted", "leaves out the name of message 1."),
        ("m.content", says("assistant", "", refusal="No."), "lost", "leaves out the refusal of message 1."),
        ("m.content", says("assistant", "Hm", thinking="Hm"), "omitted", "leaves out the reasoning"),
    ],
)
def test_grave_and_lesser_losses_of_a_message(text, message, flag, detail):
    ((found, sentence),) = losses(writing(text), message, REPLY).items()
    assert (found, sentence[: len(detail)]) == (flag, detail)


def test_tools_and_documents():
    tools, documents = PROBES["tools"].tools, PROBES["documents"].documents
    names = "{% for t in tools %}{{ t.function.name }} {{ t.function.description }} {% endfor %}"
    for start, more, wanted in [
        ("{{ tools | tojson }}", {"tools": tools}, {}),
        ("{{ tools[0] | tojson }}", {"tools": tools}, {"lost": "leaves out tool 2."}),
        (names, {"tools": tools}, {"omitted": "leaves out the field parameters.type of tool 1."}),
        ("", {"documents": documents}, {"lost": "leaves out the documents."}),
        (
            "{{ documents[0].text }}",
            {"documents": documents},
            {"omitted": "leaves out the field title of document 1."},
        ),
    ]:
        assert losses(start + writing(), ASK, REPLY, **more) == wanted


def test_a_value_that_the_template_escapes_itself_has_its_place_and_is_no_fault():
    template = equipped("lfm2_2_5_v3")
    conversation = Conversation([ASK, calling({"city": "St John's"})])
    rendered = template.encode_conversation(conversation).rendered
    placed = place(list(pieces_of(conversation))[-1], written_in(rendered))
    assert (placed.state, rendered.text[slice(*placed.trace)]) == ("escaped", "St John\\'s")
    trial = Trial(Prober(template), [Case("saint", conversation)])
    found = [*input_lost.check(trial), *input_altered.check(trial)]
    assert [each.message for each in found if each.outcome.probe.case] == []


def test_a_message_that_is_lost_for_its_role_is_named_with_it():
    source = "{% for m in messages if m.role != 'developer' %}{{ m.content }}\n{% endfor %}"
    found = losses(source, says("developer", "Be brief."), ASK, REPLY)
    assert found == {"lost": "leaves out message 1, whose role is 'developer'."}
