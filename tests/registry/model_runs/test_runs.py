import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from registry.datasets.operations import shards
from registry.model_runs.operations import model_runs
from registry.model_runs.operations.model_runs import Plan
from registry.models import AuditEntry, ModelResult, Run
from registry.review.queries.gate import Gate
from registry.runs.operations import runs
from registry.versions.operations.cases import save_case
from rolecall import Conversation
from tests.playground.samples import words
from tests.registry.model_runs.fixtures import KEY
from tests.workers.inline import run_models, split_waiting
from workers import generating

NEW = "/model-runs/new/?template=smollm2-135m-instruct"
FORM = {"version": 1, "prompts": "probes", "max_tokens": 16}


def finished(run):
    run_models()
    run.refresh_from_db()
    assert run.state == "succeeded", run.error
    return run


def latest():
    return Run.objects.filter(kind="model").latest("pk")


def test_real_weights_stop_with_the_right_template_and_run_on_without_its_stop(
    signed_in, version, edit, author, worker
):
    turns = [("system", "Be brief."), ("user", "What is the capital of France?"), ("assistant", "Paris.")]
    asked = Conversation([{"role": role, "content": content} for role, content in turns])
    save_case(version.template, "capital", asked, author)
    edit(stop_ids=[])
    form = {"version": 2, "against": 1, "prompts": "cases", "max_tokens": 12}
    address = signed_in.post(NEW, form)["Location"]

    run, page = finished(latest()), signed_in.get(address)
    assert run.step == (
        "Stopped properly: 0 of 1 with v2, 1 of 1 with v1. Parsed: 0 with v2, 1 with v1. "
        "Replies that differ: 1 of 1."
    )
    assert "v2: The model ended 1 of 1 reply with <|im_end|>, which is not a stop" in words(page)
    assert 'href="/playground/smollm2-135m-instruct/?version=2&amp;stop_id=2"' in page.text
    assert "Log-likelihood of a reference reply" in page.text
    found = signed_in.get(f"/api/v1/model-runs/{run.pk}").json()["evaluation"]
    assert f"Device{found['device']}" in words(page)
    assert found["model"].endswith(version.provenance_revision[:12])
    assert found["likelihood"]["value"] < 0
    (result,) = signed_in.get(f"/api/v1/model-runs/{run.pk}/results").json()["items"]
    assert "Paris" in result["against"]["reply"]["text"]


def test_a_change_gets_evidence_with_intervals_and_its_gate_ignores_it(
    signed_in, stand_in, propose, run_checks, author
):
    change = propose(stop_strings=["#"])
    run_checks()
    before = Gate(change, author).conditions
    address = f"/model-runs/new/?change={change.pk}"
    form = signed_in.get(address).text
    assert form.index('value="2" selected') < form.index('value="1" selected')
    signed_in.post(address, FORM | {"version": 2, "against": 1})

    run = finished(latest())
    page = signed_in.get(run.get_absolute_url())
    assert (run.change, run.against) == (change, change.base)
    assert "100% 0% −100% (−100% to −" in words(page)
    assert "lower with v2, on these prompts" in words(page)
    assert "evidence, not a gate" in page.text
    assert "cut by ordinary text" in page.text
    assert "<b>" not in page.text
    assert KEY not in page.text
    assert run.step in words(signed_in.get(change.get_absolute_url()))
    assert Gate(change, author).conditions == before
    assert AuditEntry.objects.get(action="run.started").summary.endswith("v2 against v1 on the probes")


def test_a_sample_waits_for_the_split_and_each_count_opens_its_prompts(signed_in, stand_in, unsplit):
    body = {"prompts": "dataset", "dataset": unsplit.pk, "rows": 100, "max_tokens": 16}
    address = "/api/v1/templates/smollm2-135m-instruct/versions/1/model-runs"
    api = f"/api/v1/model-runs/{signed_in.post(address, body, content_type='application/json').json()['id']}"
    run_models()
    assert signed_in.get(api).json()["evaluation"] is None
    assert signed_in.get(f"{api}/results").status_code == 404
    split_waiting()

    run = finished(latest())
    assert run.step == "56 of 56 replies stopped properly. 56 of 56 parsed. 4 prompts failed."
    failed = signed_in.get(f"{api}/results?only=errors").json()["items"]
    assert [each["name"] for each in failed] == ["row 7", "row 8", "row 30", "row 59"]
    costs = set()
    for query, count in (("", 25), ("?page=3", 10), ("?only=errors", 4)):
        with CaptureQueriesContext(connection) as queries:
            assert signed_in.get(run.get_absolute_url() + query).text.count('class="answered"') == count
        costs.add(len(queries))
    assert len(costs) == 1
    assert signed_in.get(run.get_absolute_url() + "?only=nope").status_code == 404


def test_a_run_whose_dataset_is_never_split_ends(stand_in, unsplit, version, author):
    run = model_runs.start(version, Plan("dataset", dataset=unsplit), author)
    runs.cancel(unsplit.runs.get(kind="prepare"), author)
    shards.fail_stranded()
    run.refresh_from_db()
    assert run.state == "failed"
    assert "was cancelled" in run.error


def test_a_run_that_no_worker_can_take_says_so_before_and_after_it_starts(signed_in, version):
    assert "The run will wait. No worker is up" in words(signed_in.get(NEW))
    page = signed_in.post(NEW, FORM, follow=True)
    assert "No worker is up" in page.text
    assert "Cancel run" in page.text


def test_cancelling_stops_the_work_and_keeps_no_result(signed_in, stand_in, version, author, monkeypatch):
    run, usual = model_runs.start(version, Plan(), author), generating._prompts

    def cancelling(*arguments):
        runs.cancel(run, author)
        return usual(*arguments)

    with monkeypatch.context() as patch:
        patch.setattr(generating, "_prompts", cancelling)
        run_models()
    assert not stand_in.prompts
    assert not ModelResult.objects.exists()
    assert "This run was cancelled" in signed_in.get(run.get_absolute_url()).text
    assert finished(runs.retry(run, author)).prompt_results.count() > 5


def test_a_private_address_is_not_asked_unless_the_server_allows_it(stand_in, version, author):
    stand_in.server.allow_private = False
    stand_in.server.save()
    run = model_runs.start(version, Plan(), author)
    run_models()
    run.refresh_from_db()
    assert (run.state, run.error_code, stand_in.prompts) == ("failed", "bad-input", [])
    assert "127.0.0.1" in run.error


@pytest.mark.parametrize(
    ("fields", "reason"),
    [
        ({"max_tokens": "many"}, "whole number of tokens"),
        ({"max_tokens": 10**9}, "ROLECALL_MAX_REPLY_TOKENS"),
        ({"against": 1}, "Choose another version"),
        ({"prompts": "cases"}, "has no cases"),
        ({"prompts": "all"}, "Choose the prompts"),
        ({"prompts": "dataset", "dataset": 99}, "Choose the dataset"),
        ({"prompts": "dataset", "rows": 0}, "whole number of rows"),
        ({"prompts": "dataset", "rows": 10**6}, "ROLECALL_MAX_PROMPTS"),
        ({"prompts": "dataset", "seed": "x"}, "The seed must"),
    ],
)
def test_a_bad_form_starts_nothing(signed_in, version, unsplit, fields, reason):
    response = signed_in.post(NEW, FORM | {"dataset": unsplit.pk} | fields)
    assert response.status_code == 400
    assert reason in response.text
    assert not Run.objects.filter(kind="model").exists()
