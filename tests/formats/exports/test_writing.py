import json
import sys

import pytest

import rolecall
from rolecall import exporting
from rolecall.cli import main
from rolecall.errors import ExportError, LossyExportError, RolecallError
from rolecall.formats import export_folder
from rolecall.formats.export import Export, Target
from tests.formats.gguf.files import small
from tests.models import write_model

OLD = Export(files={"a": b"1", "more/b": b"2"})
NEW = Export(files={"a": b"3", "c": b"4"})


def held(folder):
    files = (path for path in folder.rglob("*") if path.is_file() and path.name != exporting.RECORD)
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in files}


def test_an_export_replaces_its_own_files_and_no_others(tmp_path):
    exporting.write(OLD, write_model(tmp_path, {"mine": "x"}))
    exporting.write(NEW, tmp_path)
    assert (held(tmp_path), (tmp_path / "more").exists()) == ({"mine": b"x", **NEW.files}, False)


@pytest.mark.parametrize(("name", "why"), [("a", "was edited"), ("more/b", "was edited"), ("c", "not from")])
def test_a_file_of_the_users_is_never_lost(name, why, tmp_path):
    exporting.write(OLD, tmp_path)
    before = held(write_model(tmp_path, {name: "mine"}))
    with pytest.raises(ExportError, match=why):
        exporting.write(NEW, tmp_path)
    assert held(tmp_path) == before


@pytest.mark.parametrize("record", ["[]", "{", {"files": {"../x": "h"}}, {"files": {"": "h"}}])
def test_a_damaged_record_is_refused(record, tmp_path):
    with pytest.raises(RolecallError, match=r"rolecall-export\.json|inside"):
        exporting.write(NEW, write_model(tmp_path / "out", {exporting.RECORD: record}))


def test_a_write_that_stops_halfway_claims_no_digest_and_can_be_done_again(smollm, tmp_path, monkeypatch):
    exporting.write(exporting.build(smollm, "hf"), tmp_path)
    assert json.loads((tmp_path / exporting.RECORD).read_bytes())["digest"] == smollm.digest
    write_file = export_folder.write_file
    monkeypatch.setattr(
        export_folder, "write_file", lambda to, *more: 1 / (to.name != "c") and write_file(to, *more)
    )
    with pytest.raises(ZeroDivisionError):
        exporting.write(NEW, tmp_path)
    assert json.loads((tmp_path / exporting.RECORD).read_bytes())["digest"] is None
    exporting.write(OLD, tmp_path)
    assert held(tmp_path) == OLD.files


def test_a_lossy_export_is_written_only_when_asked_for(tmp_path):
    export = Export(files={"a": b"1"}, losses=("It drops tools.",))
    with pytest.raises(LossyExportError, match="It drops tools"):
        exporting.write(export, tmp_path / "out")
    assert not (tmp_path / "out").exists()
    exporting.write(export, tmp_path / "out", lossy=True)
    assert held(tmp_path / "out") == export.files


@pytest.mark.parametrize("target", [Target(""), Target("a\nb"), Target(weights="--flag")])
def test_a_name_that_would_change_the_command_is_refused(smollm, target):
    with pytest.raises(ExportError, match="name"):
        exporting.build(smollm, "vllm", target)


@pytest.fixture
def export(smollm, tmp_path, monkeypatch, capsys):
    def run(words, source="smollm"):
        monkeypatch.setattr(sys, "argv", ["rolecall", "export", source, *words.split()])
        with pytest.raises(SystemExit) as stopped:
            main.run()
        return (stopped.value.code, *capsys.readouterr())

    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("rolecall.cli.export.open_template", lambda *given: given[-1].on(smollm))
    return run


def test_the_command_tells_what_it_wrote_and_how_to_start(export, smollm, tmp_path):
    write_model(tmp_path / "w", {"generation_config.json": {"top_k": 20}})
    words = "--format vllm --out o --weights w --name shop --tool-parser hermes"
    told, text = json.loads(export(f"{words} --json")[1]), export(f"{words} --verbose")[1]
    assert (told["digest"], set(told["files"])) == (smollm.digest, {*held(tmp_path / "o"), exporting.RECORD})
    assert told["command"].startswith(f"vllm serve {tmp_path / 'w'} ")
    assert "--tool-call-parser hermes" in told["command"]
    assert all(line in text for line in (told["command"], *told["files"], *told["notes"]))
    assert b'"top_k": 20' in held(tmp_path / "o")["tokenizer/generation_config.json"]


def test_the_command_says_what_to_do_first_and_leaves_the_other_notes_in_the_record(export, tmp_path):
    words = "--format vllm --out o --add-stop-string END"
    told, text = json.loads(export(f"{words} --json")[1]), export(words)[1]
    assert (
        text.index("in place of `MODEL`")
        < text.index('must carry `"stop": ["END"]`')
        < text.index("vllm serve")
    )
    assert [note for note in told["notes"] if note in text] == told["steps"] != told["notes"]
    assert exporting.RECORD in text.splitlines()[-1]
    assert json.loads((tmp_path / "o" / exporting.RECORD).read_text())["notes"] == told["notes"]


def test_the_command_refuses_a_loss_and_offers_the_flag(export, tmp_path):
    write_model(tmp_path, {"g.json": {"eos_token_id": 0}})
    words = "--format sglang --out o --generation-config g.json"
    status, _, error = export(words)
    assert (status, "also stops at" in error, "--lossy" in error) == (2, True, True)
    assert "Losses:\n- SGLang also stops at" in export(f"{words} --lossy")[1]


@pytest.mark.parametrize(
    ("words", "reason"),
    [("--format tgi", "vllm"), ("--gguf a.gguf", "llama-cpp"), ("--format hf --tool-parser x", "sglang")],
)
def test_options_that_do_not_fit_are_refused(export, words, reason):
    status, _, error = export(f"--out o {words}")
    assert (status, reason in error) == (2, True)


@pytest.mark.parametrize(("out", "copy"), [("o", "o/tiny.mended.gguf"), ("new.gguf", "new.gguf")])
def test_a_gguf_gets_a_mended_copy_that_the_command_starts(export, tiny_gguf, tmp_path, out, copy):
    told = json.loads(export(f"--format llama-cpp --gguf {tiny_gguf} --out {out} --json")[1])
    assert (tmp_path / copy).read_bytes().startswith(b"GGUF")
    assert (tmp_path / copy).name in told["command"]


def test_weights_are_found_from_the_exports_folder_or_said_to_be_absent(export, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(write_model(tmp_path / "home", {"m.gguf": "x"})))
    found = json.loads(export("--format llama-cpp --out o --weights=~/m.gguf --json")[1])
    assert f"-m {tmp_path / 'home/m.gguf'} " in found["command"]
    absent = json.loads(export("--format llama-cpp --out o --weights typo.gguf --json")[1])
    assert absent["notes"][0].startswith("There is no `typo.gguf` here.")
    assert found["notes"][0].startswith("The weights were not checked. m.gguf")
    assert absent["notes"][1:] == found["notes"][1:]


def test_a_gguf_source_is_its_own_weights(export, tmp_path):
    write_model(tmp_path, {"m.gguf": "x"})
    told = json.loads(export("--format llama-cpp --out o --json", source="m.gguf")[1])
    assert f"-m {tmp_path / 'm.gguf'} " in told["command"]


def test_the_weights_of_another_model_are_refused(export, tmp_path):
    small(tmp_path / "other.gguf")
    status, _, error = export("--format llama-cpp --out o --weights other.gguf")
    assert (status, "another vocabulary: token 0" in error, (tmp_path / "o").exists()) == (2, True, False)


def test_a_token_type_that_no_flag_mends_is_a_loss(tmp_path):
    added = ("<s>", "<end>", "<turn>")
    sound = small(tmp_path / "sound.gguf", added)
    faulty = small(tmp_path / "faulty.gguf", added, types=[1] * 257 + [3, 3, 1])
    template = rolecall.load(sound, template="{% for m in messages %}<turn>{{ m.content }}<end>{% endfor %}")
    assert exporting.build(template, "llama-cpp", gguf=sound).losses == ()
    [loss] = exporting.build(template, "llama-cpp", gguf=faulty).losses
    assert ("`<turn>` (259) became ordinary text" in loss, "--gguf" in loss) == (True, True)


def test_the_command_says_where_to_start_the_server(export):
    assert "Run this here:" in export("--format llama-cpp --out .")[1]
