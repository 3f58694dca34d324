"""The short way for a plain chat gives what the whole reader gives."""

from hypothesis import given
from hypothesis import strategies as st

from rolecall.probes import NOW
from rolecall.runs.rows.judged import RowReader
from rolecall.runs.rows.row import PlainRow

READER = RowReader("jsonl", "messages", ())
ROLES = st.sampled_from(["user", "assistant", "system", "tool", "human"])
TEXTS = st.sampled_from(["", "Hi", "<image>", '<tool_call>{"name": "f", "arguments": {}}</tool_call>', None])
TURNS = st.fixed_dictionaries({"role": ROLES, "content": TEXTS})


@given(st.lists(TURNS, max_size=3), st.sampled_from([None, {"enable_thinking": False}]))
def test_it_is_the_same_row_and_conversation(turns, variables):
    short, whole = READER.for_method("sft", 1, {"messages": turns}).row, READER.row(1, {"messages": turns})
    assert short == whole
    assert not whole.body or short.conversation(NOW, variables) == whole.conversation(NOW, variables)


def test_a_plain_chat_takes_the_short_way():
    row = READER.for_method("sft", 1, {"messages": [{"role": "user", "content": "Hi"}]}).row
    assert type(row) is PlainRow
    assert row.conversation(NOW).add_generation_prompt
