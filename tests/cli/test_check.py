import json

import pytest

from tests.conformance.conversations import ASK


@pytest.fixture
def faulty(smollm, tmp_path):
    (tmp_path / "t.jinja").write_text(smollm.source.replace("assistant\n' }}", "assistant ' }}"))
    return "--template", "t.jinja"


def test_warnings_alone_exit_with_0(rolecall, smollm_bundle):
    result = rolecall("check", smollm_bundle)
    assert result.returncode == 0
    assert "0 errors" in result.stdout
    assert "tools                 no: dropped" in result.stdout


def test_an_error_exits_with_1_and_shows_its_tokens(rolecall, smollm_bundle, faulty):
    result = rolecall("check", smollm_bundle, *faulty)
    assert result.returncode == 1
    assert "error generation-prompt-mismatch line" in result.stdout
    assert "assistant⟦·⟧  216" in result.stdout
    assert rolecall("check", smollm_bundle, *faulty, "--ignore", "generation-prompt-mismatch").returncode == 0


def test_tokens_are_printed_whatever_the_locale(rolecall, smollm_bundle, faulty):
    assert "⟦·⟧" in rolecall("check", smollm_bundle, *faulty, PYTHONIOENCODING="ascii").stdout


def test_a_baseline_fails_only_new_errors(rolecall, smollm_bundle, faulty):
    result = rolecall("check", smollm_bundle, *faulty, "--baseline", smollm_bundle, "--json")
    assert (result.returncode, json.loads(result.stdout)["new"]) == (
        1,
        [["generation-prompt-mismatch", "assistant"]],
    )
    rolecall("export", smollm_bundle, *faulty, "--out", "faulty.json")
    assert rolecall("check", smollm_bundle, *faulty, "--baseline", "faulty.json").returncode == 0


def test_a_case_with_ids_is_pinned(rolecall, smollm_bundle, smollm, faulty, tmp_path):
    pinned = {"messages": [ASK], "ids": smollm.encode([ASK], add_generation_prompt=True).ids}
    (tmp_path / "cold.json").write_text(json.dumps(pinned))
    assert rolecall("check", smollm_bundle, "--case", "cold.json").returncode == 0
    assert "“cold.json” differs" in rolecall("check", smollm_bundle, *faulty, "--case", "cold.json").stdout


def test_a_bad_case_or_rule_is_named(rolecall, smollm_bundle, tmp_path):
    (tmp_path / "bad.json").write_text('{"messages": [], "ids": "1 2"}')
    for option, words in (
        (("--case", "bad.json"), "bad.json: ids must be a list"),
        (("--ignore", "x"), "no rule"),
    ):
        result = rolecall("check", smollm_bundle, *option)
        assert (result.returncode, words in result.stderr) == (2, True)


def test_rules_are_listed_and_explained(rolecall):
    assert "stop-id-is-text" in rolecall("rules").stdout
    assert "stop_ids = [2, 19]" in rolecall("rules", "stop-id-is-text").stdout
    assert json.loads(rolecall("rules", "hang", "--json").stdout)[0]["group"] == "Data"
