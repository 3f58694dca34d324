import json

import pytest
from django.templatetags.static import static
from django.urls import reverse
from tokenizers import Tokenizer
from tokenizers.processors import TemplateProcessing

from rolecall.formats import hf
from rolecall.formats.model_files import ModelFiles
from tests.browser import WINDOW, Console, sign_in
from tests.playground.screen import Screen
from tests.registry.creating import create_template


@pytest.fixture
def post(signed_in, version):
    """Posts a state to one of the page's actions."""

    def send(action, to=version, **state):
        url = reverse(f"playground:{action}", args=[to.template.name, to.number])
        return signed_in.post(url, json.dumps(state), content_type="application/json")

    return send


@pytest.fixture
def add_template(author):
    return lambda name, content: create_template(name, content, author, "Import")


@pytest.fixture(scope="module")
def module_tab(browser):
    """A new browser context costs three times as much as loading the page, so a module's tests share one."""
    context = browser.new_context(viewport=WINDOW, permissions=["clipboard-read", "clipboard-write"])
    console = Console()
    console.watch(context)
    yield context.new_page(), console
    context.close()


@pytest.fixture
def tab(module_tab, console, live_server, transactional_db):
    """The module's tab, which is emptied after each test and before the database is."""
    page, watching = module_tab
    watching.errors = console.errors
    console.allow("favicon.ico")  # which the image that the tab rests on asks for
    yield page
    for other in page.context.pages[1:]:
        other.close()
    page.unroute_all(behavior="ignoreErrors")
    page.context.set_offline(False)
    page.set_viewport_size(WINDOW)
    page.emulate_media(color_scheme="light")
    page.goto(live_server.url + static("registry/icon.svg"))
    page.evaluate("localStorage.clear(), sessionStorage.clear()")
    page.context.clear_cookies()


@pytest.fixture
def open_screen(live_server, version, author, new_page, tab):
    """Opens the playground: first in the module's tab, and then or with `options` in a browser of its own."""
    unused = [tab]

    def open_it(path="/playground/smollm2-135m-instruct/", user=author, **options):
        page = unused.pop() if unused and not options else new_page(**options)
        sign_in(page, live_server.url, user)
        page.goto(path if path.startswith("http") else live_server.url + path)
        return Screen(page).settled()

    return open_it


@pytest.fixture
def screen(open_screen):
    return open_screen()


@pytest.fixture
def smollm_adding_bos(smollm_files):
    """SmolLM2 with a tokenizer that opens every text with its BOS, as Llama's does."""
    tokenizer = Tokenizer.from_buffer(smollm_files.files["tokenizer.json"])
    tokenizer.post_processor = TemplateProcessing("<|im_start|> $A", special_tokens=[("<|im_start|>", 1)])
    files = {**smollm_files.files, "tokenizer.json": tokenizer.to_str().encode()}
    return hf.read(ModelFiles(files, smollm_files.provenance))
