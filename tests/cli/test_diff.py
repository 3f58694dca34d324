import json

import pytest
from markdown_it import MarkdownIt

from rolecall import bundle

pytestmark = pytest.mark.usefixtures("unhurried")


@pytest.fixture
def edit(smollm, tmp_path):
    def write(old, new):
        assert old in smollm.source
        (tmp_path / "new.jinja").write_text(smollm.source.replace(old, new), encoding="utf-8")
        return "--template", "new.jinja"

    return write


SPACE_IN_PROMPT = ("assistant\n' }}", "assistant ' }}")


def test_a_pipe_gets_the_differences_and_the_new_findings(rolecall, smollm_bundle, edit):
    done = rolecall("diff", smollm_bundle, *edit(*SPACE_IN_PROMPT))
    assert done.returncode == 1
    assert "in the generation prompt · template line 5 · e.g. “single turn”" in done.stdout
    assert "assistant⟦↵⟧  198\n" in done.stdout
    assert "assistant⟦·⟧  216\n" in done.stdout
    assert "error generation-prompt-mismatch" in done.stdout
    assert "\x1b" not in done.stdout


def test_a_terminal_gets_colour_and_a_baseline_passes_what_is_no_error(rolecall, smollm_bundle, edit):
    given = (smollm_bundle, *edit("helpful", "useful"), "--baseline", smollm_bundle)
    done = rolecall("diff", *given, FORCE_COLOR="1", TERM="xterm-256color", NO_COLOR="")
    assert (done.returncode, "\x1b[" in done.stdout, "useful" in done.stdout) == (0, True, True)


@pytest.mark.parametrize(
    ("new", "status", "verdict", "evidence"),
    [
        ("message.content", 0, "Same: ", "no field differs"),
        ("[message.content][0]", 0, "No difference found in ", "10 agent-sized probes"),
        (
            "(message.content if message.content | upper != 'a' else '')",
            1,
            "No difference",
            "+ line 4: whether text is `a`",
        ),
        ("message.content[:20000]", 1, "Differs: ", "20,001 characters in all"),
    ],
)
def test_each_verdict_has_its_exit_status(rolecall, smollm_bundle, edit, new, status, verdict, evidence):
    done = rolecall("diff", smollm_bundle, *edit("message['content']", new))
    assert (done.returncode, done.stdout[: len(verdict)]) == (status, verdict)
    assert evidence in done.stdout


def test_a_baseline_fails_only_on_errors_that_it_lacks(rolecall, smollm, smollm_bundle, edit, tmp_path):
    faulty = smollm.replace(template=smollm.source.replace(*SPACE_IN_PROMPT))
    (tmp_path / "faulty.json").write_text(bundle.build(faulty).to_json(), encoding="utf-8")
    given = ("diff", smollm_bundle, "faulty.json", "--json", "--baseline")
    done = rolecall(*given, smollm_bundle)
    rules = {rule for rule, _ in json.loads(done.stdout)["new_errors"]}
    assert (done.returncode, "generation-prompt-mismatch" in rules) == (1, True)
    assert rolecall(*given, "faulty.json").returncode == 0
    assert rolecall(*given, smollm_bundle, *(f"--ignore={rule}" for rule in rules)).returncode == 0


def test_markdown_keeps_a_templates_and_a_cases_text_as_text(rolecall, smollm_bundle, edit, tmp_path):
    markup = "```\\n# Title <img src=x> [link](x) @team `"
    (tmp_path / "<b>*@team*.json").write_text(json.dumps([{"role": "critic", "content": "Dull."}]))
    refusal = f"{{% if message.role == 'critic' %}}{{{{ raise_exception('{markup}') }}}}{{% endif %}}"
    file = edit("{% endfor %}", f"{refusal}{{{{ '{markup}' }}}}{{% endfor %}}")
    done = rolecall("diff", smollm_bundle, *file, "--case", "<b>*@team*.json", "--markdown")
    blocks = MarkdownIt().parse(done.stdout)
    inline = [child for block in blocks for child in block.children or ()]
    assert {each.type for each in inline} <= {
        "text",
        "code_inline",
        "strong_open",
        "strong_close",
        "softbreak",
    }
    assert not any("@team" in each.content for each in inline if each.type == "text")
    assert [block.tag for block in blocks if block.type == "heading_open"] == ["h3", "h3"]
    assert sum("<img" in block.content for block in blocks if block.type == "fence") == 2


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ([], "Nothing to compare"),
        (["--template", "missing.jinja"], "missing.jinja cannot be read"),
        (["other", "--json", "--markdown"], "either --json or --markdown"),
        (["other", "--ignore", "no-such-rule"], "no-such-rule"),
    ],
)
def test_bad_input_exits_with_2(rolecall, smollm_bundle, arguments, cause):
    done = rolecall("diff", smollm_bundle, *arguments)
    assert (done.returncode, cause in done.stderr) == (2, True)
