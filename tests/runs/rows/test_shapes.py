import gzip
import json

import pyarrow as pa
import pytest

from rolecall.errors import FieldError, LoadError
from tests.runs.rows.files import WRITERS, bodies, chat, jsonl, opened, pair, parquet, read, table

SYSTEM = {"role": "system", "content": "Be brief."}
ASK, REPLY = chat("Oslo?", 'It is "cold",\nand é.')["messages"]
WEATHER = {"name": "weather", "parameters": {"type": "object", "properties": {"city": {"type": "string"}}}}
CALLED = {"name": "weather", "arguments": {"city": "Oslo"}}
QUOTED = {"name": "weather", "arguments": '{"city": "Oslo"}'}
RESULT = {"role": "tool", "content": "3"}


def calling(function, content=None):
    return {
        "role": "assistant",
        "content": content,
        "tool_calls": [{"type": "function", "function": function}],
    }


def with_tools(*messages, function=WEATHER):
    return {"messages": list(messages), "tools": [{"type": "function", "function": function}]}


def turns(*pairs):
    return [{"from": speaker, "value": value} for speaker, value in pairs]


CASES = {
    "tools": ("messages", with_tools(ASK, calling(QUOTED), RESULT), with_tools(ASK, calling(CALLED), RESULT)),
    "legacy functions": (
        "messages",
        {
            "messages": [
                ASK,
                {"role": "assistant", "content": None, "function_call": QUOTED},
                {"role": "function", "content": "3"},
            ],
            "functions": [WEATHER],
        },
        with_tools(ASK, calling(CALLED), RESULT),
    ),
    "batch line": ("messages", {"custom_id": "1", "body": {"model": "m", **chat("A")}}, chat("A")),
    "other name": ("messages", {"Conversation": [ASK, REPLY]}, {"messages": [ASK, REPLY]}),
    "quoted": ("messages", {"messages": json.dumps([ASK, REPLY])}, {"messages": [ASK, REPLY]}),
    "parts": (
        "messages",
        {"messages": [{"role": "user", "content": [{"type": "text", "text": text} for text in "AB"]}]},
        {"messages": [{"role": "user", "content": "A\nB"}], "joined_parts": [["A", "B"]]},
    ),
    "variables": ("messages", *[chat("A") | {"chat_template_kwargs": {"enable_thinking": False}}] * 2),
    "unrelated": ("messages", chat("A") | {"now": "2001-01-01", "chat_template": "x"} | pair("B"), chat("A")),
    "sharegpt": (
        "sharegpt",
        {
            "conversations": turns(
                ("human", "Oslo?"), ("function_call", json.dumps(CALLED)), ("observation", "3")
            ),
            "system": "Be brief.",
            "tools": json.dumps([WEATHER]),
        },
        with_tools(SYSTEM, ASK, calling(CALLED, ""), RESULT),
    ),
    "alpaca": (
        "alpaca",
        {"instruction": "A", "input": "B", "output": "C", "system": "Be brief.", "history": [["D", "E"]]},
        {"messages": [SYSTEM, *chat("D", "E")["messages"], *chat("A\nB", "C")["messages"]]},
    ),
    "no input": (
        "alpaca",
        {"instruction": "A", "input": "", "output": "C", "documents": "x"},
        chat("A", "C"),
    ),
    "strings": ("prompt_completion", pair(" A\n", REPLY["content"]), chat(" A\n", REPLY["content"])),
    "a reply in JSON": ("prompt_completion", pair("A", json.dumps([ASK])), chat("A", json.dumps([ASK]))),
    "lists": (
        "prompt_completion",
        pair([ASK, REPLY, ASK], [REPLY]),
        {"messages": [ASK, REPLY | {"weight": 0}, ASK, REPLY]},
    ),
}


@pytest.mark.parametrize("write", WRITERS)
@pytest.mark.parametrize("case", CASES)
def test_every_shape_is_read_from_every_format_plain_and_gzipped(case, write):
    shape, row, body = CASES[case]
    for data in (write([row] * 3), gzip.compress(write([row] * 3))):
        dataset = opened(data)
        assert dataset.shape == shape
        assert [row.body or row.error for row in dataset.rows()] == [body] * 3
        assert dataset.preview[0].conversation().messages == body["messages"]


@pytest.mark.parametrize("write", WRITERS)
def test_columns_that_are_not_read_are_named(write):
    assert opened(write([{"id": "1", **pair("A"), "context": "B"}] * 2)).ignored == ["id", "context"]
    assert opened(write([{"id": "1", "body": {"model": "m", **chat("A")}}] * 2)).ignored[-1] == "model"


@pytest.mark.parametrize("write", WRITERS)
def test_a_file_of_no_shape_is_refused_with_its_columns(write):
    data = write([{"prompt": "A", "chosen": "B"}] * 2).replace(b'"chats"', b'"data"')
    with pytest.raises(LoadError, match=r"No shape fits upload\. Its columns: 'prompt', 'chosen'\."):
        opened(data)


@pytest.mark.parametrize("shape", [None, "messages", "sharegpt"])
def test_a_file_may_mix_openais_chats_with_sharegpts(shape):
    shared = {"conversations": turns(("human", ASK["content"]), ("gpt", REPLY["content"]))}
    plain, cited = {"messages": [ASK, REPLY]}, {"messages": [ASK, REPLY], "documents": [{"text": "A"}]}
    data = jsonl([shared, cited, shared])
    assert bodies(data, shape) == [plain, cited, plain]
    assert opened(data, shape).ignored == []


def test_a_shape_can_be_chosen():
    data = jsonl([chat("A") | pair("B")])
    assert bodies(data, "prompt_completion") == [chat("B")]
    assert bodies(data, "alpaca") == ["The row's shape is OpenAI messages, not Alpaca."]
    with pytest.raises(FieldError, match="one of messages"):
        opened(data, "chatml")


@pytest.mark.parametrize(
    ("row", "words"),
    [
        (pair("A"), "shape is Prompt and completion, not OpenAI messages"),
        ({"messages": turns(("bob", "A"))}, "The speaker 'bob' is not known"),
        ({"text": "A"}, "no value for messages. Its columns: 'text'"),
        ({"messages": []}, "messages is empty"),
        (
            {"messages": [ASK, {"role": "bob", "content": "A"}]},
            "Message 2 (messages[1]): The speaker 'bob' is not known",
        ),
        ({"messages": [{"role": "user", "text": "A"}]}, 'has no "content"'),
        ({"messages": [{"role": "user", "content": 1.10}]}, "a number, not text"),
        ({"messages": [ASK, REPLY | {"weight": "0"}]}, "weight must be 0 or 1"),
        ({"messages": [ASK, calling({"arguments": "{}"})]}, "has no name"),
        ({"messages": [SYSTEM, ASK], "system": "Be long."}, "they differ"),
        ({"messages": [ASK], "Messages": [ASK]}, "two columns named messages"),
        ({"messages": [ASK], "tools": "none"}, "tools is not valid JSON"),
        ("Hello", "The row is text"),
    ],
)
def test_a_row_that_would_take_a_guess_is_an_error(row, words):
    first, *others = read(jsonl([row, chat("A"), chat("B")]), "messages")
    assert first.body is None
    assert words in first.error
    assert [row.body for row in others] == [chat("A"), chat("B")]


def test_the_shape_is_that_of_most_rows():
    assert opened(jsonl([pair("A"), chat("B"), chat("C")])).shape == "messages"


def test_arguments_that_are_no_object_stay_text():
    row = {"messages": [ASK, calling({"name": "weather", "arguments": '{"city": '})]}
    assert bodies(jsonl([row])) == [row]


def test_a_reply_marked_as_not_for_training_has_no_weight():
    (body,) = bodies(jsonl([{"conversations": [{"from": "gpt", "value": "A", "loss": False}]}]))
    assert body["messages"][0]["weight"] == 0


def test_arrows_padding_is_dropped_and_nulls_in_json_are_kept():
    clock = {"name": "clock", "parameters": {"type": "object", "properties": {"zone": {"type": "string"}}}}
    rows = [
        with_tools(ASK, calling(CALLED), RESULT | {"name": "weather"}),
        with_tools(ASK, calling({"name": "clock", "arguments": {"zone": "UTC"}}), function=clock),
        chat("A"),
    ]
    assert bodies(parquet(rows)) == rows
    assert bodies(jsonl(pa.array(rows).to_pylist())) == rows
    function = {"name": "clock", "parameters": {"properties": {"zone": {"default": None}}}}
    meant = with_tools(ASK, calling({"name": "clock", "arguments": {"zone": None}}), function=function)
    assert bodies(jsonl([meant])) == [meant]
    (body,) = bodies(
        parquet([{"messages": [ASK, calling({"name": "clock", "arguments": '{"zone": null}'})]}])
    )
    assert body["messages"][1] == calling({"name": "clock", "arguments": {"zone": None}})


def test_parquets_other_types_give_the_same_rows():
    texts = [pa.array(["A"]).dictionary_encode(), pa.array([b"A"]), pa.array(["A"], pa.large_string())]
    for column in texts:
        assert bodies(parquet(pa.table({"prompt": column, "completion": ["Yes."]}))) == [chat("A")]
    maps = pa.array([[list(ASK.items())]], pa.list_(pa.map_(pa.string(), pa.string())))
    quoted = pa.ListArray.from_arrays([0, 1], pa.array([json.dumps(ASK)], pa.json_()))
    for column in (maps, quoted):
        assert bodies(parquet(pa.table({"messages": column}))) == [{"messages": [ASK]}]


def test_cells_that_pandas_printed_are_read():
    row = with_tools(ASK, calling(CALLED), RESULT, REPLY)
    assert bodies(table([row], quote=repr)) == [row]
