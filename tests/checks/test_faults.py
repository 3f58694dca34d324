"""The corpus's faulty templates, each beside its fixed twin."""

import json

import pytest

import rolecall
from tests.models import corpus, loaded

EXPECTED = {
    "assistant-mask-excludes-stop-token": ("loss-mask-too-short", "error"),
    "assistant-turn-unterminated": ("reply-unterminated", "error"),
    "base-eos-with-chat-template": ("reply-end-not-a-stop", "error"),
    "crlf-in-template": ("carriage-return", "warning"),
    "date-dependent-prompt": ("depends-on-clock", "warning"),
    "depends-on-trim-blocks": ("needs-trim-blocks", "warning"),
    "eos-not-in-stop-set": ("reply-end-not-a-stop", "error"),
    "generation-prompt-always": ("generation-prompt-always-on", "error"),
    "generation-prompt-ignored": ("generation-prompt-ignored", "error"),
    "generation-prompt-mismatch": ("generation-prompt-mismatch", "warning"),
    "history-not-prefix-stable": ("history-changes", "warning"),
    "marker-not-single-token": ("marker-not-one-token", "error"),
    "null-content-crash": ("crash", "error"),
    "null-content-printed": ("none-in-prompt", "warning"),
    "python-only-method": ("python-only", "warning"),
    "sentencepiece-extra-space": ("stray-space", "warning"),
    "stop-string-is-special-token": ("stop-string-is-control-token", "error"),
    "system-prompt-dropped": ("input-lost", "error"),
    "tojson-escapes-non-ascii": ("json-escaped", "warning"),
    "tool-arguments-double-encoded": ("json-encoded-twice", "warning"),
}
REPORTED = {
    "argument-quote-unescaped": ("value-unescaped", "warning"),
    "empty-tools-preamble": ("empty-list-written", "warning"),
    "parameter-named-like-keyword": ("schema-lost", "warning"),
    "result-under-wrong-name": ("result-mislabelled", "error"),
    "schema-reference-dropped": ("schema-lost", "warning"),
    "tool-without-description": ("crash", "warning"),
}
FAULTS = {
    f"{folder}/{name}": expected
    for folder, faults in (("faults", EXPECTED), ("reports/templates", REPORTED))
    for name, expected in faults.items()
}


def read(path):
    return json.loads((corpus() / path).read_text(encoding="utf-8"))


def test_no_fault_is_left_out():
    assert {path.stem for path in corpus().glob("faults/*.json")} == EXPECTED.keys()
    assert {path.stem for path in corpus().glob("reports/templates/*.json")} == REPORTED.keys()


@pytest.mark.parametrize("name", FAULTS)
def test_a_fault_gives_its_own_finding_and_its_twin_has_no_error(name):
    fault = read(f"{name}.json")
    model = loaded(fault["model"], fault.get("loader", "file"))
    faulty, fixed = (rolecall.check(model.replace(**fault[side])) for side in ("faulty", "fixed"))
    assert {(finding.rule, finding.severity) for finding in faulty.against(fixed).new} == {FAULTS[name]}
    assert fixed.errors == []


def test_xgens_stops_and_generation_prompt(gpt2):
    (case,) = read("known-answers.json")["stops"]

    def report(prompt, **stops):
        turns = {
            "user": {"prefix": "### Human: ", "suffix": "\n"},
            "assistant": {"prefix": "### Assistant: ", "suffix": "<|endoftext|>\n"},
        }
        return rolecall.check(gpt2.replace(layout={"turns": turns, "generation_prompt": prompt}, **stops))

    right = report(case["right_generation_prompt"], stop_ids=case["right_stop_ids"])
    wrong = report(
        case["wrong_generation_prompt"], stop_ids=case["stop_ids"], stop_strings=case["stop_strings"]
    )
    new = {finding.key: finding for finding in wrong.against(right).new}
    assert new.keys() == {
        *(("stop-id-is-text", token_id) for token_id in case["ordinary"]),
        ("stop-string-repeats-id", "<|endoftext|>"),
        ("generation-prompt-mismatch", "assistant"),
    }
    assert all(f"`{text}`" in new["stop-id-is-text", n].message for n, text in case["ordinary"].items())
    assert right.errors == []
