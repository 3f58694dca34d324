import shlex
import zipfile

from playwright.sync_api import expect

from tests.browser import sign_in


def test_the_export_page_follows_the_weights_and_keeps_them_across_tabs(page, live_server, version, viewer):
    sign_in(page, live_server.url, viewer)
    page.goto(live_server.url + version.get_absolute_url())
    page.get_by_role("link", name="Export", exact=True).click()
    page.get_by_label("Weights").fill("/models/my model.gguf")
    expect(page.locator("#pull")).to_contain_text("my model.gguf")
    page.get_by_role("button", name="llama.cpp").click()
    expect(page.locator("#start")).to_contain_text("llama-server")
    expect(page.locator("#to-do")).to_contain_text("Once the server is up")
    expect(page.locator("#notes").get_by_text("No flag changes a GGUF")).to_be_hidden()
    page.locator("#notes summary").click()
    expect(page.locator("#notes").get_by_text("No flag changes a GGUF")).to_be_visible()
    page.get_by_role("button", name="Copy the start command").click()
    assert "/models/my model.gguf" in shlex.split(page.evaluate("navigator.clipboard.readText()"))
    with page.expect_download() as download:
        page.get_by_role("link", name="Download zip").click()
    assert download.value.suggested_filename == "smollm2-135m-instruct-v1-llama-cpp.zip"
    assert zipfile.ZipFile(download.value.path()).namelist()


def test_a_result_appears_without_a_reload(page, live_server, server, author, conclude):
    sign_in(page, live_server.url, author)
    page.goto(live_server.url + server.get_absolute_url())
    expect(page.get_by_role("button", name="Verify now")).to_be_disabled()
    conclude(server, "unreachable", summary="Nothing listens there.")
    expect(page.get_by_text("Nothing listens there.")).to_be_visible()
    page.get_by_role("button", name="Verify now").click()
    expect(page.get_by_role("status")).to_contain_text("Checking it against v1")
