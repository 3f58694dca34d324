"""What loading imports, each time in a new process with an empty cache."""

import os
import subprocess
import sys

import pytest

from tests.models import SMOLLM


@pytest.fixture
def run(tmp_path, smollm_files):
    folder = tmp_path / "model"
    folder.mkdir()
    for name, data in smollm_files.files.items():
        (folder / name).write_bytes(data)

    def run(program):
        # A script without a main guard, which a child of multiprocessing would run again.
        script = tmp_path / "script.py"
        script.write_text(f"import sys, rolecall\nFOLDER = {str(folder)!r}\n{program}")
        environment = os.environ | {"ROLECALL_CACHE": str(tmp_path / "cache")}
        done = subprocess.run([sys.executable, script], env=environment, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stdout.split()

    return run


def test_a_tokenizer_json_needs_no_transformers(run, smollm):
    printed = run(f"""
for source in (FOLDER, {SMOLLM!r}):
    template = rolecall.load(source)
    template.encode([{{"role": "user", "content": "Hi"}}])
    print(template.digest)
print(*{{"transformers", "torch"}} & sys.modules.keys())
""")
    assert printed == [smollm.digest] * 2


def test_torch_is_left_alone_and_transformers_can_use_it_afterwards(run, smollm):
    printed = run('''
def tool(city: str):
    """Weather.

    Args:
        city: Where.
    """
template = rolecall.load(FOLDER)
print(template.snapshots["transformers"].hash)
rolecall.check(template)
template.encode([{"role": "user", "content": "Hi"}], tools=[tool])
print("torch" in sys.modules)
import transformers
config = transformers.GPT2Config(n_layer=1, n_head=1, n_embd=4, vocab_size=4)
print(type(transformers.GPT2Model(config).wte.weight).__module__)
''')
    assert printed == [smollm.snapshots["transformers"].hash, "False", "torch.nn.parameter"]


def test_a_program_that_imported_torch_keeps_it(run, smollm):
    printed = run("""
import torch, transformers
print(rolecall.load(FOLDER, loader="transformers").snapshots["transformers"].hash)
print(sys.modules["torch"] is torch, transformers.is_torch_available())
""")
    assert printed == [smollm.snapshots["transformers"].hash, "True", "True"]


def test_the_other_loader_is_built_once_on_the_plain_install(run):
    program = """
sys.modules["torch"] = None
print(rolecall.load(FOLDER, loader="transformers").digest, "transformers" in sys.modules)
"""
    digest, is_imported = run(program)
    assert is_imported == "True"
    assert run(program) == [digest, "False"]


def test_an_error_comes_back_from_the_child(run):
    printed = run("""
open(FOLDER + "/tokenizer.json", "w").write("{}")
try:
    rolecall.load(FOLDER)
except rolecall.LoadError as error:
    print("torch" in sys.modules, error)
""")
    assert " ".join(printed).startswith("False tokenizer.json is not a tokenizer")
