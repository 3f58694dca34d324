"""schemathesis against every operation of the OpenAPI document.

Nothing is committed and no worker runs, so a run or a delivery never gets further than its row.
"""

import dataclasses

import pytest
import schemathesis
from django.core.handlers.wsgi import WSGIHandler
from hypothesis import Phase, given, settings
from hypothesis import strategies as st
from schemathesis import GenerationMode

from rolecall.template.provenance import Provenance
from tests.fuzz import site
from tests.registry import small_model
from tests.registry.web.routes.conftest import rolled_back
from tests.registry.web.routes.world import World
from tests.sampling import sampled

TURNED_AWAY = {401, 403, 404, 405}


class Api:
    def __init__(self, world):
        self.schema = schemathesis.openapi.from_wsgi("/api/v1/openapi.json", WSGIHandler())
        self.operations = [found.ok() for found in self.schema.get_all_operations()]
        self.seeds, self._credentials = site.seeds_of(world), site.credentials_of(world)

    def send(self, operation, encoded=None, **parts):
        """Gives the status of an answer that is in order."""
        headers, cookies = self._credentials[self.seeds[operation.label].sender]
        options = {"headers": headers, "cookies": cookies}
        if encoded and "data" in encoded:
            options |= {
                "data": encoded["data"],
                "headers": headers | {"Content-Type": encoded["content_type"]},
            }
        with rolled_back(), site.watched():
            response = operation.Case(**parts).call(**options)
        told = f"{operation.label} {parts!a:.1000} gave {response.status_code} {response.content!r:.500}"
        assert response.status_code < 500, told
        assert response.status_code < 400 or site.is_the_error_shape(response), told
        return response.status_code

    def fuzz(self, operation, modes, examples):
        """Each generated request is sent as it is, for objects that exist, and a field at a time."""
        seed, statuses = self.seeds[operation.label], set()

        @settings(max_examples=examples, phases=[Phase.generate])
        @given(st.one_of([operation.as_strategy(mode) for mode in modes]))
        def attempt(case):
            statuses.update(self.send(operation, **parts) for parts in _variants(case, seed))

        attempt()
        return statuses


def _variants(case, seed):
    parts = {name: getattr(case, name) for name in ("path_parameters", "query", "body", "media_type")}
    yield parts
    body = case.body | seed.body if isinstance(case.body, dict) and isinstance(seed.body, dict) else case.body
    known = {"path_parameters": seed.path_parameters, "query": (case.query or {}) | seed.query, "body": body}
    if parts | known != parts:
        yield parts | known
    for name in ("query", "body"):
        if known[name] != parts[name] and isinstance(parts[name], dict):
            changes = ({name: known[name] | {key: value}} for key, value in parts[name].items())
            yield from (parts | known | change for change in changes if change[name] != known[name])


@pytest.fixture(scope="module")
def built_api(django_db_setup, django_db_blocker, servers_in_use):
    source = small_model.SOURCE.replace("helpful", "a helpful AI")
    content = small_model.template(("<|start|>", "<|end|>", "<|im_end|>"), source)
    content = dataclasses.replace(content, provenance=Provenance("owner/model", "c" * 40))
    with (
        django_db_blocker.unblock(),
        rolled_back(),
        site.one_connection(),
        site.cut_off(servers_in_use.values()) as attempts,
    ):
        yield Api(World(content)), attempts


@pytest.fixture
def api(built_api, db):
    built, attempts = built_api
    yield built
    assert attempts == []


def test_every_operation_is_reached(api, subtests):
    assert len(api.operations) == sum(map(len, api.schema.raw_schema["paths"].values())) > 100
    for operation in api.operations:
        path_parameters, query, _, encoded, _ = api.seeds[operation.label]
        with subtests.test(operation.label):
            assert api.send(operation, encoded, path_parameters=path_parameters, query=query) < 300


def assert_sound(api, subtests, operations, modes, examples):
    for operation in operations:
        with subtests.test(operation.label):
            assert api.fuzz(operation, modes, examples) - TURNED_AWAY, "No request reached it."


@pytest.mark.parametrize("part", sampled(range(6), 1))
def test_no_valid_request_makes_the_site_fail(api, subtests, part):
    assert_sound(api, subtests, api.operations[part::6], [GenerationMode.POSITIVE], 3)


@pytest.mark.full
@pytest.mark.parametrize("part", range(4))
def test_no_request_to_any_operation_does_whether_valid_or_not(api, subtests, part):
    assert_sound(api, subtests, api.operations[part::4], list(GenerationMode), 8)
