import pytest

from registry.base.leases import LeaseLostError
from registry.model_runs.operations import model_runs, weights
from registry.models import AuditEntry, Server
from registry.runs.operations import runs
from registry.servers.operations import servers
from registry.versions.operations.templates import fork
from rolecall.errors import FieldError
from rolecall.site import environment
from tests.models import SMOLLM
from tests.playground.samples import words
from tests.registry import small_model
from tests.registry.creating import create_template
from tests.workers.inline import run_models

PAGE = "/templates/smollm2-135m-instruct/"
API = "/api/v1/templates/smollm2-135m-instruct/weights"


def put(client, **body):
    return client.put(API, body, content_type="application/json")


def test_the_default_is_the_revision_that_was_imported(signed_in, version, edit):
    edit(stop_strings=["#"])
    revision = version.provenance_revision
    assert weights.argument_for(version.template) == {"hub": SMOLLM, "revision": revision}
    assert signed_in.get(API).json() == {"kind": "imported", "name": SMOLLM, "revision": revision}
    assert f"Weights Edit {SMOLLM} @{revision[:12]}" in words(signed_in.get(PAGE)).replace("sEdit", "s Edit")


def test_a_template_from_elsewhere_has_none_and_says_where_to_choose(signed_in, author):
    create_template("small", small_model.template(), author)
    assert "None are named" in signed_in.get("/templates/small/").text
    form = signed_in.get("/model-runs/new/?template=small")
    assert "small names no weights" in form.text
    assert 'href="/templates/small/weights/"' in form.text


def test_each_choice_is_audited_once_and_a_run_keeps_the_one_it_started_with(signed_in, version, author):
    link = {"kind": "hub", "hub": " https://huggingface.co/org/tuned/tree/v2 ", "alias": "ignored"}
    for _ in range(2):
        assert signed_in.post(PAGE + "weights/", link).status_code == 302
    run = model_runs.start(version, model_runs.Plan(), author)
    assert put(signed_in, kind="alias", name="Tuned").json() == {
        "kind": "alias",
        "name": "tuned",
        "revision": "",
    }
    assert put(signed_in, kind="imported").json()["name"] == SMOLLM

    run.refresh_from_db()
    assert run.arguments["weights"] == {"hub": "org/tuned", "revision": "v2"}
    assert [each.summary for each in AuditEntry.objects.filter(action="weights.changed").order_by("pk")] == [
        "set the weights to org/tuned@v2",
        "set the weights to the alias tuned",
        "set the weights to the model that it was imported from",
    ]


@pytest.mark.parametrize(
    ("body", "reason"),
    [
        *(
            ({"kind": "hub", "name": name}, "not a hub name")
            for name in ("/models/a", "../a", "./a", "~/a", "")
        ),
        ({"kind": "hub", "name": "a/b", "revision": "../../c"}, "not a revision"),
        ({"kind": "hub", "name": "a/b@one", "revision": "two"}, "another"),
        ({"kind": "alias", "name": "/models/a"}, "An alias must"),
        ({"kind": "alias", "name": "a", "revision": "main"}, "Only a model on the hub"),
        ({"kind": "server", "name": "nope"}, "No server named"),
    ],
)
def test_a_path_or_a_wrong_name_is_refused(signed_in, template, body, reason):
    assert reason in put(signed_in, **body).json()["error"]["message"]
    assert weights.chosen(template) is None


def test_a_refused_form_keeps_what_was_typed(signed_in, template):
    response = signed_in.post(PAGE + "weights/", {"kind": "hub", "hub": "/a/<b>", "revision": "main"})
    assert response.status_code == 400
    assert 'value="/a/&lt;b&gt;"' in response.text
    assert 'value="hub" checked' in response.text


def test_another_templates_server_cannot_stand_in(signed_in, version, author):
    other = fork(version, "other", author).template
    Server.objects.create(name="theirs", template=other, url="https://llm.example", label="production")
    assert put(signed_in, kind="server", name="theirs").status_code == 400


def test_removing_the_server_fails_its_run_and_falls_back_on_nothing(signed_in, stand_in, version, admin):
    run = model_runs.start(version, model_runs.Plan(), admin)
    servers.remove(stand_in.server, admin)
    run_models()
    run.refresh_from_db()
    assert (run.state, run.error) == ("failed", weights.SERVER_GONE)
    assert "The server that stood in was removed" in signed_in.get(PAGE).text
    assert "names no weights" in signed_in.get("/model-runs/new/?template=smollm2-135m-instruct").text


def test_a_server_that_goes_to_another_template_stands_in_no_more(signed_in, stand_in, version, admin):
    queued, running = (model_runs.start(version, model_runs.Plan(), admin) for _ in range(2))
    lease, server = runs.claim(running.pk), stand_in.server
    other = fork(version, "other", admin).template
    servers.update(
        server, servers.Registration("shop", server.url, other, "production", "", None, True), admin
    )

    with pytest.raises(LeaseLostError):
        lease.renew()
    again = runs.retry(queued, admin)
    run_models()
    for run in (queued, running, again):
        run.refresh_from_db()
        assert (run.state, run.error) == ("failed", weights.SERVER_GONE)
    assert stand_in.prompts == []
    assert (signed_in.get(API).json()["name"], weights.chosen(other)) == ("", None)
    assert "serves another template" in signed_in.get(PAGE).text
    entry = AuditEntry.objects.filter(action="weights.changed").latest("pk")
    assert (entry.template, entry.details["before"]["name"]) == (version.template, "shop")


def test_a_server_that_gets_another_model_name_still_stands_in(stand_in, template, admin):
    server = stand_in.server
    servers.update(
        server, servers.Registration("eu", server.url, template, "production", "m", None, True), admin
    )
    assert weights.argument_for(template) == {"server": server.pk, "name": "eu"}


def test_a_hub_name_is_never_read_as_a_folder_of_the_worker(version, author, worker, tmp_path, monkeypatch):
    from rolecall.errors import LoadError
    from rolecall.formats import hub

    def refuse(repo, *_):
        raise LoadError(f"The hub has no {repo}.")

    (tmp_path / "private" / "model").mkdir(parents=True)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(hub, "download_matching", refuse)
    weights.choose(version.template, "hub", "private/model", "", author)
    run = model_runs.start(version, model_runs.Plan(), author)
    run_models()
    run.refresh_from_db()
    assert run.error == "The hub has no private/model."


def test_an_alias_waits_for_its_worker_and_its_folder_is_never_shown(
    signed_in, version, author, worker, tmp_path, monkeypatch
):
    weights.choose(version.template, "alias", "tuned", "", author)
    run = model_runs.start(version, model_runs.Plan(), author)
    run_models()
    assert "has the alias tuned" in signed_in.get(run.get_absolute_url()).text

    monkeypatch.setenv("ROLECALL_WEIGHTS", f"tuned={tmp_path}/gone/")
    run_models()
    page = signed_in.get(run.get_absolute_url()).text
    assert "The alias tuned in the worker" in page
    assert str(tmp_path) not in page


def test_the_setting_is_read_as_people_type_it(monkeypatch):
    monkeypatch.setenv("ROLECALL_WEIGHTS", " Big = /my models/a=b , small=/b,")
    assert environment.weights() == {"big": "/my models/a=b", "small": "/b"}
    for wrong in ("/a", "a=", "a=/b,A=/c", "a b=/c"):
        monkeypatch.setenv("ROLECALL_WEIGHTS", wrong)
        with pytest.raises(FieldError, match="ROLECALL_WEIGHTS must look like"):
            environment.validate()
