"""Each test starts from the same process, since the files that ran before it change from run to run."""

import math
import os

import pytest


@pytest.fixture(autouse=True)
def _same_process():
    environment = dict(os.environ)
    _reset()
    yield
    _reset()  # For the fixtures of the next module, which are set up before this one.
    for name in os.environ.keys() - environment.keys():
        del os.environ[name]
    os.environ.update(environment.items() - os.environ.items())


def _reset():
    from registry.base import broker, outages, render_throttle
    from registry.web import readiness
    from rolecall.render import isolation
    from workers import this_worker, tokenizing

    isolation.shutdown()  # A command that ran in this process leaves it on.
    render_throttle._demoted.clear()
    outages._last_noticed = -math.inf
    for service in readiness.SERVICES.values():
        service._asked_at = -math.inf
    broker._paused_until = 0.0
    this_worker.storage_fault = ""
    this_worker.stopping.clear()
    tokenizing._warm.runners.clear()
