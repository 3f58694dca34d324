"""Most tests start from the same few versions, so their fixtures build and check each only once."""

import json
import os
from contextlib import contextmanager
from unittest.mock import patch

import rolecall
from rolecall import bundle

_build, _check = bundle.build, rolecall.check
_results = {}


@contextmanager
def bundles():
    def build(content, **options):
        return _once(lambda: _build(content, **options), content, options)

    with patch.object(bundle, "build", build):
        yield


@contextmanager
def reports():
    """A test that has put its own check in place keeps it."""

    def check(content, cases):
        given = [(case.name, case.conversation.to_json(), case.ids) for case in cases]
        return _once(lambda: _check(content, cases), content, given)

    with patch.object(rolecall, "check", check if rolecall.check is _check else rolecall.check):
        yield


def _once(work, content, given):
    from registry.versions.operations.versions import unsaved_columns

    tokenizers = {loader: snapshot.hash for loader, snapshot in content.snapshots.items()}
    limits = sorted(item for item in os.environ.items() if item[0].startswith("ROLECALL_MAX_"))
    key = json.dumps([unsaved_columns(content), repr(content.authored_layout), tokenizers, limits, given])
    if key not in _results:
        _results[key] = work()
    return _results[key]
