import json

import pytest

from rolecall import bundle
from rolecall.replies.samples import reply, tools_for
from tests.client.test_commands import command  # noqa: F401
from tests.replies.written import QUESTION, calls_of, template_of

CALL = '<tool_call>\n{"name": "qzfirst", "arguments": {"size": 2}}\n</tool_call>'
WRITTEN = f"<think>\nHm.\n</think>\n\n{CALL}<|im_end|>"


@pytest.fixture
def parse(command, tmp_path):  # noqa: F811
    (tmp_path / "qwen.json").write_text(bundle.build(template_of("qwen3")).to_json(), encoding="utf-8")
    request = {"messages": [QUESTION], "tools": tools_for(reply(calls=[{"size": 1}]))}
    (tmp_path / "request.json").write_text(json.dumps(request))

    def run(text, *words, encoding="utf-8"):
        (tmp_path / "reply.txt").write_bytes(text.encode(encoding))
        return command("parse", "qwen.json", "reply.txt", *words)

    return run


def ids_of(text):
    return template_of("qwen3").encode_text(text).ids


@pytest.mark.parametrize(
    "form",
    [
        "{}",
        "tensor([{}], device='cuda:0')",
        '{{"token_ids": {}}}\n',
        "prompt_token_ids=[1] output_ids={}",
        '{{"id": "a", "choices": [{{"token_ids": {}}}], "prompt_token_ids": [1]}}',
    ],
)
def test_ids_as_logs_have_them(parse, form):
    status, out, _ = parse(form.format(ids_of(WRITTEN)), "--request", "request.json", "--json")
    found = json.loads(out)
    assert (status, found["finish"], found["renders_back"]["verdict"]) == (0, "tool_calls", "same")
    assert (found["message"]["reasoning_content"], calls_of(found["message"])) == (
        "Hm.",
        [("qzfirst", {"size": 2})],
    )


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_text_as_editors_save_it(parse, encoding):
    status, out, err = parse(f"{WRITTEN}\n".replace("\n", "\r\n"), encoding=encoding)
    assert (status, json.loads(out)["reasoning_content"]) == (0, "Hm.")
    assert "Read as text. Finish: tool_calls." in err


@pytest.mark.parametrize("text", ["42", "The ids = [1, 2] are wrong.", "3.5, 4.5"])
def test_a_text_with_numbers_stays_text(parse, text):
    assert json.loads(parse(text)[1])["content"] == text


def test_it_can_be_told_what_the_reply_is(parse, command):  # noqa: F811
    assert json.loads(parse("1, 2, 3", "--as", "text")[1])["content"] == "1, 2, 3"
    assert (
        json.loads(parse(f"INFO done, output ids: {ids_of('Yes.')}", "--as", "ids")[1])["content"] == "Yes."
    )
    assert json.loads(command("parse", "qwen.json", str(ids_of("Yes.")))[1])["content"] == "Yes."


def test_a_problem_is_shown_at_its_place(parse):
    status, out, err = parse(CALL.replace(": 2", " 2"), "--stopped")
    assert (status, json.loads(out)["content"]) == (1, CALL.replace(": 2", " 2"))
    assert "broken-call: A tool call cannot be read: expected `:`." in err
    assert '"size" ▶2' in err


def test_it_says_where_the_prefix_cache_is_lost(parse):
    status, _, err = parse(str(ids_of(WRITTEN.replace('": ', '":'))), "--request", "request.json")
    assert (status, "prefix cache is lost at token" in err) == (0, True)


def test_bad_input_is_named(parse, command):  # noqa: F811
    status, _, err = parse("[[1, 2], [3, 4]]")
    assert (status, "2 rows of IDs" in err) == (2, True)
    status, _, err = command("parse", "qwen.json", "absent.txt")
    assert (status, "absent.txt" in err) == (2, True)
