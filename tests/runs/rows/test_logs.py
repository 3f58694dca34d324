"""Logs and published datasets, which hold more than their conversation, or hold it in two places."""

import json

import pytest

from rolecall.errors import LoadError
from rolecall.requests.bodies import read_body
from rolecall.runs.rows import read_judged
from rolecall.runs.rows.judged import RowReader
from tests.runs.rows.files import WRITERS, jsonl, opened, pair
from tests.runs.rows.test_dialects import ASK, BAD, GOOD, PAIRS, PLAIN, as_read, only, says
from tests.runs.rows.test_markers import MARKER, plantings, unseen

CHOICE = {"index": 0, "message": GOOD, "finish_reason": "stop"}
COMPLETION = {"id": "c", "object": "chat.completion", "system_fingerprint": "f", "choices": [CHOICE]}
ITEM = {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": "At six."}]}
LOGS = {
    "choices": {"messages": [ASK], "choices": [CHOICE]},
    "completion": {"messages": [ASK], "response": COMPLETION},
    "request": {"request": {"model": "m", "messages": [ASK]}, "response": COMPLETION},
    "anthropic": {"request": {"messages": [ASK]}, "response": GOOD | {"type": "message"}},
    "responses": {"request": {"input": [ASK]}, "response": {"status": "completed", "output": [ITEM]}},
    "text": {"messages": [ASK], "response": "At six."},
    "messages": {"messages": [ASK], "completion": [GOOD]},
}


@pytest.mark.parametrize("write", WRITERS)
@pytest.mark.parametrize("name", LOGS)
def test_a_logs_reply_ends_its_conversation(name, write):
    found = only(LOGS[name], write)
    assert (as_read(found), found.notes) == (PLAIN, ())
    assert not {"response", "choices", "completion"} & set(opened(write([LOGS[name]] * 2)).ignored)
    assert read_body(LOGS[name]).conversation.messages == PLAIN["messages"]


@pytest.mark.parametrize("name", LOGS)
def test_a_marker_anywhere_in_a_log_is_written_or_named(name, tmp_path):
    planted = list(plantings(LOGS[name], {MARKER: MARKER}))
    assert not unseen(LOGS[name], planted, tmp_path)


def test_a_logged_reply_is_judged_and_doubted_as_any_other():
    assert "marks the answer as bad" in only(LOGS["request"] | {"label": False}).error
    cut = only({"messages": [ASK], "choices": [CHOICE | {"finish_reason": "length"}, CHOICE]})
    assert sorted(kind for kind, _ in cut.notes) == ["doubtful", "unread"]


@pytest.mark.parametrize(
    "row", [PLAIN | {"response": "At seven."}, {"messages": [ASK], "choices": ["Six", "Seven"]}]
)
def test_a_column_that_is_not_the_missing_reply_is_only_named(row):
    found = only(row)
    assert (found.body, [kind for kind, _ in found.notes]) == ({"messages": row["messages"]}, ["unread"])


def test_a_reply_in_json_stays_text():
    text = json.dumps({"output": "06:10"})
    assert only({"messages": [ASK], "response": text}).body["messages"][1]["content"] == text


@pytest.mark.parametrize(
    "messages",
    [
        [ASK | {"hashed_ip": "a", "state": "Ohio", "header": {"user-agent": "b"}, "redacted": False}, GOOD],
        [ASK, GOOD | {"toxic": False, "temperature": 1.0, "text": "At six."}],
        [ASK, GOOD | {"reasoning": "Hm.", "reasoning_details": [{"type": "reasoning.text", "text": "Hm."}]}],
    ],
)
def test_copies_and_bookkeeping_in_a_message_leave_no_doubt(messages):
    assert only({"messages": messages}).notes == ()


@pytest.mark.parametrize("write", WRITERS)
def test_a_row_that_may_be_marked_as_not_to_train_is_doubtful(write):
    assert "doubtful" in dict(only(PLAIN | {"weight": 0}, write).notes)
    assert "doubtful" not in dict(only(PLAIN | {"weight": 1}, write).notes)


@pytest.mark.parametrize("write", WRITERS)
@pytest.mark.parametrize("name", ["openai", "after a transcript"])
def test_both_answers_of_a_pair_follow_its_prompt(name, write):
    row, body = PAIRS[name]
    found = read_judged(next(opened(write([row] * 2)).shards()).data)[0]
    assert (found.row.body, found.row.notes) == (body, ())
    assert found.rejected.body == body | {"messages": [*body["messages"][:-1], BAD]}


def test_columns_that_repeat_the_conversation_are_not_flagged():
    row = {"prompt": "Tide?", "messages": [ASK, GOOD], "chosen": [ASK, GOOD], "rejected": [ASK, BAD]}
    assert opened(jsonl([row])).judged[0].row.notes == ()
    assert "'prompt'" in opened(jsonl([row | {"prompt": "Wind?"}])).judged[0].row.notes[0][1]


@pytest.mark.parametrize("write", WRITERS)
def test_a_gap_in_a_column_does_not_list_it_as_not_read(write):
    assert opened(write([pair("A") | {"label": "true"}, pair("A") | {"label": ""}])).ignored == []


def test_errors_name_the_cause_and_the_rows_own_column():
    shared = {"conversations": [{"from": "human", "value": "Tide?"}]}
    rows = [
        {"messages": [{"type": "human", "content": "Tide?"}]},
        {"messages": [says("narrator", "Dawn.")]},
        {"chosen": "At six.", "rejected": "No idea."},
    ]
    typed, unknown, bare = (row.error for row in opened(jsonl([shared] * 2 + rows)).preview[2:])
    assert typed.startswith("No item of messages is a message.")
    assert unknown.startswith("Message 1 (messages[0]): The speaker")
    assert bare.startswith("The pair has no prompt.")
    with pytest.raises(LoadError, match=r"Its columns: 'input', 'output'\. Expected"):
        opened(jsonl([{"input": "Tide?", "output": "At six."}]))


def test_a_body_inside_a_body_is_refused_in_words():
    record = {"body": {"body": {"messages": [{"role": "user", "content": "Hi"}]}}}
    row = RowReader("jsonl", "messages", ()).row(1, record)
    assert row.error == "The row has no value for messages. Its columns: 'body'."
