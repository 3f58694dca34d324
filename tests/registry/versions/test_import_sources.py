"""Importing a GGUF, a SentencePiece model and a template file, through the pages and the API."""

import json
import os
from pathlib import Path

import gguf
import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from playwright.sync_api import expect

import rolecall
from registry.models import Change, OriginalFile, Run
from registry.people.operations import tokens
from registry.versions.operations import imports, templates, upstream
from rolecall.formats.gguf import header_of_file
from rolecall.formats.model_files import ModelFiles
from tests.registry import small_model
from tests.registry.creating import create_template
from tests.registry.versions.test_browser import visit  # noqa: F401
from tests.registry.versions.test_upstream import hub  # noqa: F401
from workers import tasks

JINJA = "{% for m in messages %}<|start|>{{ m.role }}: {{ m.content }}<|pause|>{% endfor %}"
FASTCHAT = {"name": "mine", "roles": ["USER", "BOT"], "sep_style": "ADD_COLON_SINGLE", "sep": "<|pause|>"}
MLC = {"roles": {"user": "USER", "assistant": "BOT"}, "role_content_sep": "> ", "seps": ["<|pause|>"]}
SGLANG = {"name": "mine", "system": "S", "user": "U", "assistant": "A", "sep_style": "ADD_COLON_SINGLE"}
FILES = {
    "mine.jinja": (JINJA, "<|start|>user: Hi<|pause|>"),
    "fastchat.json": (json.dumps(FASTCHAT), "<|pause|>USER: Hi<|pause|>"),
    "mlc-chat-config.json": (json.dumps({"conv_template": MLC}), "USER> Hi<|pause|>"),
    "sglang.json": (json.dumps(SGLANG | {"sep": "|", "stop_str": "|"}), "S\n|U: Hi|"),
}
HI = [{"role": "user", "content": "Hi"}]
WEIGHTS = b"weights!" * 1000


@pytest.fixture
def base(author):
    return create_template("base", small_model.template(), author)


@pytest.fixture
def small_gguf(tmp_path):
    from tests import ggufs

    files = small_model.files()
    pipeline = json.loads(files["tokenizer.json"])
    pipeline["model"]["vocab"] |= {"Hi": 259}
    pipeline["model"]["merges"] = ["H i"]
    files = ModelFiles({"tokenizer.json": json.dumps(pipeline).encode()})
    path = ggufs.tiny(tmp_path / "Small-Q4_K_M.GGUF", files, JINJA, pre="gpt-2", bos=256, eos=258)
    with path.open("ab") as file:
        file.write(WEIGHTS)
    return path


def sent(name, data=None):
    return SimpleUploadedFile(name, FILES[name][0].encode() if data is None else data)


def imported():
    tasks.import_model(Run.objects.get(kind="import", state="queued").pk)
    run = Run.objects.filter(kind="import").latest("pk")
    assert run.version, run.error
    return run.version


@pytest.mark.parametrize("file", FILES)
def test_a_template_file_goes_on_the_tokenizer_of_a_template(signed_in, base, file):
    signed_in.post("/import/template/", {"base": "Base@v1", "name": "mine", "template_file": sent(file)})
    version = imported()
    assert version.to_template().render(HI) == FILES[file][1]
    assert version.snapshot_hash == base.snapshot_hash
    assert version.message == f"Import {file} on the tokenizer of base@v1"


def test_a_template_file_goes_on_uploaded_files_as_windows_saves_it(client, author):
    files = [sent(name, data) for name, data in small_model.files().items()]
    form = {"name": "mine", "files": files, "template_file": sent("MINE.JINJA", JINJA.encode("utf-16"))}
    bearer = {"Authorization": f"Bearer {tokens.create_token(author, 'CI', 'write')}"}
    assert client.post("/api/v1/imports/files", form, headers=bearer).status_code == 202
    assert imported().sources == {"default": JINJA}


@pytest.mark.parametrize(
    ("base_name", "data", "reason"),
    [
        ("other", b"x", "no template named"),
        ("base@v2", b"x", "has no version"),
        ("base@staging", b"x", "has no label"),
        ("base", None, "Choose a template file"),
        ("base", b" \r\n", "is empty"),
        ("base", b"\xff\xfd", "not UTF-8"),
        ("base", b"GGUF\3", "is a GGUF"),
        pytest.param("base", b"x" * 2_100_000, "ROLECALL_MAX_SOURCE_BYTES", id="large"),
    ],
)
def test_a_refused_form_names_the_cause_and_asks_for_its_file_again(signed_in, base, base_name, data, reason):
    file = {"template_file": sent("<b>.jinja", data)} if data else {}
    response = signed_in.post("/import/template/", {"base": base_name, "name": "mine"} | file)
    assert (response.status_code, OriginalFile.objects.count()) == (400, 0)
    assert reason in response.text.split('class="notice error"')[1].split("</p>")[0]
    assert f'value="{base_name}"' in response.text
    assert ("Choose &lt;b&gt;.jinja again" in response.text) == bool(data)


def test_an_unknown_field_fails_the_run_and_its_page_leads_back(signed_in, base):
    file = sent("<b>.json", json.dumps(FASTCHAT | {"seperator": "x"}).encode())
    page = signed_in.post("/import/template/", {"base": "base", "name": "mine", "template_file": file}).url
    tasks.import_model(Run.objects.get(kind="import").pk)
    text = signed_in.get(page).text
    assert "seperator" in text
    assert "/import/template/?base=base%40v1&amp;name=mine" in text
    assert "<b>.json" not in text


@pytest.mark.parametrize("path", ["/import/files/", "/api/v1/imports/files"])
def test_of_a_whole_gguf_only_the_header_is_stored(signed_in, small_gguf, path):
    signed_in.post(path, {"name": "mine", "files": sent(small_gguf.name, small_gguf.read_bytes())})
    assert imported().digest == rolecall.load(small_gguf).digest
    first_tensor = gguf.GGUFReader(small_gguf).tensors[0].field.offset
    assert [bytes(each.data) for each in OriginalFile.objects.all()] == [
        small_gguf.read_bytes()[:first_tensor]
    ]


@pytest.mark.parametrize(("length", "copies", "reason"), [(900, 1, "cut short"), (None, 2, "Send one GGUF")])
def test_a_cut_gguf_or_a_second_one_is_refused_at_once(signed_in, small_gguf, length, copies, reason):
    files = [sent(f"{n}.gguf", small_gguf.read_bytes()[:length]) for n in range(copies)]
    assert reason in signed_in.post("/import/files/", {"name": "mine", "files": files}).text
    assert (Run.objects.count(), OriginalFile.objects.count()) == (0, 0)


def test_a_model_with_only_a_sentencepiece_file_imports(signed_in, tmp_path):
    import sentencepiece

    with (tmp_path / "tokenizer.model").open("wb") as model:
        lines = iter(Path(rolecall.__file__).read_text().splitlines())
        options = {"vocab_size": 400, "model_type": "bpe", "byte_fallback": True, "minloglevel": 2}
        sentencepiece.SentencePieceTrainer.train(sentence_iterator=lines, model_writer=model, **options)
    data, jinja = (tmp_path / "tokenizer.model").read_bytes(), b"{{ messages[0].content }}{{ eos_token }}"
    form = {"name": "mine", "files": sent("tokenizer.model", data), "template_file": sent("a.jinja", jinja)}
    signed_in.post("/import/files/", form)
    reference = sentencepiece.SentencePieceProcessor(model_proto=data)
    assert imported().to_template().encode(HI).ids == reference.encode("Hi", add_eos=True)


@pytest.mark.parametrize(
    ("way", "file"), [("hub", "mine.jinja"), ("template", "fastchat.json"), ("fork", "mine.jinja")]
)
def test_a_check_of_upstream_keeps_the_files_jinja(signed_in, hub, author, file, way):  # noqa: F811
    def checked(files):
        hub.push(files)
        run = upstream.check(ours.template, author)
        tasks.check_upstream(run.pk)
        return Run.objects.get(pk=run.pk)

    form = {"name": "mine", "template_file": sent(file)}
    if way == "template":
        tasks.import_model(imports.import_from_hub("org/model", "base", author).pk)
        signed_in.post("/import/template/", form | {"base": "base"})
    else:
        signed_in.post("/import/", form | {"model": "org/model"})
    ours = templates.fork(imported(), "fork", author) if way == "fork" else imported()
    theirs = small_model.files(source="{{ messages[0].content }}")
    assert "alters nothing of the template" in checked(theirs).step
    theirs = small_model.files((*small_model.TOKENS, "<|new|>"), "{{ messages[-1].content }}")
    theirs["chat_template.json"] = json.dumps({"chat_template": {"default": "x", "tool_use": "y"}}).encode()
    assert "is proposed as change" in checked(theirs).step
    head = Change.objects.get().head
    assert head.sources == ours.sources
    assert head.to_template().vocabulary.id_of("<|new|>") == 259


@pytest.fixture
def choose(page, visit):  # noqa: F811
    visit("/import/files/")
    return page.get_by_label("Choose files").set_input_files


def test_the_browser_sends_only_the_header_of_a_huge_gguf(page, choose, tiny_gguf, tmp_path, monkeypatch):
    from registry.versions.operations import uploads

    huge, header, sizes = tmp_path / "Huge-Q4_K_M.gguf", header_of_file(tiny_gguf), []
    huge.write_bytes(header)
    os.truncate(huge, 40 * 10**9)
    read = uploads.read
    monkeypatch.setattr(
        uploads, "read", lambda got, paths: sizes.extend(f.size for f in got) or read(got, paths)
    )
    choose(huge)
    expect(page.locator("#chosen")).to_contain_text(f"header only: {len(header) / 1e6:.1f} MB of 40.0 GB")
    page.get_by_role("button", name="Import").click()
    page.wait_for_url("**/runs/*/")
    huge.unlink()
    assert sizes == [len(header)]
    assert Run.objects.get().arguments["name"] == "huge-q4_k_m"
    assert imports.uploaded_files(Run.objects.get()).files == {"model.gguf": header}


def test_the_browser_imports_a_folder_of_models_past_a_bad_one(page, choose, console, small_gguf, tmp_path):
    console.allow("400")
    for folder in ("Llama-3.1", "Llama-3.1/checkpoint-5", "other"):
        (tmp_path / "zoo" / folder).mkdir(parents=True)
        (tmp_path / "zoo" / folder / "tokenizer.json").write_text(folder)
    (tmp_path / "zoo/bad.gguf").write_text("version https://git-lfs")
    small_gguf.rename(tmp_path / "zoo/Tiny.gguf")
    page.get_by_label("Choose a folder").set_input_files(tmp_path / "zoo")
    expect(page.locator("#chosen li")).to_have_count(4)
    page.get_by_role("button", name="Import").click()
    expect(page.locator("#upload-error")).to_contain_text("1 of 4 could not be imported")
    expect(page.locator("#chosen li").first).to_contain_text("is not a GGUF")
    found = {run.arguments["name"]: run.arguments["source"] for run in Run.objects.all()}
    assert found == {"llama-3.1": "zoo/Llama-3.1", "other": "zoo/other", "tiny": "zoo/Tiny.gguf"}
    page.reload()
    page.get_by_label("Choose a folder").set_input_files(tmp_path / "zoo")
    expect(page.locator("#chosen li")).to_have_count(4)
    page.get_by_role("button", name="Import").click()
    expect(page.locator("#chosen li").last).to_contain_text("tiny is being imported now")


def test_the_browser_names_what_is_wrong_with_a_gguf_and_sends_nothing(page, choose, small_gguf, tmp_path):
    start = b"GGUF" + (3).to_bytes(4, "little") + bytes(8) + (1).to_bytes(8, "little")
    broken = {
        "is cut short": (small_gguf.read_bytes()[:900], 900),
        "is not a GGUF": (b"version https://git-lfs", 99),
        "damaged header": (start + bytes(8) + (77).to_bytes(4, "little"), 99),
        "ROLECALL_MAX_TOKENIZER_BYTES": (start + (10**9).to_bytes(8, "little"), 2 * 10**9),
    }
    page.get_by_label("Template name").fill("mine")
    for index, (reason, (data, size)) in enumerate(broken.items()):
        (path := tmp_path / f"{index}.gguf").write_bytes(data)
        os.truncate(path, size)
        choose(path)
        expect(page.locator("#upload-error")).to_contain_text(reason)
        page.get_by_role("button", name="Import").click()
    page.get_by_label("Template file").set_input_files(path)
    expect(page.locator("#template-file-error")).to_contain_text("ROLECALL_MAX_SOURCE_BYTES")
    path.unlink()
    assert not Run.objects.exists()
