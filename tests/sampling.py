"""CI has 25 minutes on two slow cores, so it runs a seeded sample of the costliest tests.

`make test` on your own machine runs all of these, and so does `make test-full` anywhere.
"""

import hashlib
import math
import os
from collections import defaultdict
from fnmatch import fnmatch

import pytest

# Of each file's tests that match a pattern, CI runs one in so many.
ONE_IN = {
    "playground/test_browser_*": 9,
    "registry/*test_browser*": 4,
    "site/test_serve.py": 4,
    "story/test_first_day.py": 3,
    "faults/test_web.py": 2,
    "backup/test_refusals.py": 2,
    "backup/test_two_sites.py": 2,
    "limits/test_limits.py::test_below_works": 2,
    "cli/test_*": 2,
    "folders/test_push_and_pull.py": 2,
    "registry/routes/test_routes.py::test_a_route_serves": 3,
    "registry/test_siblings.py": 2,
    "conformance/test_same_text.py::test_a_real_template": 4,
    "conformance/test_same_ids.py": 2,
    "checks/test_real_templates.py": 4,
    "checks/test_rules.py::test_a_rules_examples": 3,
    "checks/test_faults.py": 2,
    "formats/exports/test_hf.py": 2,
    "formats/ollama/test_export.py": 2,
    "masks/test_twins.py": 2,
}
# Each of these starts a site or a browser for itself, and CI runs none.
LEFT_OUT = (
    "faults/test_redis.py",
    "faults/test_disk.py",
    "faults/test_storage.py",
    "site/test_checks.py",
    "site/test_proxy.py",
    "site/test_serve.py::test_ctrl_c",
    "site/test_webhooks.py::test_a_webhook_is_retried",
    "registry/test_api_docs.py::test_the_reference_works",
    "registry/datasets/test_browser.py",
)


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if "gemma-3" in item.name:  # The largest tokenizer takes seconds at each load.
            item.add_marker(pytest.mark.full)
    if os.environ.get("CI"):
        for pattern, one_in in ONE_IN.items():
            keep_samples([item for item in items if fnmatch(item.nodeid, f"tests/{pattern}*")], one_in)
        for item in items:
            if item.nodeid.removeprefix("tests/").startswith(LEFT_OUT):
                item.add_marker(pytest.mark.full)


def keep_samples(items, one_in):
    """Marks the rest of each file `full`. A new test changes the choice of at most one other."""
    files = defaultdict(list)
    for item in items:
        if not item.get_closest_marker("full"):
            files[item.path].append(item)
    for tests in files.values():
        tests.sort(key=lambda item: _place(item.nodeid))
        for item in tests[math.ceil(len(tests) / one_in) :]:
            item.add_marker(pytest.mark.full)


def sampled(values, count):
    """For `parametrize`: a seeded few are in the default run, and the others are `full`."""
    return full_but(values, sorted(values, key=lambda value: _place(str(value)))[:count])


def full_but(values, quick):
    return [
        pytest.param(each, id=str(each), marks=[pytest.mark.full] * (each not in quick)) for each in values
    ]


def _place(name):
    return hashlib.sha256(name.encode()).digest()
