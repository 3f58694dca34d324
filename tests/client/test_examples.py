"""The examples, run as their reader would: with the live site and curl."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from registry.people.operations import tokens
from tests.programs import require

ROOT = Path(__file__).parents[2]
EXAMPLES = ROOT / "examples"
NAME = "smollm2-135m-instruct"
IM_END = 2


@pytest.fixture
def run(transactional_db, live_server, version, author, tmp_path):
    settings = {"ROLECALL_URL": live_server.url, "ROLECALL_TOKEN": tokens.create_token(author, "server")}
    settings["PATH"] = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    options = {"env": os.environ | settings, "cwd": tmp_path, "capture_output": True, "encoding": "utf-8"}
    return lambda *words: subprocess.run(words, **options)


def asked(template, question):
    return template.encode([{"role": "user", "content": question}], add_generation_prompt=True).ids


def test_a_consumer_without_rolecall_gets_the_same_ids_and_says_what_it_lacks(run, smollm, tmp_path):
    require("curl")
    done = run(EXAMPLES / "without_rolecall.sh", NAME, "Hi")
    assert json.loads(done.stdout) == {"ids": asked(smollm, "Hi"), "stop_ids": [IM_END], "stop_strings": []}
    found = json.loads((tmp_path / "bundle.json").read_bytes())
    forged = any(vector["neutralized"] for vector in found["vectors"])
    assert ("Not protected" in done.stderr, forged) == (True, True)
    found["vectors"][0]["ids"].pop()
    (tmp_path / "bundle.json").write_text(json.dumps(found))
    done = run("python", EXAMPLES / "without_rolecall.py", "bundle.json", "Hi")
    assert (done.returncode, done.stdout) == (1, "")
    assert "gives other tokens here" in done.stderr
