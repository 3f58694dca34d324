"""The ways to get Rolecall. Each gives the words that start the site on a free port."""

import os
import shutil
import subprocess
import sys
import sysconfig
import venv
from pathlib import Path

from tests.programs import missing, require

CHECKOUT = Path(__file__).parents[2]
PIP = [sys.executable, "-m", "pip", "--quiet", "--disable-pip-version-check"]


def checkout(folder):
    """`make run` here, with the tests' own environment in place of a new one."""
    environment = os.path.relpath(sys.prefix, CHECKOUT)
    return _make_run(CHECKOUT, f"VENV={environment}", f"--assume-old={environment}/.installed")


def fresh_clone(folder):
    """`make run` where nothing is installed yet, so it downloads every dependency."""
    return _make_run(_repository(folder))


def wheel(folder):
    _run(*PIP, "wheel", "--no-deps", "--wheel-dir", folder, _repository(folder))
    [built] = folder.glob("rolecall-*.whl")
    return _install(built, folder)


def git_url(folder):
    return _install(f"git+{_repository(folder).as_uri()}", folder)


def _make_run(root, *options):
    return [require("make"), "--directory", root, "run", "ARGS=--port 0", *options]


def _repository(folder):
    """A new repository with the working tree's files, so that uncommitted changes are tested too."""
    if not (CHECKOUT / ".git").exists():
        missing("this copy of the source is not a git checkout")
    git, copy = require("git"), folder / "source"
    names = _run(git, "-C", CHECKOUT, "ls-files", "-z", "--cached", "--others", "--exclude-standard")
    for name in names.split("\0"):
        if (CHECKOUT / name).is_file():
            (copy / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(CHECKOUT / name, copy / name)
    settings = ["-c", "user.name=Test", "-c", "user.email=test@example.com", "-c", "commit.gpgsign=false"]
    for step in (["init"], ["add", "."], ["commit", "--no-verify", "--message", "Copy"]):
        _run(git, "-C", copy, *settings, *step)
    return copy


def _install(requirement, folder):
    """Into a new environment that borrows the tests' dependencies, and cannot see the checkout."""
    home = folder / "venv"
    venv.create(home, symlinks=True)
    python = home / "bin" / "python"
    _run(*PIP, "--python", python, "install", "--no-deps", "--no-compile", requirement)
    shutil.rmtree(folder / "source")
    [packages] = home.glob("lib/python*/site-packages")
    assert [path.name for path in packages.iterdir() if path.suffix != ".dist-info"] == ["rolecall"]
    # Python skips the .pth files of a folder that is added this way, the checkout's among them.
    (packages / "dependencies.pth").write_text(sysconfig.get_path("purelib"))
    assert not any(Path(path) == CHECKOUT for path in _search_path(python))
    return [home / "bin" / "rolecall", "serve", "--port", "0"]


def _search_path(python):
    return _run(python, "-I", "-c", "import sys; print(*sys.path, sep='\\n')").splitlines()


def _run(*words):
    return subprocess.check_output(words, text=True)
