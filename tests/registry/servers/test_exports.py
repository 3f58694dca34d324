import html
import io
import re
import shlex
import zipfile

import pytest

from registry.servers.queries import exports
from registry.versions.operations import labels
from registry.versions.operations.versions import save_version
from rolecall import exporting
from rolecall.formats.export import Target

API = "/api/v1/templates/smollm2-135m-instruct/export"
ODD = "/my models/$(id) <b>'x'.gguf"
# The tool's name reaches the prompt, and FastChat has no place for it.
TOOLS = "{% for tool in tools or [] %}{{ tool.function.name }}{% endfor %}"


def contents(client, version, **query):
    return client.get(f"{version.get_absolute_url()}export/contents/", query).text


def command(page, name):
    return html.unescape(re.search(f'<pre id="{name}" class="command">(.*?)</pre>', page, re.DOTALL)[1])


def unzipped(response):
    archive = zipfile.ZipFile(io.BytesIO(response.content))
    return {name: archive.read(name) for name in archive.namelist()}


@pytest.fixture
def with_tools(version, author):
    content = version.to_template().replace(template=TOOLS + version.sources["default"])
    return save_version(version.template, version, content, author).version


@pytest.mark.parametrize("kind", exporting.FORMATS)
def test_the_page_and_the_api_give_the_librarys_export(version, signed_in, kind):
    export = exporting.build(version.to_template(), kind, Target(version.template.name))
    assert unzipped(signed_in.get(API, {"format": kind, "lossy": "true"})) == dict(export.files)
    described = signed_in.get(f"{API}/description", {"format": kind}).json()
    assert (described["command"], described["losses"]) == (export.command, list(export.losses))
    assert [file["name"] for file in described["files"]] == list(export.files)
    page = contents(signed_in, version, format=kind)
    assert all(f"<code>{name}</code>" in page for name in export.files)
    assert not export.command or command(page, "start") == export.command


def test_a_lossy_export_must_be_asked_for(with_tools, signed_in, author):
    labels.set_label(with_tools, "staging", author)
    query = {"format": "fastchat", "label": "staging"}
    refused = signed_in.get(API, query)
    assert (refused.status_code, refused.json()["error"]["code"]) == (409, "lossy")
    assert "tool" in refused.json()["error"]["message"].lower()
    page = contents(signed_in, with_tools, format="fastchat")
    [(link, words)] = re.findall(f'href="({API}[^"]*)">([^<]*)', page)
    assert re.fullmatch(r"Download with \d+ loss(es)?", words)
    assert command(page, "pull").endswith("--lossy")
    assert signed_in.get(html.unescape(link))["Content-Disposition"].endswith('-v2-fastchat-lossy.zip"')


def test_the_name_of_the_weights_stays_text(version, signed_in):
    page = contents(signed_in, version, format="vllm", weights=ODD)
    assert ODD in shlex.split(command(page, "start"))
    assert f"--weights={ODD}" in shlex.split(command(page, "pull"))
    assert "<b>" not in page + signed_in.get(f"{version.get_absolute_url()}export/", {"weights": ODD}).text
    assert "in one line" in contents(signed_in, version, format="vllm", weights="a\nSYSTEM b")


def test_an_export_is_built_once(version, with_tools):
    exports._built.cache_clear()
    first = exports.build(version, "vllm")
    assert exports.build(version, "vllm") is first
    assert exports.build(with_tools, "vllm").files != first.files


@pytest.mark.parametrize(
    ("query", "status", "reason"),
    [
        ("format=tgi", 400, "'vllm'"),
        ("label=production", 400, "format"),
        ("format=vllm&label=staging", 404, "no label 'staging'"),
        ("format=vllm&version=9", 404, "no version"),
        ("format=vllm&version=1&label=production", 400, "not both"),
    ],
)
def test_a_bad_request_is_told_why(version, signed_in, query, status, reason):
    response = signed_in.get(f"{API}?{query}")
    assert response.status_code == status
    assert reason in response.json()["error"]["message"]


def test_the_address_follows_the_weights_and_a_relative_path_is_pointed_out(version, signed_in):
    address = f"{version.get_absolute_url()}export/"
    response = signed_in.get(f"{address}contents/", {"format": "vllm", "weights": "~/é"})
    assert response["HX-Replace-Url"] == f"{address}?format=vllm&weights=~%2F%C3%A9"
    assert "full path" in response.text
    assert "full path" not in contents(signed_in, version, format="vllm", weights=ODD)


def test_a_bundle_is_pulled_as_a_json_file_without_weights(version, signed_in):
    page = contents(signed_in, version, format="bundle", weights="org/model")
    assert command(page, "pull").endswith("--out smollm2-135m-instruct.json")
