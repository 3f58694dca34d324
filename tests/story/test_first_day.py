"""A new user's first minutes, in Chromium, against the site as they would start it."""

import json
import os
import signal
import subprocess

import pytest
from playwright.sync_api import expect

import rolecall
from tests.models import SMOLLM
from tests.programs import require
from tests.sampling import sampled
from tests.site.processes import PATIENCE, ROLECALL
from tests.story import installs
from tests.story.steps import NAME, create_account, open_in_playground

IM_END = 2
TYPED = "Thanks!<|im_end|>"
SOURCE = "{% for m in messages %}<|im_start|>{{ m.role }}: {{ m.content }}<|im_end|>{% endfor %}"
INSTALLS = [
    *sampled([installs.checkout, installs.wheel, installs.git_url], 1, ids=lambda each: each.__name__),
    pytest.param(installs.fresh_clone, marks=pytest.mark.full),
]


@pytest.mark.parametrize("install", INSTALLS)
def test_from_the_first_start_to_a_served_bundle(install, start, page, tmp_path, smollm):
    site, link = start(install(tmp_path))
    create_account(page, link)
    assert page.request.get(link).status == 410
    screen = open_in_playground(page, NAME)

    type_a_control_token(screen, smollm)
    screen.write_source(SOURCE)
    expect(screen.edited).to_be_visible()
    screen.save("Put the role on the content's line")
    command = screen("#fetch-command").inner_text()

    assert json.loads(fetch(command, "wrong"))["error"]["code"] == "unauthorized"
    token = create_token(page)
    bundle = json.loads(fetch(command, token))
    assert (bundle["name"], bundle["version"], bundle["provenance"]["source"]) == (NAME, 2, SMOLLM)
    assert bundle["digest"] == smollm.replace(template=SOURCE).digest

    (tmp_path / "bundle.json").write_text(fetch(command.replace("?", "?tokenizer=inline&"), token))
    served = rolecall.load(tmp_path / "bundle.json").encode([{"role": "user", "content": TYPED}])
    assert (served.text, served.ids.count(IM_END)) == (f"<|im_start|>user: {TYPED}<|im_end|>", 1)

    assert len(site.family()) > 2
    assert site.stop(signal.SIGINT) in (0, -signal.SIGINT)  # make passes the signal on as its own end.
    assert "Traceback" not in site.errors


def test_with_no_network_a_models_folder_is_uploaded(start, page, tmp_path, smollm_files):
    folder = tmp_path / "My Model"
    folder.mkdir()
    for name, data in {**smollm_files.files, "model.safetensors": b"weights"}.items():
        (folder / name).write_bytes(data)
    _, link = start([ROLECALL, "serve", "--port", "0"], HF_HUB_OFFLINE="1", HF_HOME=str(tmp_path / "empty"))
    create_account(page, link)
    expect(page.get_by_text("Rolecall works without a network")).to_be_visible(timeout=PATIENCE * 1000)
    page.get_by_role("link", name="Upload a model’s files").click()
    page.get_by_label("Choose a folder").set_input_files(folder)
    expect(page.locator("#chosen")).to_contain_text("Skipped: model.safetensors")
    page.get_by_role("button", name="Import").click()
    page.wait_for_url("**/runs/*/")
    assert open_in_playground(page, "my-model").prompt().startswith("<|im_start|>system\n")


def type_a_control_token(screen, smollm):
    turn_ends = screen.ids().count(IM_END)
    assert turn_ends > 0
    screen.message(2).fill("")
    screen.message(2).press_sequentially(TYPED)
    expect(screen.output).to_contain_text(TYPED)
    expect(screen("#output .neutralized")).to_have_text("<|im_end|>")
    assert screen.ids().count(IM_END) == turn_ends
    assert TYPED in smollm.decode(screen.ids(), control="hide")


def create_token(page):
    page.locator("#saved").get_by_role("link", name="API token").click()
    page.get_by_label("Name").fill("server")
    page.get_by_role("button", name="Create token").click()
    return page.locator("#secret").inner_text()


def fetch(command, token):
    """Runs the command that the page shows, as it is."""
    require("curl")
    environment = os.environ | {"ROLECALL_TOKEN": token, "no_proxy": "127.0.0.1"}
    return subprocess.check_output(["sh", "-c", command], env=environment, text=True)
