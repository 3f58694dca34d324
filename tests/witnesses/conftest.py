import pytest

from rolecall import limits


@pytest.fixture(autouse=True)
def budget_in_renders_alone(monkeypatch):
    """So that no result depends on this machine's speed."""
    monkeypatch.setenv(limits.RENDER_TIME.setting, "100")
