import pytest
from django.core.exceptions import PermissionDenied
from django.core.files.uploadedfile import SimpleUploadedFile

from registry.models import OriginalFile, Run
from registry.versions.operations import imports


def upload(client, files, name="mine"):
    sent = [SimpleUploadedFile(path, data) for path, data in files.items()]
    return client.post("/import/files/", {"name": name, "files": sent, "paths": list(files)})


@pytest.mark.parametrize(
    "model",
    [
        "Qwen/Qwen2.5-0.5B",
        " Qwen/Qwen2.5-0.5B@refs/pr/1 ",
        "https://huggingface.co/Qwen/Qwen2.5-0.5B/tree/main",
        "https://huggingface.co/Qwen/Qwen2.5-0.5B?library=vllm",
    ],
)
def test_a_template_is_named_after_its_model(signed_in, author, model):
    response = signed_in.post("/import/", {"model": model})
    run = Run.objects.get()
    assert response.url == run.get_absolute_url()
    assert (run.arguments["name"], run.author, run.state) == ("qwen2.5-0.5b", author, "queued")


@pytest.mark.parametrize(
    ("form", "reason"),
    [
        ({}, "not a hub name"),
        ({"model": "a/b\0"}, "NUL"),
        ({"model": "../folder"}, "not a hub name"),
        ({"model": "Llama 3 8B"}, "not a hub name"),
        ({"model": "a/b", "loader": "pickle"}, "loader"),
        ({"model": "a" * 301}, "over the limit"),
        ({"model": "a/b", "name": "two words"}, "must start with"),
        ({"model": "a/b", "name": "smollm2-135m-instruct"}, "already exists"),
    ],
)
def test_a_bad_import_is_refused_before_it_runs(signed_in, template, form, reason):
    response = signed_in.post("/import/", form)
    assert response.status_code == 400
    assert reason in response.text
    assert not Run.objects.filter(kind="import").exists()


def test_a_name_that_is_being_imported_is_taken(signed_in):
    signed_in.post("/import/", {"model": "a/b"})
    assert "is being imported now" in signed_in.post("/import/", {"model": "a/b"}).text


def test_an_upload_keeps_the_files_that_matter_and_their_folders(signed_in):
    files = {
        "m/Tokenizer.JSON": b"1",
        "m/additional_chat_templates/tool_use.jinja": b"2",
        "m/model.safetensors": b"weights",
    }
    upload(signed_in, files)
    kept = imports.uploaded_files(Run.objects.get()).files
    assert kept == {"tokenizer.json": b"1", "additional_chat_templates/tool_use.jinja": b"2"}
    assert OriginalFile.objects.count() == 2


@pytest.mark.parametrize("files", [{}, {"model.safetensors": b"weights"}])
def test_an_upload_without_a_tokenizer_says_what_to_choose(signed_in, files):
    response = upload(signed_in, files)
    assert response.status_code == 400
    assert not Run.objects.exists()
    assert "None of these files" in response.text


@pytest.mark.parametrize(("size", "status"), [(100, 302), (101, 400)])
def test_an_upload_past_the_limit_is_refused(signed_in, monkeypatch, size, status):
    monkeypatch.setenv("ROLECALL_MAX_TOKENIZER_BYTES", "100")
    assert upload(signed_in, {"tokenizer.json": b"x" * size}).status_code == status
    assert OriginalFile.objects.exists() == (status == 302)


def test_a_deactivated_account_cannot_import(outsider):
    with pytest.raises(PermissionDenied):
        imports.import_from_hub("a/b", "", outsider)
    with pytest.raises(PermissionDenied):
        imports.import_upload([("tokenizer.json", b"{}")], "mine", outsider)


def test_the_first_model_is_not_imported_twice_at_once(db):
    assert imports.import_first_model("a/b").author is None
    assert imports.import_first_model("a/b") is None


def test_the_first_model_is_only_for_an_empty_registry(template):
    assert imports.import_first_model("a/b") is None


def test_a_list_goes_on_past_a_bad_model_and_finds_free_names(signed_in):
    response = signed_in.post("/import/", {"model": "a/Llama-3.1\r\n../<b>\r\nb/Llama-3.1, A/llama-3.1"})
    assert sorted(run.arguments["name"] for run in Run.objects.all()) == ["b-llama-3.1", "llama-3.1"]
    assert response.context["given"]["model"] == "../<b>\nA/llama-3.1"
    assert "Started 2 imports" in response.text
    assert "../<b>" not in response.text
    assert signed_in.post("/import/", {"model": "a/x a/y"}).url == "/runs/"
    assert "goes with one model" in signed_in.post("/import/", {"model": "a/p a/q", "name": "n"}).text


@pytest.mark.parametrize(
    ("folder", "name"),
    [
        ("models/Llama-3.1", "llama-3.1"),
        ("tuned/checkpoint-500", "tuned-checkpoint-500"),
        ("hub/models--org--Some-1.5B/snapshots/0a1b", "some-1.5b"),
    ],
)
def test_an_upload_is_named_after_its_folder_and_other_files_get_a_number(signed_in, folder, name):
    statuses = [
        upload(signed_in, {f"{folder}/tokenizer.json": b"%d" % n}, "").status_code for n in (1, 1, 2, 3)
    ]
    assert statuses == [302, 400, 302, 302]
    found = [run.arguments["name"] for run in Run.objects.order_by("pk")]
    assert (found[0], len(set(found))) == (name, 3)
    assert found[2].startswith(f"{name}-")
    assert "Give the template a name" in upload(signed_in, {"tokenizer.json": b"1"}, "").text
