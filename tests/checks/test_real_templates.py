"""Few false alarms, on the 118 templates that trl ships as their makers wrote them.

`counts.json` holds each one's errors and warnings by rule. After a change to a rule, read every
new error, and write the file again with `python -m tests.checks.test_real_templates`.
"""

import json
from collections import Counter
from pathlib import Path
from statistics import median

import pytest

import rolecall
from tests.checks.equipped import equipped, originals
from tests.sampling import sampled

COUNTS = Path(__file__).with_name("counts.json")

# Why each error is a real fault. These readings are model-labelled.
REAL_FAULTS = {
    "deepseekv3": "Fails on arguments as an object, and on null content, which transformers drops.",
    "diffusion_gemma": "A reply after a tool result has a header, and the prompt that asks for it has none.",
    "qwen3_v2": "Calls a method of content, so a tool call whose content is null fails.",
    "lfm2_v2": "Drops a reply whose text is the word null.",
    "llama3_1_v2": "Opens a reply whatever add_generation_prompt says.",
    "mistral_7b_v0_3": "Writes the system prompt only where the last message is the user's.",
    "mistral_nemo": "Writes the system prompt only where the last message is the user's.",
    "smollm3": "Writes tools as Python, drops them for a keyword, and ends the system turn only after tools.",
}


def counts_of(name):
    findings = rolecall.check(equipped(name)).findings
    return dict(sorted(Counter(f"{f.severity} {f.rule}" for f in findings if f.severity != "info").items()))


@pytest.mark.usefixtures("unhurried")
@pytest.mark.parametrize("name", sampled(originals(), 20))
def test_a_real_template_has_the_findings_that_were_read(name):
    assert counts_of(name) == json.loads(COUNTS.read_text())[name]


def test_every_error_has_been_explained():
    counts = json.loads(COUNTS.read_text())
    assert len(counts) == 118
    faulty = [name for name, found in counts.items() if any(key.startswith("error") for key in found)]
    assert [name for name in faulty if not name.startswith(tuple(REAL_FAULTS))] == []


def test_the_median_template_has_at_most_one_warning():
    counts = json.loads(COUNTS.read_text()).values()
    assert median(sum(n for key, n in found.items() if key.startswith("warning")) for found in counts) <= 1


if __name__ == "__main__":
    rows = (f" {json.dumps(name)}: {json.dumps(counts_of(name))}" for name in originals())
    COUNTS.write_text("{\n" + ",\n".join(rows) + "\n}\n")
