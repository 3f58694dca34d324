import dataclasses

import pytest

from registry.datasets.operations import dataset_runs
from registry.models import Run, Version
from registry.runs.operations import runs
from registry.versions.operations import templates, versions
from registry.versions.operations.files import store_originals
from registry.versions.operations.versions import save_version
from tests.registry import small_model

NEW = "/runs/datasets/new/"


@pytest.fixture
def post(signed_in, upload, template):
    usual = {"dataset": upload().pk, "template": template.name}
    return lambda **fields: signed_in.post(NEW, usual | fields)


def started():
    return Run.objects.filter(kind="dataset").latest("pk")


def test_the_form_starts_a_run_with_what_was_chosen(post, spaced, signed_in):
    fields = {"replies": "each", "output": "jsonl", "backend": "cpu", "drop": ["too-long"], "keep": ["lost"]}
    fields |= {"method": "sft"}
    response = post(version=2, against=1, limit=" 4,096 ", variables='{"a": 1.0}', **fields)
    run = started()
    assert (response.url, run.version, run.against) == (run.get_absolute_url(), spaced, spaced.parent)
    chosen = dataset_runs.settings_of(run).model_dump(mode="json", exclude={"now"})
    assert chosen == fields | {"limit": 4096, "variables": {"a": 1.0}}
    again = signed_in.get(f"{NEW}?like={run.pk}").text
    for kept in ('"each" checked', '"lost" checked', '"jsonl" selected', '"1" selected', 'value="4096"'):
        assert kept in again


def test_the_limit_is_the_models_unless_one_is_given(post, signed_in, author):
    files = small_model.files() | {"config.json": b'{"max_position_embeddings": 2048}'}
    templates.begin("small", versions.prepare(small_model.template(), store_originals(files)), author, "")
    assert "the model’s: 2,048 tokens" in signed_in.get(f"{NEW}?template=small").text
    post(template="small")
    assert dataset_runs.settings_of(started()).limit == 2048
    # So that it does not go with the other settings to another template.
    assert 'name="limit" value=""' in signed_in.get(f"{NEW}?like={started().pk}").text


@pytest.mark.parametrize(
    ("fields", "reason"),
    [
        ({"limit": "4.096"}, "whole number"),
        ({"limit": "4,5"}, "whole number"),
        ({"limit": "0"}, "whole number"),
        ({"variables": "{"}, "The Variables box"),
        ({"variables": "[1]"}, "JSON object"),
        ({"variables": '{"a": NaN}'}, "NaN"),
        ({"variables": '{"a": "\\ud83d"}'}, "surrogate"),
        ({"variables": '{"messages": []}'}, "messages"),
        ({"replies": "some"}, "replies"),
        ({"against": "1"}, "another version"),
    ],
    ids=str,
)
def test_a_bad_choice_is_named_and_the_others_are_kept(post, fields, reason):
    response = post(output="jsonl", **fields)
    assert response.status_code == 400
    assert reason in str(response.context["error"])
    assert '"jsonl" selected' in response.text
    assert not Run.objects.filter(kind="dataset").exists()


def test_dropping_long_rows_needs_a_limit(post, author):
    templates.begin("small", versions.prepare(small_model.template(), {}), author, "")
    assert "names no context limit" in str(post(template="small", drop="too-long").context["error"])
    assert post(template="small", drop="too-long", limit="9").status_code == 302


def test_a_version_with_no_chat_template_is_neither_chosen_nor_run(post, signed_in, author):
    bare = dataclasses.replace(small_model.template(), sources={})
    templates.begin("base", versions.prepare(bare, {}), author, "")
    first = Version.objects.get(template__name="base")
    written = save_version(first.template, first, small_model.template(), author, "").version
    assert signed_in.get(f"{NEW}?template=base").context["version"] == written
    assert "v1 has no chat template" in str(post(template="base", version=1).context["error"])


def test_choosing_another_template_forgets_the_versions_of_the_first(post, signed_in, template):
    page = signed_in.get(NEW, {"shown": "earlier", "template": template.name, "version": 9, "against": 8})
    assert (page.context["version"].number, page.context["against"]) == (1, None)


def test_a_waiting_run_says_why_and_can_be_cancelled_and_tried_again(post, signed_in):
    url, run = post().url, started()
    assert signed_in.get(f"/runs/{run.pk}/").url == url
    assert "No worker is up" in signed_in.get(url).text
    assert "No worker is up" in signed_in.get(f"/api/v1/runs/{run.pk}").json()["waiting"]
    page = signed_in.post(f"/runs/{run.pk}/cancel/", follow=True).text
    assert ("This run was cancelled." in page, "Cancel run" in page) == (True, False)
    assert ">cancelled<" in signed_in.get("/runs/?kind=dataset").text
    assert "Cancel run" in signed_in.post(f"/runs/{run.pk}/retry/", follow=True).text
    assert f"tried again as run #{started().pk}" in signed_in.get(url).text


def test_a_failed_run_shows_its_error_and_cannot_be_cancelled(post, signed_in):
    post()
    runs.abandon(started(), "worker-lost", "The worker died.")
    page = signed_in.post(f"/runs/{started().pk}/cancel/", follow=True).text
    assert all(text in page for text in ("already finished", "The worker died.", "Try again"))
    assert signed_in.get(f"{started().get_absolute_url()}rows/failed/").status_code == 404
