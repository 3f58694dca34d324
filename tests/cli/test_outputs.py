"""No command's output replaces one of its inputs, or a file of another kind."""

import json
import shutil
import stat
import subprocess
import sys
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import rolecall
from rolecall.cli import main
from tests.formats.gguf.files import converted, small
from tests.models import write_model

CHAT = {"messages": [{"role": "user", "content": "Hi"}, {"role": "assistant", "content": "Hello"}]}
READS, KIND = "which this command reads", "so it is left alone"


@pytest.fixture
def run(smollm, smollm_files, smollm_bundle, tmp_path, monkeypatch, capsys):
    """Runs a command in this process, among a model `m`, its bundle and a user's other files."""

    def command(words):
        monkeypatch.setattr(sys, "argv", ["rolecall", *words.split()])
        with pytest.raises(SystemExit) as stopped:
            main.run()
        return (stopped.value.code, *capsys.readouterr())

    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path / "hub"))
    write_model(tmp_path / "m", smollm_files.files)
    shutil.copy(smollm_bundle, "b.json")
    write_model(tmp_path, {"rows.jsonl": CHAT, "other.jsonl": CHAT, "notes.json": {}, "t.jinja": "x"})
    pq.write_table(pa.table({"input_ids": [[1]]}), "other.parquet")
    small(tmp_path / "model.gguf")
    small(tmp_path / "other.gguf")
    Path("link.json").symlink_to("b.json")
    Path("hard.json").hardlink_to("b.json")
    Path("hard.jsonl").hardlink_to("rows.jsonl")
    Path("linked").symlink_to("m")
    Path("to-out.jsonl").symlink_to("out.jsonl")
    return command


def held():
    return {path: path.is_file() and path.read_bytes() for path in Path().rglob("*")}


@pytest.mark.parametrize(
    ("words", "reason"),
    [
        ("export model.gguf --out model.gguf", READS),
        ("export b.json --out m/../b.json", READS),
        ("export b.json --out link.json", READS),
        ("export link.json --out hard.json", READS),
        ("export m --out linked/config.json", READS),
        ("export m --out m/chat_template.jinja", READS),
        ("export m --template t.jinja --out t.jinja", READS),
        ("export m --out model.gguf", KIND),
        ("export m --out notes.json", KIND),
        ("export m --out m", "not a file"),
        ("export m --out -", "not a file"),
        ("export m --out notes.json/b.json", "not a folder"),
        ("export m --out hub/models--org--model/b.json", "hub's cache"),
        ("export m --format hf --out hub/models--org--model", "hub's cache"),
        ("export m --format hf --out notes.json", "needs a folder"),
        ("export m --format llama-cpp --gguf model.gguf --out model.gguf", READS),
        ("export model.gguf --format llama-cpp --gguf other.gguf --out model.gguf", READS),
        ("export m --format llama-cpp --gguf model.gguf --out other.gguf", KIND),
        ("vocabulary m --add-control <x> --out m/tokenizer.json", READS),
        ("vocabulary b.json --add-control <x> --out b.json", READS),
        ("vocabulary m --tokenizer b.json --out b.json", READS),
        ("vocabulary b.json --add-control <x> --out m/tokenizer.json", KIND),
        ("dataset m rows.jsonl --out hard.jsonl", READS),
        ("dataset m rows.jsonl --out other.jsonl", KIND),
        ("dataset m rows.jsonl --out other.parquet", KIND),
        ("dataset m rows.jsonl --flagged other.jsonl", KIND),
        ("dataset m rows.jsonl --out out.jsonl --flagged to-out.jsonl", "is the output"),
        ("pull shop --format bundle --out model.gguf", KIND),
        ("pull shop --format bundle --weights model.gguf --out model.gguf", READS),
    ],
)
def test_it_is_refused_before_anything_is_loaded(run, monkeypatch, words, reason):
    monkeypatch.setattr("rolecall.load", pytest.fail)
    before = held()
    status, _, error = run(words)
    assert (status, reason in error, held() == before) == (2, True, True), error


def test_an_export_never_changes_the_folder_that_it_reads(run):
    assert run("export b.json --format hf --out e")[0] == 0
    before = held()
    for words in (
        "vocabulary e --add-control <x> --out e",
        "export b.json --template e/chat_template.jinja --format ollama --lossy --out e",
        "export m --format llama-cpp --out m",
    ):
        status, _, error = run(words)
        assert (status, READS in error, held() == before) == (2, True, True), error


@pytest.mark.parametrize(
    ("words", "written"),
    [
        ("export m --out m/bundle.json", ["m/bundle.json"]),
        ("export b.json --out hub/work/b.json", ["hub/work/b.json"]),
        ("vocabulary b.json --add-control <{}> --out v", ["v/tokenizer.json"]),
        ("dataset b.json rows.jsonl --out o.parquet", ["o.parquet"]),
        (
            "dataset b.json rows.jsonl --limit 2 --out to-out.jsonl --flagged f.jsonl",
            ["out.jsonl", "f.jsonl"],
        ),
    ],
)
def test_a_command_replaces_its_own_output_and_keeps_its_mode(run, words, written):
    assert run(words.format("one"))[0] == 0
    for name in written:
        Path(name).chmod(0o640)
    before = [Path(name).stat() for name in written]
    assert run(words.format("two"))[0] == 0
    for name, old in zip(written, before, strict=True):
        new = Path(name).stat()
        assert (stat.S_IMODE(new.st_mode), new.st_size > 0, new.st_ino != old.st_ino) == (0o640, True, True)
    assert Path("to-out.jsonl").is_symlink()


def test_a_gguf_is_replaced_only_if_it_is_an_earlier_copy(run, tmp_path):
    template = rolecall.load("model.gguf", template="{{ messages[0].content }}")
    data = converted(tmp_path / "weights.gguf", template, "gpt-2").read_bytes()
    write_model(tmp_path, {"same.gguf": data, "tuned.gguf": data[:-1] + bytes([data[-1] ^ 1])})
    words = "export weights.gguf --format llama-cpp --lossy --gguf {} --out {}"
    assert KIND in run(words.format("weights.gguf", "tuned.gguf"))[2]
    assert run(words.format("weights.gguf", "same.gguf"))[0] == 0
    assert run(words.format("tuned.gguf", "same.gguf"))[0] == 0
    write_model(tmp_path, {"out/chat_template.jinja": "mine"})
    assert (run(words.format("weights.gguf", "out"))[0], list(Path("out").glob("*.gguf"))) == (2, [])


def test_a_dataset_with_no_example_left_fails_and_still_reports(run):
    assert run("dataset b.json rows.jsonl --out train.jsonl")[0] == 0
    earlier = Path("train.jsonl").read_bytes()
    write_model(Path(), {"rows.jsonl": {"messages": CHAT["messages"][:1]}})
    status, told, error = run(
        "dataset b.json rows.jsonl --drop untrained --out train.jsonl --flagged f.jsonl --json"
    )
    assert (status, json.loads(told)["out"], "no examples" in error) == (2, None, True)
    assert (Path("train.jsonl").read_bytes(), "untrained" in Path("f.jsonl").read_text()) == (earlier, True)


def test_standard_output_gets_the_bundle_alone_even_if_it_is_a_file(smollm, smollm_bundle, tmp_path):
    (link := tmp_path / "stdout").symlink_to("/dev/fd/1")
    (log := tmp_path / "log").write_text("first\n")
    command = [sys.executable, "-m", "rolecall", "export", smollm_bundle, "--out", link]
    with log.open("ab") as file:
        told = subprocess.run(command, stdout=file, stderr=subprocess.PIPE, check=True).stderr
    first, rest = log.read_text().split("\n", 1)
    assert (first, json.loads(rest)["digest"], b"Wrote" in told) == ("first", smollm.digest, True)
    assert link.is_symlink()
