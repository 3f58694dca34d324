"""Each limit, where people meet it: the playground, the API, an upload and the client."""

import dataclasses
import gzip
import itertools
import json
import re
from functools import cache

import httpx
from django.core.files.uploadedfile import SimpleUploadedFile
from django.test import Client

from registry.models import Dataset, User, Weights, Worker
from rolecall import LimitError, limits
from rolecall.client.remote import Remote
from rolecall.tokens.pipelines import replace
from rolecall.tokens.snapshot import Snapshot
from tests.capped import MB
from tests.formats.gguf.files import small as small_gguf
from tests.limits import inputs
from tests.limits.cases import tries
from tests.limits.inputs import COUNT, HI
from tests.playground import samples
from tests.registry import small_model
from tests.registry.creating import create_template

VERSION = "/templates/demo/versions/1"
_names = (f"name-{number}" for number in itertools.count())


@cache
def client():
    author = User.objects.create_user("author", role="author")
    template = create_template("demo", small_model.template(), author).template
    Weights.objects.create(template=template, kind="hub", name="owner/model")
    signed_in = Client(headers={"host": "localhost"})
    signed_in.force_login(author)
    return signed_in


def api(path, form=None, **body):
    given = (form,) if form else (json.dumps(body, ensure_ascii=False), "application/json")
    response = client().post(f"/api/v1{path}", *given)
    if response.status_code == 413:
        raise LimitError(response.json()["error"]["message"])
    assert response.status_code < 300, response.text[:500]
    return response.json()


def encode(source, messages=HI):
    return api(f"{VERSION}/encode", conversation=messages, edit={"template": source})["text"]


def preview(source, given=None):
    state = {"input": given or samples.pasting(HI), "edits": samples.source(source)}
    facts = samples.facts(client().post("/playground/demo/versions/1/preview/", state, "application/json"))
    if "error" in facts:
        raise LimitError(facts["error"]["message"])
    # The page is sent only the start of a long prompt, and asks for the whole to copy it.
    return client().post("/playground/demo/versions/1/prompt/", state, "application/json").json()["text"]


def submit(path, **form):
    response = client().post(path, form)
    if response.status_code == 400:
        raise LimitError(re.search(r">([^<>]*is over the limit[^<>]*)<", response.text)[1])
    assert response.status_code == 302


def upload_rows(data):
    *rows, last = api("/datasets", {"file": SimpleUploadedFile("rows", data)})["preview"]
    if last["error"]:
        raise LimitError(last["error"])
    return len(rows) + 1


def uploads(files):
    return [SimpleUploadedFile(name, data) for name, data in files.items()]


@tries(limits.SOURCE)
def playground_source(size, folder):
    assert preview(inputs.source(size)) == "Hi"


@tries(limits.SOURCE)
def api_source(size, folder):
    assert api("/templates/demo/versions", parent=1, edit={"template": inputs.source(size)})


@tries(limits.PLAYGROUND, slack=2, full=True)
@tries(limits.PLAYGROUND, lowered=10_000, slack=2)
def playground_input(size, folder):
    text = "é" * (size // 2 - 2)
    assert preview(samples.ECHO, samples.saying(text)) == text


@tries(limits.PLAYGROUND, slack=200, full=True)
@tries(limits.PLAYGROUND, lowered=10_000, slack=200)
def api_prompt(size, folder):
    assert len(encode(samples.ECHO, inputs.saying(size)).encode()) == size


@tries(limits.CONVERSATION, slack=200)
def api_case(size, folder):
    assert api("/templates/demo/cases", name=next(_names), conversation=inputs.saying(size))


@tries(limits.CONVERSATION, slack=2)
def uploaded_row(size, folder):
    assert upload_rows(inputs.ROW + inputs.row(size)) == 2


@tries(limits.MESSAGES)
def playground_messages(count, folder):
    assert preview(samples.ECHO, samples.pasting(HI * count)) == "Hi" * count


@tries(limits.MESSAGES)
def api_messages(count, folder):
    assert encode(COUNT, HI * count) == str(count)


@tries(limits.NESTING)
def playground_nesting(depth, folder):
    assert preview(COUNT, samples.pasting(inputs.nested(depth))) == "1"


@tries(limits.NESTING)
def api_nesting(depth, folder):
    assert encode(COUNT, inputs.nested(depth)) == "1"


@tries(limits.OUTPUT, lowered=10_000)
def playground_output(size, folder):
    assert len(preview(inputs.writing(size))) == size


@tries(limits.OUTPUT, lowered=10_000)
def api_output(size, folder):
    assert len(encode(inputs.writing(size))) == size


@tries(limits.RENDER_TIME, lowered=1)
def playground_loop(seconds, folder):
    assert preview(inputs.looping(seconds > limits.RENDER_TIME.value)) == "Hi"


@tries(limits.RENDER_MEMORY, lowered=200 * MB, slack=0.5)
def api_memory(size, folder):
    assert encode(inputs.hoarding(size)) == "Hi"


@tries(limits.TOKENIZER, lowered=MB)
def api_tokenizer(size, folder):
    assert api("/imports/files", {"name": next(_names), "files": uploads(inputs.model_files(size))})


@tries(limits.TOKENIZER, lowered=MB)
def page_gguf(size, folder):
    files = uploads({"m.gguf": inputs.gguf_header(size) + b"weights"})
    submit("/import/files/", name=next(_names), files=files)


@tries(limits.TOKENIZER_MEMORY, lowered=100 * MB, slack=0.9)
def uploaded_gguf_tokens(size, folder):
    """Finding a control token in a text takes a table of 20 bytes or more for each of its own."""
    is_bomb = size > limits.TOKENIZER_MEMORY.value
    path = small_gguf(folder / "m.gguf", ("<s>", "<end>", "<" + "x" * (size // 20 if is_bomb else 5) + ">"))
    assert api(f"{VERSION}/tokenizer/files", {"files": uploads({"m.gguf": path.read_bytes()})})


@tries(limits.TOKENIZER_TIME, lowered=3)
def edited_slow_tokenizer(seconds, folder):
    """Its steps take many seconds over a text with a rare character, and no time over any other."""
    steps = [replace("\x01", "X" * 5000), *[replace("X(?=.*Y)", "X", "Regex")] * 500]
    content, name = small_model.template(), next(_names)
    pipeline = json.loads(content.snapshot.read())
    if seconds > limits.TOKENIZER_TIME.value:
        pipeline["normalizer"] = {"type": "Sequence", "normalizers": steps}
    content = dataclasses.replace(content, snapshots={"file": Snapshot.of(json.dumps(pipeline).encode())})
    client()
    create_template(name, content, User.objects.get())
    assert api(f"/templates/{name}/versions/1/vocabulary", add=["<new>"])


@tries(limits.DATASET, lowered=MB)
def api_dataset(size, folder):
    assert upload_rows(inputs.rows(size)) == 10


@tries(limits.DATASET, lowered=MB)
def page_dataset(size, folder):
    submit("/datasets/new/", file=SimpleUploadedFile("rows", inputs.rows(size)))
    assert Dataset.objects.latest("pk").size == size


@tries(limits.UNPACKED, lowered=MB)
def uploaded_gzip(size, folder):
    assert upload_rows(gzip.compress(inputs.rows(size))) == 10


@tries(limits.EXPANSION, slack=0.08)
def uploaded_gzip_growth(times, folder):
    assert upload_rows(inputs.growing(times)) == 3


@tries(limits.OPENING, lowered=1)
def uploaded_blank_lines(seconds, folder):
    assert upload_rows(inputs.blank_lines(seconds > limits.OPENING.value)) == 1


@tries(limits.PARQUET_MEMORY, lowered=200 * MB, slack=0.6)
def uploaded_parquet(size, folder):
    submit("/datasets/new/", file=SimpleUploadedFile("rows", inputs.repeating(size)))
    assert Dataset.objects.latest("pk").preview[0]["body"]


@tries(limits.PROMPTS)
def api_sample(count, folder):
    upload_rows(inputs.ROW)
    assert api(
        f"{VERSION}/model-runs", prompts="dataset", dataset=Dataset.objects.latest("pk").pk, rows=count
    )


@tries(limits.REPLY)
def api_reply(count, folder):
    Worker.objects.create(name=next(_names), queues=["models"], device="cpu")
    assert api(f"{VERSION}/generations", conversation=HI, max_tokens=count)


@tries(limits.BUNDLE, lowered=MB)
def client_download(size, folder):
    registry = httpx.MockTransport(lambda request: httpx.Response(200, content=b" " * size))
    with Remote("http://registry.invalid", "token") as remote:
        remote._http._transport = registry
        assert len(remote.download("/").body) == size
