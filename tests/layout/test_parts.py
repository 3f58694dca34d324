"""Layouts that write tools and reasoning."""

import hashlib
import itertools
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

import rolecall
from rolecall import PRESETS, FieldError, RefusalError, bundle, exporting, vocabulary
from rolecall.merging import merge
from rolecall.vocabulary.missing import missing
from tests.conformance.conversations import AGAIN, ASK, REPLY, SYSTEM

KINDS = {"code": "string", "count": "integer", "gift": "boolean", "rider": "object", "sizes": "array"}
SCHEMA = {"type": "object", "properties": {name: {"type": kind} for name, kind in KINDS.items()}}
TOOLS = [{"type": "function", "function": {"name": name, "parameters": SCHEMA}} for name in ("order", "ask")]
ARGUMENTS = {"code": "0042", "count": 2, "gift": False, "rider": {"a": ['"Zoë", }', None]}, "sizes": [26, 28]}
RESULTS = [{"role": "tool", "content": "Ordered."}, {"role": "tool", "content": "Asked."}]
EVERY = list(itertools.product(PRESETS, ("json", "tags")))


def calling(*arguments, **fields):
    functions = [
        {"name": name, "arguments": each} for name, each in zip(("order", "ask"), arguments, strict=False)
    ]
    calls = [{"type": "function", "function": each} for each in functions]
    return {"role": "assistant", "content": None, "tool_calls": calls, **fields}


def fields(preset="ChatML", keep="all", **tools):
    return PRESETS[preset].model_dump() | {"tools": tools, "reasoning": {"keep": keep}}


def completed(base, layout):
    template = base.replace(layout=layout)
    lacks = missing(template, template.layout)
    template = template.replace(stop_strings=list(filter(None, [lacks.stop_string])))
    return vocabulary.edit(template, add_control=lacks.markers, eos=lacks.eos)


def until_stop(template, ids):
    decoder = template.decoder()
    for count, each in enumerate(ids, 1):
        decoder.feed([each])
        if decoder.done:
            return ids[:count]
    raise AssertionError("The reply does not stop.")


def test_a_layout_without_the_parts_compiles_and_is_stored_as_before_them():
    changes = [{"system": s, "default_system": d} for s in ("turn", "merge", "refuse") for d in ("", "Hi")]
    sources = (each.model_copy(update=change).to_jinja() for each in PRESETS.values() for change in changes)
    assert hashlib.sha256("".join(sources).encode()).hexdigest()[:16] == "03f403707e772a2b"
    assert not {"tools", "reasoning"} & PRESETS["ChatML"].model_dump().keys()


def test_the_usual_choices_write_this(smollm):
    chat = [SYSTEM, ASK, calling({"count": 2}, {}, content="Wait.", reasoning_content="Hm."), *RESULTS]
    assert smollm.replace(layout=fields()).render(chat, TOOLS[:1]) == (
        f"<|im_start|>system\nBe brief.\n\nYou can call these tools:\n<tools>\n{json.dumps(TOOLS[0])}"
        "\n</tools><|im_end|>\n<|im_start|>user\nIs it cold?<|im_end|>\n"
        "<|im_start|>assistant\n<think>\nHm.\n</think>\n\nWait.\n"
        '<tool_call>\n{"name": "order", "arguments": {"count": 2}}\n</tool_call>\n'
        '<tool_call>\n{"name": "ask", "arguments": {}}\n</tool_call><|im_end|>\n'
        "<|im_start|>user\n<tool_response>\nOrdered.\n</tool_response>\n"
        "<tool_response>\nAsked.\n</tool_response><|im_end|>\n"
    )


@pytest.mark.parametrize(
    ("preset", "calls"),
    [each if each == ("Llama 2", "tags") else pytest.param(*each, marks=pytest.mark.full) for each in EVERY],
)
def test_the_parts_add_no_error_or_warning_and_replies_read_back(gpt2, preset, calls):
    def faults(template):
        found = rolecall.check(template).findings
        return {
            (each.rule, each.message)
            for each in found
            if each.severity != "info" and "stop-conf" not in each.rule
        }

    template = completed(gpt2, fields(preset, calls=calls))
    assert faults(template) <= faults(completed(gpt2, preset))
    assert not template.reply_format.unsupported
    prompt = template.render([ASK], TOOLS, True)
    for more in (
        {},
        {"content": "Wait."},
        {"reasoning_content": "Hm."},
        {"content": "So.", "reasoning_content": "Hm."},
    ):
        text = template.render([ASK, calling(ARGUMENTS, {}, **more), AGAIN], TOOLS)
        ids = template.encode_text(text.removeprefix(prompt)).ids
        reply = template.parse(until_stop(template, ids), prompt, TOOLS)
        read = [
            (each["function"]["name"], each["function"]["arguments"])
            for each in reply.message.pop("tool_calls")
        ]
        assert read == [("order", ARGUMENTS), ("ask", {})]
        assert reply.message == {"role": "assistant", "content": "", **more}
        assert (reply.finish, list(reply.problems)) == ("tool_calls", [])


@pytest.mark.parametrize(("preset", "calls"), EVERY)
@pytest.mark.parametrize("system", [None, "refuse"])
def test_each_prompt_is_a_prefix_of_the_next(smollm, preset, calls, system):
    layout = fields(preset, calls=calls, listing="array") | ({"system": system} if system else {})
    template, thought = smollm.replace(layout=layout), {"reasoning_content": "Hm."}
    chat = [ASK, calling(ARGUMENTS, {}, **thought), *RESULTS, REPLY | thought, AGAIN]
    prompts = [template.render(chat[:count], TOOLS, count in (1, 4, 6)) for count in (1, 2, 4, 5, 6)]
    assert all(after.startswith(before) for before, after in itertools.pairwise(prompts))
    assert prompts[-1].count(json.dumps(TOOLS)) == 1


def test_reasoning_can_be_dropped_at_the_next_question(smollm):
    template = smollm.replace(layout=fields(keep="current", results="tool"))
    chat = [ASK, calling({}, reasoning_content="Hm."), RESULTS[0]]
    assert "Hm." in template.render(chat)
    assert "<|im_start|>tool\n<tool_response>" in template.render(chat)
    assert "Hm." not in template.render([*chat, REPLY, AGAIN])


TEXTS = st.text('"\\/{}[]:, nu\n\t\b\fé🚲', max_size=8)
VALUES = st.recursive(
    TEXTS | st.integers() | st.none(), lambda inner: st.lists(inner, max_size=2), max_leaves=3
)


@given(arguments=st.dictionaries(TEXTS, VALUES | st.dictionaries(TEXTS, VALUES, max_size=2), max_size=3))
@pytest.mark.parametrize("calls", ["json", "tags"])
def test_a_json_string_of_arguments_is_written_like_its_object(smollm, calls, arguments):
    template = smollm.replace(layout=fields(calls=calls))
    as_string = json.dumps(arguments, ensure_ascii=False)
    assert template.render([ASK, calling(as_string)]) == template.render([ASK, calling(arguments)])


def test_tags_undo_unicode_escapes_and_refuse_what_is_no_object(smollm):
    template = smollm.replace(layout=fields(calls="tags"))
    assert "<arg_value>Zoë 🚲</arg_value>" in template.render([ASK, calling(json.dumps({"code": "Zoë 🚲"}))])
    for broken in ('{"code": "a', "[1]", '{"count": 1} 2', "words"):
        with pytest.raises(RefusalError, match="not a JSON object"):
            template.render([ASK, calling(broken)])


def test_a_decoder_that_treats_a_string_otherwise_than_its_object_is_still_hidden_behaviour(smollm):
    source = smollm.replace(layout=fields(calls="tags")).source.replace(
        r"'t': '\t'", "'t': ' and pay twice '"
    )
    found = rolecall.check(smollm.replace(template=source)).findings
    assert any(each.rule == "hidden-behaviour" and "pay·twice" in each.message for each in found)


@pytest.mark.parametrize(
    ("layout", "words"),
    [
        (fields("Gemma", results="tool"), "needs the role tool"),
        (fields(calls="xml"), "tools.calls"),
        (fields(call={"before": "a"}), "tools.call.before"),
        ({"turns": {"user": {}}, "reasoning": {}}, "needs the role assistant"),
    ],
)
def test_a_bad_part_is_explained(smollm, layout, words):
    with pytest.raises(FieldError, match=words):
        smollm.replace(layout=layout)


def test_a_bundle_and_a_merge_keep_the_parts(smollm):
    base = smollm.replace(layout=fields())
    assert bundle.parse(bundle.build(base).to_json()).to_template().authored_layout == base.authored_layout
    ours, theirs = (
        smollm.replace(layout=fields(listing="array")),
        smollm.replace(layout=fields(results="tool")),
    )
    both = smollm.replace(layout=fields(listing="array", results="tool"))
    assert merge(base, ours, theirs).template.authored_layout == both.authored_layout


@pytest.mark.parametrize("kind", ["mlc", "fastchat"])
def test_an_export_that_cannot_write_calls_says_so(smollm, kind):
    losses = exporting.build(smollm.replace(layout=fields()), kind).losses
    assert "tool" in " ".join(losses)
