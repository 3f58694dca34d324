"""The outline, places, other templates, saving what cannot render, and escapes."""

import re

import pytest

from playground.log_lines import unescaped
from tests.playground.samples import ECHO, facts, pasting, runs, saying, source, words
from tests.replies.written import template_of

CHAT = [
    {"role": "user", "content": "Rain?"},
    {"role": "assistant", "content": "Yes.", "reasoning_content": "It is wet."},
]


def test_the_outline_counts_each_turn_with_its_markers(post, smollm):
    outline = post("details", input=pasting(CHAT)).json()
    own = smollm.encode_text("<|im_start|>user\nRain?<|im_end|>\n").ids
    assert (outline["counts"]["messages[0]"], sum(outline["counts"].values())) == (
        len(own) + 21,
        outline["total"],
    )
    assert outline["kept"] == outline["total"]


def test_the_prefix_ends_where_reasoning_will_be_dropped(post, add_template):
    qwen, given = (
        add_template("qwen", template_of("qwen3")),
        pasting({"messages": CHAT, "add_generation_prompt": False}),
    )
    ids, kept = (
        facts(post("preview", qwen, input=given))["ids"],
        post("details", qwen, input=given).json()["kept"],
    )
    assert qwen.to_template().decode(ids[kept:]).startswith("<think>\nIt is wet.")


@pytest.mark.parametrize(
    ("wanted", "texts"),
    [
        ({"search": "RAIN?"}, ["Rain?"]),
        ({"search": "2"}, ["<|im_end|>"] * 2),
        ({"search": "|>\\nYes"}, ["<|im_end|>\nYes"]),
        ({"line": 2}, ["Rain?", "Yes."]),
        ({"token": 0}, ["Rain?", "Yes."]),
        ({"owner": "messages[1]"}, ["Yes.<|im_end|>\n"]),
        ({"owner": "messages[1].content", "caret": 4}, ["."]),
        ({"owner": "messages[0].content", "caret": 99}, ["?"]),
        ({"owner": "messages[7].content", "caret": 0}, []),
        ({"owner": "messages[0]", "spelled": True}, []),
        ({"line": 9}, []),
        ({"token": 999}, []),
    ],
)
def test_what_is_followed_leads_to_its_tokens(post, smollm, wanted, texts):
    state = {
        "input": pasting(CHAT),
        "edits": source("{% for m in messages %}\n{{ m.content -}}\n{{ eos_token }}\n{% endfor %}"),
    }
    ids, found = facts(post("preview", **state))["ids"], post("places", following=wanted, **state).json()
    assert [smollm.decode(ids[first:end]) for first, end in found["ranges"]] == texts


def test_of_a_long_prompt_only_the_tokens_near_the_screen_are_sent(post):
    state = {"input": saying("".join(f"Line {number}\n" for number in range(5000)))}
    ids = post("prompt", **state).json()["ids"]
    for near in (0, 15_000, 10**9):
        response = post("preview", near=near, **state)
        drawn = [each for _, own in runs(response) for each in own]
        first = int(response.text.partition("><span")[0].rpartition('data-first="')[2].strip('"'))
        assert drawn == ids[first : first + len(drawn)]
        assert first <= min(near, len(ids) - 1) < first + len(drawn) < first + 8000
        assert "ids" not in facts(response)


def test_other_templates_are_aligned_by_message(post, add_template, smollm):
    add_template("echo", smollm.replace(template=ECHO))
    html = post("beside", input=pasting(CHAT), display={"beside": ["Echo", "@v1", "echo@v9"]}).json()["html"]
    assert all(each in html for each in ("echo v1", "smollm2-135m-instruct v1", "There is no &#x27;echo@v9"))
    row = html.partition("Message 2 · assistant")[2].partition("</tr>")[0]
    assert re.findall(r'<td>(?:<span class="size">(\d+))?', row) == ["8", "2", "8", ""]


def test_one_compared_message_opens_whole(post):
    given = saying("Tide. " * 400 + "Ebb")
    shut, opened = (
        post("beside", input=given, following={"owner": each}).json() for each in ("", "messages[0]")
    )
    assert ['data-whole="messages[0]"' in each["html"] for each in (shut, opened)] == [True, False]
    assert opened["html"].count("<i>") > 800 > shut["html"].count("<i>")


def test_a_template_that_renders_nothing_is_saved_only_when_asked_again(post):
    broken = {"edits": source("{{ mesages[0].content }}")}
    refusal = post("save", **broken).json()
    assert (refusal["unusable"], "'mesages' is undefined" in refusal["error"]) == (True, True)
    assert post("save", anyway=True, **broken).json()["version"] == 2


@pytest.mark.parametrize(
    "line",
    [
        r"<|im_start|>user\nIt's \"ü\" \ud83d\ude00",
        r"""INFO [logger.py:41] prompt: '<|im_start|>user\nIt\'s "\xfc" 😀', params: x""",
        r"""{"level": "info", "prompt": "<|im_start|>user\nIt's \"\u00fc\" \ud83d\ude00", "n": 1}""",
    ],
)
def test_an_escaped_line_of_a_log_is_noticed_and_read(post, line):
    assert "Undo the escapes" in words(post("preview", input={"tab": "raw", "raw": line}))
    read = facts(post("preview", input={"tab": "raw", "raw": line, "unescape": True}))["text"]
    assert read == unescaped(line) == '<|im_start|>user\nIt\'s "ü" 😀'


def test_the_stop_search_understands_escapes(signed_in, version):
    found = signed_in.get("/playground/smollm2-135m-instruct/versions/1/vocabulary/", {"q": "\\n"}).text
    assert found.strip().startswith('<button value="198"')
