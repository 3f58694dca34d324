"""The flags that apply findings' fixes."""

import json
import shlex

import pytest
import typer

import rolecall as library
from rolecall import bundle
from rolecall.cli.main import app
from rolecall.cli.remedies import Remedies, flags_of
from rolecall.errors import FieldError


def remedies_of(words):
    given = {}
    for flag, value in zip(words[::2], words[1::2], strict=True):
        given.setdefault(flag[2:].replace("-", "_"), []).append(value)
    return Remedies(**given)


def test_each_fixs_flags_give_what_the_fix_gives(smollm):
    strings = ["a\\n\n\x1b'", "<|im_end|>", "x", "x"]
    faulty = smollm.replace(stop_ids=[500, 500, 10**6], stop_strings=strings)
    tagged = smollm.replace(allow={"assistant": ["<|im_start|>"]})
    fixes = [finding.fix.changes for finding in library.check(faulty).findings if finding.fix]
    assert len(fixes) > 4
    for changes in [*fixes, {"allow": tagged.allow}]:
        assert remedies_of(flags_of(changes, faulty)).on(faulty) == faulty.replace(**changes)


def test_the_printed_flag_mends_the_error_and_an_export_keeps_it(rolecall, smollm, tmp_path):
    (tmp_path / "bad.json").write_text(bundle.build(smollm.replace(stop_ids=[0])).to_json())
    found = rolecall("check", "bad.json")
    flags = shlex.split(found.stdout.split("Fix: ")[1].split("\n")[0])
    assert (found.returncode, flags) == (1, ["--add-stop", "2"])
    assert rolecall("export", "bad.json", *flags, "--out", "good.json").returncode == 0
    assert library.load(tmp_path / "good.json").stop_ids == (0, 2)
    compared = json.loads(rolecall("diff", "bad.json", "--add-stop", "<|im_end|>", "--json").stdout)
    assert "reply-end-not-a-stop" in [each["rule"] for each in compared["findings"]["fixed"]]


def test_a_variable_is_json_or_else_text(smollm):
    edited = Remedies(default=["a=False", "b=26 Jul 2024", "c=[1]"]).on(smollm)
    assert dict(edited.variables) == {"a": False, "b": "26 Jul 2024", "c": [1]}


@pytest.mark.parametrize(
    ("words", "reason"),
    [
        ("--add-stop <|im_ned|>", "no token"),
        ("--add-stop 9999999", "no token"),
        ("--remove-stop 7", "no stop 7"),
        ("--add-stop 2 --remove-stop 2", "both added and removed"),
        ("--allow assistant", "takes ROLE=TOKEN"),
        ("--allow nobody=<|im_end|>", "not one of the roles"),
        ("--default messages=1", "cannot be a default"),
    ],
)
def test_a_flag_that_cannot_be_applied_says_why(smollm, words, reason):
    with pytest.raises(FieldError, match=reason):
        remedies_of(words.split()).on(smollm)


@pytest.mark.parametrize(
    "name", ["check", "diff", "export", "verify", "dataset", "evaluate", "parse", "decode"]
)
def test_a_command_that_opens_a_template_takes_them_all(name):
    command = typer.main.get_group(app).commands[name]
    assert set(Remedies._fields) <= {parameter.name for parameter in command.params}
