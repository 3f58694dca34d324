"""Tokenizers in the user's cache."""

import json
import os

import pytest
from tokenizers import Tokenizer, models

from rolecall.formats import loaders
from rolecall.formats.model_files import ModelFiles
from rolecall.io import cache
from rolecall.template.provenance import Provenance


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv(cache.SETTING, str(tmp_path / "cache"))
    return tmp_path / "cache"


def kept(name, data):
    return cache.kept("kind", [name], lambda: data)


@pytest.mark.parametrize("damage", [lambda data: data[:-1], lambda data: data + b"x", lambda _: b""])
def test_a_damaged_entry_is_made_again(damage):
    kept("a", b"first")
    assert kept("a", b"second") == b"first"
    path = cache.entry("kind", ["a"])
    path.write_bytes(damage(path.read_bytes()))
    assert kept("a", b"second") == kept("a", b"third") == b"second"


def test_an_entry_cannot_pass_for_another():
    kept("a", b"first")
    cache.entry("kind", ["a"]).rename(cache.entry("kind", ["b"]))
    assert kept("b", b"second") == b"second"


def test_a_cache_that_cannot_be_written_keeps_nothing(folder):
    folder.write_text("a file")
    assert [kept("a", b"first"), kept("a", b"second")] == [b"first", b"second"]


def test_what_was_used_longest_ago_makes_room(monkeypatch):
    monkeypatch.setattr(cache, "MAX_BYTES", 25_000)
    for moment, name in enumerate("ab"):
        kept(name, bytes(10_000))
        os.utime(cache.entry("kind", [name]), (moment, moment))
    kept("a", b"")
    kept("c", bytes(10_000))
    assert [cache.entry("kind", [name]).exists() for name in "abc"] == [True, False, True]


def test_files_loader_name_and_libraries_all_decide(folder, monkeypatch):
    pipeline = Tokenizer(models.BPE({"a": 0}, [])).to_str().encode()

    def entries_after(eos, loader, source=""):
        files = {"tokenizer.json": pipeline, "tokenizer_config.json": json.dumps({"eos_token": eos}).encode()}
        built = loaders.build(ModelFiles(files, Provenance(source)), loader)
        assert built.special_tokens == {"eos_token": eos}
        return len(list((folder / "built").iterdir()))

    assert entries_after("<a>", "file") == entries_after("<a>", "file", "other") == 1
    assert entries_after("<b>", "file") == 2
    assert entries_after("<b>", "transformers") == 3
    assert entries_after("<b>", "transformers", "org/model") == 4
    monkeypatch.setattr(loaders, "_builders", lambda: ["another version"])
    assert entries_after("<b>", "file") == 5
