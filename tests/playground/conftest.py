import json

import pytest
from django.urls import reverse
from tokenizers import Tokenizer
from tokenizers.processors import TemplateProcessing

from registry.operations.templates import create_template
from rolecall.formats import hf
from rolecall.formats.model_files import ModelFiles
from tests.browser import sign_in
from tests.playground.screen import Screen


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


@pytest.fixture
def open_screen(live_server, version, author, new_page):
    """Opens the playground in a browser of its own."""

    def open_it(path="/playground/smollm2-135m-instruct/", user=author, **options):
        page = new_page(**options)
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
