import json
import shutil

import pytest
from typer.testing import CliRunner

from rolecall import RolecallError, bundle
from rolecall.cli.main import app
from rolecall.runs.models import Evaluation
from tests.models import write_model
from tests.runs.models.conftest import conversation
from tests.runs.models.test_served import Writes
from tests.servers import mocks


@pytest.fixture(scope="module")
def model(tiny_folder, smollm_files, tmp_path_factory):
    folder = write_model(tmp_path_factory.mktemp("model"), smollm_files.files)
    return shutil.copytree(tiny_folder, folder, dirs_exist_ok=True)


def run(*words):
    return CliRunner().invoke(app, ["evaluate", *map(str, words)], catch_exceptions=False)


def test_a_folders_own_weights_answer_a_sample_of_a_dataset(model, tmp_path):
    rows = [json.dumps({"prompt": f"Question {number}", "completion": "Yes."}) for number in range(20)]
    (tmp_path / "rows.jsonl").write_text("\n".join(rows))

    done = run(model, "--dataset", tmp_path / "rows.jsonl", "--sample", 3, "--max-tokens", 2, "--json")

    found = Evaluation.model_validate_json(done.stdout)
    assert (done.exit_code, found.tally.at_limit) == (0, 3)
    assert [(each.reference, each.outcome.likelihood.tokens) for each in found.results] == [("Yes.", 3)] * 3


def test_a_comparison_shows_replies_side_by_side_and_does_not_fail(model, smollm, tmp_path):
    case = conversation("Hi \x1b[2J [red]").to_json()
    write_model(tmp_path, {"case.json": case, "old.jinja": smollm.source.replace("assistant", "bot")})

    done = run(
        model, "--case", tmp_path / "case.json", "--against", tmp_path / "old.jinja", "--max-tokens", 2
    )

    assert done.exit_code == 0
    assert any("This template" in line and "The other template" in line for line in done.stdout.splitlines())
    assert "Hi \\x1b[2J [red]" in done.stdout
    assert "evidence, not a verdict" in done.stdout


def test_a_reply_that_runs_on_gives_status_1_and_the_suggestion(smollm, tmp_path):
    document = bundle.build(smollm.replace(stop_ids=[0])).to_json()
    write_model(tmp_path, {"deaf.json": document, "case.json": conversation("Hi <|im_end|>").to_json()})
    with mocks.serving(Writes("vllm", smollm)) as url:
        options = ["--server", url, "--api-key", "secret", "--max-tokens", 6]
        done = run(tmp_path / "deaf.json", "--case", tmp_path / "case.json", *options)
    assert (done.exit_code, done.stdout.endswith("Add stop ID 2.\n")) == (1, True)
    with pytest.raises(RolecallError, match="Give --weights, or --server"):
        run(tmp_path / "deaf.json")


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["--server", "127.0.0.1:1", "--weights", "a/b"], "either --server or"),
        (["--model", "a/b"], "--model needs --server"),
        (["--sample", 3], "--sample needs --dataset"),
        (["--dataset", "absent.jsonl"], "cannot be read"),
        (["--dataset", "~no-such-user/rows.jsonl"], "cannot be read"),
    ],
)
def test_options_that_make_no_run_are_explained(model, words, message):
    with pytest.raises(RolecallError, match=message):
        run(model, *words)
