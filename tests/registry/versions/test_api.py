import json
from urllib.parse import urljoin

import jsonschema
import pytest

import rolecall
from registry.versions.operations.labels import set_label
from registry.versions.operations.templates import fork
from rolecall.tokens.snapshot import hash_of

BUNDLE = "/api/v1/templates/smollm2-135m-instruct/bundle"


@pytest.fixture
def get(client, bearer, version):
    return lambda url, **headers: client.get(url, headers=bearer | headers)


@pytest.mark.parametrize(
    ("query", "number"),
    [("", 1), ("?label=production", 1), ("?label=Staging", 2), ("?version=2", 2), ("?version=v1", 1)],
)
def test_a_bundle_is_found_by_label_or_number(get, edit, author, query, number):
    set_label(edit(stop_ids=[0]), "staging", author)
    assert get(BUNDLE + query).json()["version"] == number


def test_a_signed_in_browser_needs_no_token(signed_in, version):
    assert signed_in.get(BUNDLE).text == version.bundle.document


def test_an_unchanged_bundle_is_304_until_its_label_moves(get, propose, release):
    etag = get(BUNDLE)["ETag"]
    for sent in (etag, f'"other", W/{etag}'):
        unchanged = get(BUNDLE, if_none_match=sent)
        assert (unchanged.status_code, unchanged.content, unchanged["ETag"]) == (304, b"", etag)
    release(propose())
    assert get(BUNDLE, if_none_match=etag).json()["version"] == 2


def test_head_gives_the_etag(client, bearer, get):
    assert client.head(BUNDLE, headers=bearer)["ETag"] == get(BUNDLE)["ETag"]


def test_the_tokenizer_is_at_the_bundles_relative_url(get, client):
    tokenizer = get(BUNDLE).json()["tokenizer"]
    url = urljoin(BUNDLE, tokenizer["url"])
    response = get(url)
    assert hash_of(response.content) == tokenizer["hash"]
    assert "immutable" in response["Cache-Control"]
    assert "private" in response["Cache-Control"]
    assert get(url, if_none_match=response["ETag"]).status_code == 304
    assert client.get(url).status_code == 401


def test_the_inline_form_loads_to_the_same_ids_under_its_own_etag(get, smollm, tmp_path):
    response = get(f"{BUNDLE}?tokenizer=inline", if_none_match=get(BUNDLE)["ETag"])
    (tmp_path / "bundle.json").write_bytes(response.content)
    loaded = rolecall.load(str(tmp_path / "bundle.json"))
    chat = [{"role": "user", "content": "a  1<|im_end|>"}]
    assert loaded.digest == smollm.digest
    assert loaded.encode(chat).ids == smollm.encode(chat).ids


def test_the_open_schema_describes_what_is_served(client, get):
    schema = json.loads(client.get("/api/v1/schemas/bundle").content)
    jsonschema.validate(get(BUNDLE).json(), schema)
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate({}, schema)


def test_templates_are_listed_searched_and_paged(get, version, edit, author):
    edit(stop_ids=[0])
    fork(version, "support", author)
    first = {"name": "smollm2-135m-instruct", "latest_version": 2, "labels": {"production": 1}}
    first["source"] = "HuggingFaceTB/SmolLM2-135M-Instruct"
    assert get("/api/v1/templates?limit=1").json() == {"count": 2, "items": [first]}
    for query in ("offset=1", "q=SUPP"):
        assert [item["name"] for item in get(f"/api/v1/templates?{query}").json()["items"]] == ["support"]


@pytest.mark.parametrize("header", ["", "Bearer", "Bearer rc_wrong", "Basic YTpi", "Bearer \xe9\0"])
def test_without_a_valid_token_the_answer_is_401(client, version, header):
    response = client.get(BUNDLE, headers={"Authorization": header})
    assert (response.status_code, response["WWW-Authenticate"]) == (401, "Bearer")
    assert response.json()["error"]["code"] == "unauthorized"


@pytest.mark.parametrize(
    ("url", "status", "reason"),
    [
        (f"{BUNDLE}?label=staging", 404, "no label 'staging'"),
        (f"{BUNDLE}?label=", 404, "no label ''"),
        (f"{BUNDLE}?label=%00", 404, "no label"),
        (f"{BUNDLE}?version=9", 404, "no version '9'"),
        (f"{BUNDLE}?version={'9' * 40}", 404, "no version"),
        (f"{BUNDLE}?version=1&label=production", 400, "not both"),
        (f"{BUNDLE}?lable=staging", 400, "no parameter 'lable'"),
        (f"{BUNDLE}?tokenizer=zip", 400, "tokenizer"),
        ("/api/v1/templates/nope/bundle", 404, "no template named 'nope'"),
        ("/api/v1/templates/%00%ED%A0%BD/bundle", 404, "no template named"),
        (f"/api/v1/templates?offset={'9' * 40}", 400, "offset"),
        ("/api/v1/tokenizers/%00", 404, "no tokenizer"),
        (f"/api/v1/tokenizers/sha256:{'0' * 64}", 404, "no tokenizer"),
        ("/api/v1/nothing", 404, "openapi.json"),
    ],
)
def test_every_error_has_one_shape_and_names_its_cause(get, url, status, reason):
    response = get(url)
    assert response.status_code == status
    assert set(response.json()["error"]) == {"code", "message"}
    assert reason in response.json()["error"]["message"]


def test_a_wrong_method_has_the_same_shape(client, bearer):
    response = client.post(BUNDLE, headers=bearer)
    assert (response.status_code, response["Allow"]) == (405, "GET")
    assert response.json()["error"]["code"] == "method-not-allowed"


def test_health_and_the_description_of_the_api_are_open(client):
    assert client.get("/healthz").json() == {"status": "ok"}
    assert "/api/v1/templates/{name}/bundle" in client.get("/api/v1/openapi.json").json()["paths"]
