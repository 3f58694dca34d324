import gc
import os
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

import rolecall
from rolecall.formats import hf, hub
from tests.models import GPT2, SMOLLM

pytest_plugins = [
    "tests.sampling",
    "tests.order",
    "tests.process_state",
    "tests.site_fixtures",
    "tests.browser",
    "tests.real_servers",
    "tests.real_vllm",
    "tests.services",
    "tests.stacks",
    "tests.site.launcher",
]

# Proofs and snapshots are cached there, and the tests must not fill the cache of whoever runs them.
os.environ.setdefault("ROLECALL_CACHE", str(Path(__file__).parents[1] / ".cache" / "rolecall"))
gc.set_threshold(100_000)  # The default walks all of torch's and Django's objects again and again.

settings.register_profile(
    "quick",
    max_examples=60,
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.register_profile("full", settings.get_profile("quick"), max_examples=500)
settings.load_profile(os.environ.get("HYPOTHESIS_PROFILE", "quick"))


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    report = yield
    if report.skipped and os.environ.get("CI") and not item.nodeid.startswith("tests/gpu/"):
        report.outcome, report.longrepr = "failed", f"Only a GPU test may skip in CI. {report.longrepr}"
    return report


@pytest.fixture(scope="session")
def smollm_files():
    return hub.download(SMOLLM)


@pytest.fixture(scope="session")
def smollm(smollm_files):
    return hf.read(smollm_files)


@pytest.fixture(scope="session")
def gpt2():
    return rolecall.load(GPT2)


@pytest.fixture
def unhurried(monkeypatch):
    """A search for witnesses and the shrinking of an example end in time, however slow this machine is."""
    monkeypatch.setenv("ROLECALL_MAX_RENDER_SECONDS", "100")
