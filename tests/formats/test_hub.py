"""The hub's client reads its settings on import, so these run the command against a hub on loopback."""

import json
import os
import re
import subprocess
import sys

import pytest

from rolecall import LoadError
from rolecall.formats.hub import parse_name
from tests.models import SMOLLM
from tests.site import mock_hub

DOWNLOAD = """
import json, sys
from rolecall import RolecallError
from rolecall.formats import hub
try:
    found = hub.download(sys.argv[1])
    print(json.dumps([sorted(found.files), found.provenance.revision]))
except RolecallError as error:
    print(json.dumps(str(error)))
"""


@pytest.fixture
def hub(smollm_files):
    with mock_hub.MockHub(smollm_files.files) as server:
        yield server
        server.shutdown()


@pytest.fixture
def download(hub, tmp_path):
    def run(name, **more):
        inherited = {key: value for key, value in os.environ.items() if not key.startswith("HF_")}
        env = inherited | {"HF_ENDPOINT": hub.url, "HF_HOME": str(tmp_path), "NO_PROXY": "127.0.0.1"} | more
        return json.loads(subprocess.check_output([sys.executable, "-c", DOWNLOAD, name], env=env))

    return run


def test_a_real_import_records_its_revision(smollm):
    assert smollm.provenance.source == SMOLLM
    assert re.fullmatch("[0-9a-f]{40}", smollm.provenance.revision)


def test_weights_are_never_asked_for_and_the_cache_serves_offline(download, hub, smollm_files):
    expected = [sorted(smollm_files.files), mock_hub.COMMIT]
    assert download("org/model") == expected
    assert not any("safetensors" in path for path in hub.asked)
    assert download("org/model", HF_HUB_OFFLINE="1") == expected


def test_the_token_is_sent_with_every_request(download, hub, monkeypatch):
    sent, answer = set(), hub.RequestHandlerClass.do_HEAD

    def record(request):
        if "/org/model" in request.path:
            sent.add(request.headers["Authorization"])
        return answer(request)

    monkeypatch.setattr(hub.RequestHandlerClass, "do_HEAD", record)
    download("org/model", HF_TOKEN="hf_example")
    assert sent == {"Bearer hf_example"}


@pytest.mark.parametrize(
    ("name", "more", "words"),
    [
        ("org/gated", {}, "is gated.*HF_TOKEN"),
        ("org/typo", {}, "no model named org/typo"),
        (
            "org/model",
            {"HF_HUB_OFFLINE": "1"},
            r"could not be reached for org/model \(HF_HUB_OFFLINE is set\)",
        ),
    ],
)
def test_a_failure_names_its_cause(download, name, more, words):
    assert re.search(words, download(name, **more))


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        (" org/model ", ("org/model", None)),
        ("gpt2@refs/pr/3", ("gpt2", "refs/pr/3")),
        ("https://huggingface.co/org/model/blob/v1/config.json?x=1", ("org/model", "v1")),
    ],
)
def test_a_name_or_a_link_is_understood(name, expected):
    assert parse_name(name) == expected


@pytest.mark.parametrize("name", ["", "a/b/c", "org/../secret", "org/a b", "org/model@../x"])
def test_anything_else_is_not_a_hub_name(name):
    with pytest.raises(LoadError, match="not a hub name"):
        parse_name(name)
