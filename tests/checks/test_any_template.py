"""However odd a template is, a check ends in a report."""

from hypothesis import given, settings
from hypothesis import strategies as st

import rolecall
from rolecall import Case, Conversation

SCRAPS = [
    *(
        "<|im_start|>",
        "<|im_end|>",
        "<|endoftext|>",
        "<|im_",
        "<think>",
        "</think>",
        " ",
        "\n",
        "\\n",
        "`",
        ":",
        "A",
    ),
    *("{{ bos_token }}", "{{ tools }}", "{{ strftime_now('%Y') }}", "{{ '<think>' if think }}", "{{ 7 }}"),
]
IN_A_TURN = [
    *(
        "{{ m.role }}",
        "{{ m.content }}",
        "{{ m.content | trim }}",
        "{{ m }}",
        "{{ m.tool_calls | default('') | tojson }}",
    ),
    *(
        "{{ m.reasoning_content }}",
        "{{ '<|im_end|>' if loop.last }}",
        "{{ '<|im_end|>' if m.role == 'assistant' }}",
    ),
    "{% generation %}{{ m.content }}{% endgeneration %}",
    "{% for part in m.content or [] %}{{ part.text }}{% endfor %}",
]
TEXT = st.lists(st.sampled_from(SCRAPS), max_size=3).map("".join)
TURN = st.lists(st.sampled_from(SCRAPS) | st.sampled_from(IN_A_TURN), max_size=6).map("".join)
CASES = [
    Case(
        "shapeless",
        Conversation([{}, {"role": 3, "content": {"text": 1}, "tool_calls": [7, {"function": 1}]}], [{}]),
    ),
    Case(
        "continued",
        Conversation([{"role": "assistant", "content": "A"}], continue_final_message=True),
        [10**9],
    ),
    Case("empty", Conversation([]), []),
]


@settings(max_examples=settings.default.max_examples // 3)
@given(
    TEXT,
    TURN,
    TEXT,
    TEXT,
    st.lists(st.integers(0, 2), max_size=2),
    st.lists(st.sampled_from(SCRAPS), max_size=1),
)
def test_a_check_never_raises(smollm, opening, turn, prompt, ending, stop_ids, stop_strings):
    source = (
        f"{opening}{{% for m in messages %}}{turn}{{% endfor %}}"
        f"{{% if add_generation_prompt %}}{prompt}{{% endif %}}{ending}"
    )
    report = rolecall.check(
        smollm.replace(template=source, stop_ids=stop_ids, stop_strings=stop_strings), CASES
    )
    keys = [finding.key for finding in report.findings]
    assert len(keys) == len(set(keys))
    assert ("pinned-case-differs", "continued") in keys
