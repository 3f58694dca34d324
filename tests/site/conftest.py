import os
import subprocess

import pytest

from tests.programs import require
from tests.site.mock_hub import MockHub
from tests.site.processes import ROLECALL, Command, free_port


@pytest.fixture
def hub(smollm_files):
    with MockHub(smollm_files.files) as server:
        yield server
        server.open.set()
        server.shutdown()


@pytest.fixture
def rolecall(tmp_path, hub):
    """Starts a command on a scratch data folder, with the mock as its only hub. Keywords are settings."""
    environment = {
        name: value for name, value in os.environ.items() if not name.startswith(("HF_", "ROLECALL_"))
    }
    environment |= {
        "ROLECALL_HOME": str(tmp_path / "data"),
        "ROLECALL_FIRST_MODEL": "org/model",
        "ROLECALL_SWEEP_SECONDS": "1",
        "HF_HOME": str(tmp_path / "hub-cache"),
        "HF_ENDPOINT": hub.url,
        "NO_PROXY": "127.0.0.1",
        "no_proxy": "127.0.0.1",
    }
    commands = []

    def start(*arguments, **settings):
        log = tmp_path / f"{len(commands)}.log"
        commands.append(Command([ROLECALL, *arguments], environment | settings, log))
        return commands[-1]

    yield start
    for command in commands:
        command.close()


@pytest.fixture
def serve(rolecall):
    return lambda **settings: rolecall("serve", "--port", "0", "--json", **settings).ready()


class Redis:
    def __init__(self, folder):
        port = free_port()
        self.url = f"redis://127.0.0.1:{port}/0"
        options = ["--bind", "127.0.0.1", "--port", str(port), "--save", "", "--dir", str(folder)]
        self._command = [require("redis-server"), *options]
        self.start()

    def start(self):
        self._process = subprocess.Popen(self._command, stdout=subprocess.PIPE, text=True)
        assert any("Ready to accept connections" in line for line in self._process.stdout)

    def kill(self):
        self._process.kill()
        self._process.wait()
        self._process.stdout.close()


@pytest.fixture
def redis(tmp_path):
    server = Redis(tmp_path)
    yield server
    server.kill()
