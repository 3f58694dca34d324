"""Following a guide block by block. With ROLECALL_PICTURES=1, its pictures are made again on the way."""

import os
import re
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

from tests.docs.manual import ROOT, text
from tests.programs import PATH, PLAIN_INSTALL
from tests.real_servers import running
from tests.site.processes import PATIENCE, eventually, free_port

WINDOW = {"viewport": {"width": 1280, "height": 800}, "device_scale_factor": 1.5}
_BLOCK = re.compile(r"(.*?)^```(\w+)\n(.*?)^```", re.DOTALL | re.MULTILINE)
_SETTING = re.compile(r"^export (.*)\n", re.MULTILINE)
_NOT_A_NEW_USERS = ("ROLECALL_", "DJANGO_", "PYTHONPATH")


class Reader:
    """`blanks` has what this reader puts in place of the guide's words: tokens, and ports that are free."""

    def __init__(self, name, folder):
        self.text, self.folder, self.blanks = text(name), folder, {}
        self.blocks = _BLOCK.findall(self.text)
        self.pictures = set(re.findall(r"\(images/(.*?)\)", self.text))
        self.settings = {
            key: value for key, value in os.environ.items() if not key.startswith(_NOT_A_NEW_USERS)
        }
        self.settings |= PLAIN_INSTALL | {
            "PATH": f"{Path(sys.executable).parent}{os.pathsep}{PATH}",
            "ROLECALL_HOME": str(folder / "data"),
            "ROLECALL_CACHE": os.environ["ROLECALL_CACHE"],
            "no_proxy": "127.0.0.1",
            "OMP_NUM_THREADS": "1",
        }
        self._servers = {}

    def take(self, language):
        _, found, block = self.blocks.pop(0)
        assert found == language, block
        for blank, value in self.blanks.items():
            block = block.replace(blank, value)
        return block

    def save(self):
        """Writes the next block to the file that the guide names for it."""
        before, language, _ = self.blocks[0]
        path = self.folder / re.findall(r"ave this as `(.*?)`", before)[-1]
        path.write_text(self.take(language), encoding="utf-8")
        return path

    def run(self, status=0, script=None):
        """Runs the next commands. They must print the lines that the guide shows, where … is any text."""
        done = subprocess.run(
            ["bash", "-ec", script or self._commands()],
            cwd=self.folder,
            env=self.settings,
            capture_output=True,
            encoding="utf-8",
            timeout=PATIENCE * 5,
        )
        assert done.returncode == status, done.stdout + done.stderr
        if not script and self.blocks and self.blocks[0][1] == "text":
            lines = [".*".join(map(re.escape, line.split("…"))) for line in self.take("text").splitlines()]
            assert re.search(r"(?s:.*)".join(lines), done.stdout), done.stdout
        return done.stdout

    def start(self, usual_port, flags="", *, script=None, folder="."):
        """Starts the next block's server on a free port, in place of the one that had its usual port."""
        self.stop(usual_port)
        port = free_port()
        script = script or self._commands()
        words = ["bash", "-ec", f"{script.rstrip()} --port {port} {flags}"]
        health = "/health" if script.startswith("llama-server") else "/healthz"
        log = self.folder / f"{usual_port}.log"
        self._servers[usual_port] = stack = ExitStack()
        stack.enter_context(running(words, port, health, self.folder / folder, log, self.settings))
        self.blanks[f"127.0.0.1:{usual_port}"] = f"127.0.0.1:{port}"

    def printed(self, usual_port, pattern):
        log = self.folder / f"{usual_port}.log"
        return eventually(lambda: re.search(pattern, log.read_text(encoding="utf-8")))[0]

    def stop(self, usual_port):
        self._servers.pop(usual_port, ExitStack()).close()

    def named(self, label):
        """A control's name, which the guide must give in bold."""
        assert f"**{label}**" in self.text
        return label

    def picture(self, page, name, height=None):
        self.pictures.discard(name)
        if os.environ.get("ROLECALL_PICTURES"):
            clip = height and {"x": 0, "y": 0, "width": page.viewport_size["width"], "height": height}
            page.screenshot(path=ROOT / "docs" / "images" / name, clip=clip, caret="initial")

    def finish(self):
        assert (self.blocks, self.pictures) == ([], set())

    def close(self):
        for usual_port in list(self._servers):
            self.stop(usual_port)

    def _commands(self):
        block = self.take("sh")
        for line in _SETTING.findall(block):
            self.settings |= dict(each.split("=", 1) for each in line.split())
        return _SETTING.sub("", block)
