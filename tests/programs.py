"""Outside programs that tests need: missing ones skip a test on a laptop and fail it in CI."""

import os
import shutil
from pathlib import Path

import pytest

SERVERS = Path(__file__).parent.parent / ".cache/servers"  # `make servers` fills it.
_FOLDERS = [*SERVERS.glob("*/bin"), *Path("/usr/lib/postgresql").glob("*/bin")]
PATH = os.pathsep.join([os.environ.get("PATH", ""), *map(str, _FOLDERS)])
PLAIN_INSTALL = {"PYTHONPATH": f"{Path(__file__).parent / 'plain'}{os.pathsep}{Path(__file__).parents[1]}"}


def missing(reason):
    if os.environ.get("CI"):
        pytest.fail(reason)
    pytest.skip(reason)


def require(*names):
    """The path of the first of these programs that is installed."""
    found = (shutil.which(name, path=PATH) for name in names)
    return next(filter(None, found), None) or missing(f"{names[0]} is not installed")
