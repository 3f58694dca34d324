import json
import pickle
import re

import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

import rolecall
from tests.client.folders.conftest import edit
from tests.models import CORPUS_MODELS, loaded, trl_templates

RESAVED = {
    "as written": lambda data: data,
    "CRLF": lambda data: data.replace(b"\n", b"\r\n"),
    "BOM": lambda data: data.decode("utf-8-sig").encode("utf-8-sig"),
    "UTF-16": lambda data: data.decode("utf-8-sig").encode("utf-16"),
    "one more newline": lambda data: data + b"\n",
    "no final newline": lambda data: data.rstrip(b"\n"),
}
PIECES = ["a", "\n", "\r\n", "\r", "\ufeff", "\0", "\x1b", "\x7f", "\u2028", "é", "'''", '"', "\\", " ", "#"]
texts = st.lists(st.sampled_from(PIECES), min_size=1, max_size=8).map("".join)
names = st.sampled_from(["default", "Default", "tool_use", "rag", "RAG", "../up", "a.b", "%41", "é"])
values = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False, allow_infinity=False) | texts,
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(texts, inner, max_size=3),
    max_leaves=4,
)
edits = st.fixed_dictionaries(
    {"template": st.dictionaries(names, texts, max_size=3)},
    optional={
        "variables": st.dictionaries(texts, values, max_size=3),
        "stop_ids": st.lists(st.integers(0, 60_000), max_size=3),
        "stop_strings": st.lists(texts, max_size=2),
        "control_ids": st.sets(st.integers(0, 30)),
        "roles": st.lists(texts, max_size=2).map(lambda roles: [*roles, "user"]),
        "allow": st.sampled_from([{}, {"user": ["<file_sep>"]}]),
    },
)


def files_in(folder):
    return [path for path in folder.rglob("*") if path.is_file()]


@given(edits, st.sampled_from(list(RESAVED)))
def test_any_template_reads_back_the_same_however_its_files_were_saved(base, write, changes, how):
    template = base.replace(**changes)
    # UTF-16 that starts with a NUL cannot be told from UTF-32.
    assume(
        how != "UTF-16"
        or not any(source.lstrip("\ufeff").startswith("\0") for source in template.sources.values())
    )
    folder = write(template)
    for path in files_in(folder):
        path.write_bytes(RESAVED[how](path.read_bytes()))
    back = rolecall.load(folder)
    assert (back.sources, back.roles, back.digest) == (template.sources, template.roles, template.digest)
    assert json.dumps(back.variables) == json.dumps(template.variables)
    assert (back.provenance, back.config_stops) == (base.provenance, base.config_stops)
    assert len({str(path).lower() for path in files_in(folder)}) == len(template.sources) + 1


@pytest.mark.parametrize("model", CORPUS_MODELS)
def test_a_real_model_reads_back_from_short_settings(write, model):
    folder = write(loaded(model))
    assert len((folder / "rolecall.toml").read_bytes()) < 2500
    assert rolecall.load(folder) == loaded(model)


def test_every_real_source_reads_back(base, write):
    template = base.replace(template=trl_templates())
    assert rolecall.load(write(template)) == template


def test_thousands_of_control_ids_are_one_range(base, write):
    template = base.replace(control_ids=range(5000))
    folder = write(template)
    assert 'add = ["17-4999"]' in (folder / "rolecall.toml").read_text()
    assert pickle.loads(pickle.dumps(rolecall.load(folder / "rolecall.toml"))) == template


def test_edits_by_hand_give_what_replace_gives(base, write):
    folder, source = write(base), "{% if messages[0].role == 'critic' %}!{% endif %}"
    (folder / "chat_template.jinja").write_text(source + "\n")
    (folder / "additional_chat_templates").mkdir()
    (folder / "additional_chat_templates/rag.jinja").write_text("b")
    edit(folder / "rolecall.toml", "stop_strings = []", 'stop_strings = ["\\n#"]')
    edit(folder / "rolecall.toml", "[variables]", "[variables]\nthink = false")
    changes = {"stop_strings": ["\n#"], "variables": {"think": False}}
    assert rolecall.load(folder) == base.replace(template={"default": source, "rag": "b"}, **changes)
    assert "critic" in rolecall.load(folder).roles


@pytest.mark.parametrize("preset", rolecall.PRESETS)
def test_a_layout_lasts_until_the_jinja_is_edited(base, write, preset):
    template = base.replace(layout=preset)
    folder = write(template)
    assert rolecall.load(folder).authored_layout == template.authored_layout
    edit(folder / "chat_template.jinja", "not text", "no text")
    assert rolecall.load(folder).authored_layout is None


def test_tools_and_reasoning_are_kept_and_edited_in_the_settings(base, write):
    parts = {"tools": {"calls": "tags"}, "reasoning": {}}
    template = base.replace(layout=rolecall.PRESETS["Gemma"].model_dump() | parts)
    folder = write(template)
    assert rolecall.load(folder).authored_layout == template.authored_layout
    edit(folder / "rolecall.toml", 'calls = "tags"', 'calls = "json"')
    (folder / "chat_template.jinja").unlink()
    assert "<arg_key>" not in rolecall.load(folder).source


def test_an_edited_layout_is_never_ignored(base, write):
    folder = write(base.replace(layout="ChatML"))
    edit(folder / "rolecall.toml", "trim = false", "trim = true")
    with pytest.raises(rolecall.FieldError, match="Remove that file to use the layout"):
        rolecall.load(folder)
    (folder / "chat_template.jinja").unlink()
    assert "| trim" in rolecall.load(folder).source


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("stop_ids", "stop_id", "no setting 'stop_id'"),
        ("stop_ids = [2]", 'stop_ids = ["2"]', "stop_ids.0"),
        ("stop_ids = [2]", "stop_ids = [-2]", "-2 is not one"),
        ("stop_ids = [2]", "stop_ids = [2", "not valid TOML"),
        ("stop_ids", "<<<<<<< HEAD\nstop_ids", "git's conflict markers"),
        ("format = 1", "format = 2", "Upgrade Rolecall"),
        ('"smollm2"', '"../me"', "name"),
        ("add = []", 'add = ["9-5"]', "neither a number nor a range"),
        ("add = []", 'add = ["0-9999999999"]', "more than 2,000,000"),
        ("add = []", "add = [999999]", "out of range"),
        ('file = "sha256:', 'file = "../sha256:', "tokenizer.file"),
        ('loader = "file"', 'loader = "transformers"', "no hash for the loader"),
        ("[variables]", "[variables]\nx = inf", "JSON"),
        ("[sources.default]", "[sources.rag]", "rag.jinja is missing"),
        ("[variables]", "[variables]\nx = " + "[" * 5000, "nest"),
    ],
    ids=lambda value: value[:30],
)
def test_bad_settings_are_named(base, write, old, new, message):
    folder = write(base)
    edit(folder / "rolecall.toml", old, new)
    with pytest.raises(rolecall.RolecallError, match=re.escape(message)):
        rolecall.load(folder)


def test_an_empty_source_and_a_link_to_another_kind_of_file_are_refused(base, write, tmp_path):
    file = write(base) / "chat_template.jinja"
    file.write_text("\n")
    with pytest.raises(rolecall.LoadError, match="is empty"):
        rolecall.load(file.parent)
    for name in ("notes.txt", "shared.jinja"):
        (tmp_path / name).write_text("text")
    file.unlink()
    file.symlink_to(tmp_path / "notes.txt")
    with pytest.raises(rolecall.LoadError, match="is a link"):
        rolecall.load(file.parent)
    file.unlink()
    file.symlink_to(tmp_path / "shared.jinja")
    assert rolecall.load(file.parent).source == "text"
