"""A model's own settings reach every export of a version in a registry."""

import dataclasses
import json

import pytest

from registry.models import Version
from registry.servers.queries import exports
from registry.versions.operations import files, templates, versions
from rolecall import bundle
from tests.client.test_commands import command, site  # noqa: F401
from tests.models import write_model
from tests.registry import small_model
from tests.registry.creating import create_template

CONFIG = json.loads(small_model.files()["tokenizer_config.json"]) | {"model_max_length": 77}
FILES = small_model.files() | {"tokenizer_config.json": json.dumps(CONFIG).encode()}


def length_in(folder):
    return json.loads((folder / "tokenizer_config.json").read_bytes()).get("model_max_length")


@pytest.mark.usefixtures("site")
def test_an_import_keeps_them_in_its_bundle_and_in_a_pulled_folder(command, tmp_path):  # noqa: F811
    for words in (
        f"import {write_model(tmp_path / 'model', FILES)} --name shop",
        "pull shop --out git",
        "export git --format hf --out from-git",
    ):
        assert command(*words.split())[0] == 0
    stored = bundle.parse(Version.objects.get().bundle.document)
    assert (length_in(tmp_path / "from-git"), "77" in stored.model_settings["tokenizer_config.json"]) == (
        77,
        True,
    )


@pytest.mark.usefixtures("site")
def test_a_version_whose_bundle_lacks_them_gets_them_from_its_files(command, author, tmp_path):  # noqa: F811
    unsaved = versions.prepare(small_model.template(), files.store_originals(FILES))
    unsaved = dataclasses.replace(unsaved, bundle=unsaved.bundle.model_copy(update={"model_settings": None}))
    version = templates.begin("shop", unsaved, author, "")
    assert "model_settings" not in version.bundle.document
    assert command("pull", "shop", "--format", "hf", "--out", "pulled")[0] == 0
    export = exports.build(version, "hf")
    assert (length_in(tmp_path / "pulled"), export.lacks_settings) == (77, False)
    assert export.files["tokenizer_config.json"] == (tmp_path / "pulled/tokenizer_config.json").read_bytes()


def test_the_page_does_not_say_that_nothing_is_lost_without_them(client, author):
    version = create_template("bare", small_model.template().replace(stop_strings=["bare"]), author)
    client.force_login(author)
    page = client.get(f"{version.get_absolute_url()}export/contents/", {"format": "hf"}).text
    assert ("nothing lost" in page, "were not at hand" in page) == (False, True)
