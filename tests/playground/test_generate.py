import json
from datetime import timedelta

import pytest
from django.utils import timezone
from playwright.sync_api import expect

from registry.model_runs.operations import generations
from registry.models import AuditEntry, ModelResult, Run
from rolecall.formats import hub as the_hub
from tests.models import SMOLLM
from tests.playground.samples import ECHO, pasting, saying, source
from tests.playground.screen import Screen
from tests.registry import small_model
from tests.registry.creating import create_template
from tests.registry.model_runs.fixtures import stand_in, worker  # noqa: F401
from tests.site_fixtures import PASSWORD
from tests.workers.inline import run_models

API = "/api/v1/templates/smollm2-135m-instruct/versions/1/generations"


@pytest.fixture
def model(request):
    return request.getfixturevalue("stand_in")


@pytest.fixture
def generate(post):
    """Starts a run, does it, and gives what the page then gets."""

    def run(**state):
        started = post("generate", **state).json()
        assert "Waiting for a worker" in started["html"]
        run_models()
        return post("reply", generation={"run": started["run"]}).json()

    return run


def test_the_worker_gets_the_unsaved_edits_and_nothing_is_saved(generate, model, template):
    entries = AuditEntry.objects.count()
    answer = generate(input=saying("Hi"), edits=source(f"Q: {ECHO} A:") | {"stop_strings": ["#"]})
    assert model.prompts == ["Q: Hi A:"]
    assert answer["message"]["content"] == "Yes, <b>"
    assert "Ended at the stop string" in answer["html"]
    assert "<b>" not in answer["html"]
    assert "run" not in answer
    assert (template.versions.count(), AuditEntry.objects.count()) == (1, entries)


def test_a_reply_that_runs_on_offers_the_stop(generate, model):
    answer = generate(input=saying("Hi"), edits={"stop_ids": []}, generation={"max_tokens": 20})
    assert "ran on into another turn" in answer["html"]
    assert "Reached the limit of 20 tokens" in answer["html"]
    assert 'data-stop="2"' in answer["html"]


def test_a_final_message_is_continued(generate, model):
    chat = [{"role": "user", "content": "Hi"}, {"role": "assistant", "content": "Well"}]
    answer = generate(input=pasting({"messages": chat, "continue_final_message": True}))
    assert model.prompts[0].endswith("assistant\nWell")
    assert answer["continues"] is True
    assert answer["message"]["content"].startswith("WellYes, <b>")


def test_it_explains_why_it_cannot_start(post, author):
    assert "No worker is up" in post("generate", input=saying("Hi")).json()["html"]
    small = create_template("small", small_model.template(), author)
    assert 'href="/templates/small/weights/"' in post("generate", to=small, input=saying("Hi")).json()["html"]
    assert not generations.own(author).exists()


@pytest.mark.parametrize(
    ("state", "reason"),
    [
        ({"input": {"tab": "raw"}}, "Open the Messages"),
        ({"edits": source("{{ raise_exception('No.') }}")}, "No."),
        ({"generation": {"max_tokens": 0}}, "above 0"),
        ({"generation": {"max_tokens": 10**6}}, "ROLECALL_MAX_REPLY_TOKENS"),
    ],
)
def test_bad_input_is_refused_at_once(post, model, author, state, reason):
    assert reason in post("generate", **{"input": saying("Hi")} | state).json()["error"]
    assert not generations.own(author).exists()


def test_runs_do_not_pile_up_or_reach_the_lists(generate, post, model, signed_in, author, reviewer):
    stale = Run.objects.create(
        kind="generate", author=reviewer, created_at=timezone.now() - timedelta(hours=2)
    )
    for _ in range(generations.MOST_KEPT):
        generate(input=saying("Hi"))
    first, second = (post("generate", input=saying("Hi")).json()["run"] for _ in range(2))

    states = dict(Run.objects.filter(kind="generate").values_list("pk", "state"))
    assert (len(states), states[first], states[second]) == (generations.MOST_KEPT, "cancelled", "queued")
    assert stale.pk not in states
    assert ModelResult.objects.count() == generations.MOST_KEPT - 2
    assert "generate" not in {each["kind"] for each in signed_in.get("/api/v1/runs").json()["items"]}
    post("cancel_reply", generation={"run": second})
    assert "It was cancelled" in post("reply", generation={"run": second}).json()["html"]


def test_a_reply_is_its_authors_alone(post, model, signed_in, reviewer, viewer):
    body = {"conversation": [{"role": "user", "content": "Hi"}], "edit": {"stop_strings": [","]}}
    run = signed_in.post(API, json.dumps(body), content_type="application/json").json()["id"]
    run_models()
    assert signed_in.get(f"/api/v1/generations/{run}").json()["result"]["reply"]["text"] == "Yes"
    assert 'id="generate"' in signed_in.get("/playground/smollm2-135m-instruct/").text

    signed_in.force_login(reviewer)
    assert signed_in.get(f"/api/v1/generations/{run}").status_code == 404
    assert "no longer kept" in post("reply", generation={"run": run}).json()["error"]
    signed_in.force_login(viewer)
    assert 'id="generate"' not in signed_in.get("/playground/smollm2-135m-instruct/").text


def test_in_a_browser_a_real_worker_replies_and_the_reply_is_then_trained_on(request, page):
    folder = the_hub.download_matching(SMOLLM, None, ["config.json", "model.safetensors"])
    site = request.getfixturevalue("serve")(ROLECALL_WEIGHTS=f"smol={folder}", PYTHONPATH="")
    site.sign_up()
    site.finished_runs()
    site.post("/templates/model/weights/", kind="alias", alias="smol")
    page.goto(site.started["url"] + "/playground/model/?stop_string=%23")
    page.get_by_label("Username").fill("author")
    page.get_by_label("Password").fill(PASSWORD)
    page.keyboard.press("Enter")
    screen = Screen(page).settled()
    expect(screen("#stop-chips")).to_contain_text("#")
    for number in (3, 2):
        screen.button(f"Message {number}: Remove").click()
    screen.message(1).fill("What is the capital of France?")
    expect(screen.tab("Loss mask")("#mask-summary")).to_contain_text("Nothing is trained")

    screen.button("Generate").click()
    expect(screen("#reply")).to_contain_text("Ended at stop ID 2", timeout=120_000)
    reply = "".join(screen("#reply [data-kind]").all_text_contents()).replace("·", " ")
    screen.button("Add to the conversation").click()
    expect(screen.message(2)).to_have_value(reply.removesuffix("<|im_end|>"))
    expect(screen("#mask-summary")).to_contain_text("in 1 reply")
    assert "Paris" in reply
    assert "".join(screen("#output [data-trained]").all_text_contents()) == reply
    assert sum(json.loads(screen.copied())) == screen("#output [data-trained] i").count()
