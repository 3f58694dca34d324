import codecs

import pytest
from transformers import AutoTokenizer

import rolecall
from rolecall import LimitError, LoadError, TemplateError
from tests.conformance.conversations import ASK, says, text
from tests.models import loaded, write_model

NAMED = [{"name": "default", "template": "listed"}, {"name": "tool_use", "template": "listed tools"}]


@pytest.fixture
def model(smollm_files, tmp_path):
    """SmolLM2's folder, with some files and some entries of its tokenizer's config replaced."""

    def write(files=(), **config):
        config = smollm_files.json("tokenizer_config.json") | config
        return write_model(tmp_path, {**smollm_files.files, "tokenizer_config.json": config, **dict(files)})

    return write


@pytest.mark.parametrize(
    ("files", "entry", "expected"),
    [
        ({}, "config", {"default": "config"}),
        ({}, NAMED, {"default": "listed", "tool_use": "listed tools"}),
        ({"chat_template.jinja": "a\r\nb"}, NAMED, {"default": "a\nb"}),
        ({"additional_chat_templates/rag.jinja": "found"}, "config", {"rag": "found"}),
        (
            {"chat_template.jinja": "a", "additional_chat_templates/b.jinja": "b"},
            "c",
            {"default": "a", "b": "b"},
        ),
    ],
)
def test_files_take_precedence_as_in_transformers(model, files, entry, expected):
    folder = model(files, chat_template=entry)
    theirs = AutoTokenizer.from_pretrained(folder).chat_template
    assert (
        rolecall.load(folder).sources == expected == ({"default": theirs} if type(theirs) is str else theirs)
    )


def test_a_processors_template_comes_first(model):
    files = {"chat_template.json": {"chat_template": "processor"}, "chat_template.jinja": "tokenizer"}
    assert rolecall.load(model(files)).source == "processor"


def test_a_vision_models_media_stay_placeholders():
    template = rolecall.load("HuggingFaceTB/SmolVLM-256M-Instruct")
    image = {"type": "image", "url": "https://example.invalid/cat.png", "image": object()}
    encoding = template.encode([says("user", [image, *text("What is <image>?")])])
    assert [token.text for token in encoding.tokens if token.control].count("<image>") == 1
    assert "example.invalid" not in encoding.text


def test_stop_ids_come_from_every_config(model):
    files = {
        "generation_config.json": {"eos_token_id": [5, 6], "stop_strings": "END"},
        "config.json": {"eos_token_id": 7, "text_config": {"eos_token_id": [-1, 8, 5]}},
    }
    template = rolecall.load(model(files))
    assert (template.stop_ids, template.stop_strings) == ((5, 6, 7, 8, 2), ("END",))


def test_a_model_with_no_template_is_ready_for_one(gpt2):
    assert (gpt2.source, gpt2.layout, gpt2.stop_ids) == ("", None, (50256,))
    with pytest.raises(TemplateError, match="no chat template yet"):
        gpt2.render([ASK])
    assert gpt2.replace(template="{{ eos_token }}").encode([ASK]).ids == [50256]


def test_a_special_token_that_no_config_names_points_at_the_config(model):
    files = {"tokenizer_config.json": None, "special_tokens_map.json": None, "config.json": None}
    template = rolecall.load(model(files), template="{{ 'a' + pad_token }}")
    with pytest.raises(TemplateError, match=r"pad_token, which no tokenizer_config\.json"):
        template.render([ASK])


def test_the_two_loaders_can_disagree(smollm):
    assert smollm.encode_text("a  1").ids == [81, 256, 33]
    assert smollm.replace(loader="transformers").encode_text("a  1").ids == [81, 216, 216, 33]
    assert loaded("models/codellama-70b").loader == "file"


def test_the_configs_added_tokens_override_the_files(model, smollm_files):
    added = smollm_files.json("tokenizer_config.json")["added_tokens_decoder"]
    template = rolecall.load(model(added_tokens_decoder=added | {"2": added["2"] | {"rstrip": True}}))
    assert template.encode_text("<|im_end|>\n").ids == [2]


def test_without_a_tokenizer_json_transformers_builds_one(model, smollm_files):
    bpe = smollm_files.json("tokenizer.json")["model"]
    merges = "\n".join(merge if isinstance(merge, str) else " ".join(merge) for merge in bpe["merges"])
    files = {"tokenizer.json": None, "vocab.json": bpe["vocab"], "merges.txt": f"#version: 0.2\n{merges}\n"}
    template = rolecall.load(model(files))
    assert (template.loader, template.encode_text("a  1").ids) == ("transformers", [81, 216, 216, 33])


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_files_load_as_people_save_them(smollm, smollm_files, tmp_path, encoding):
    saved = {
        name.upper(): ("\n" + data.decode()).replace("\n", "\r\n").encode(encoding)
        for name, data in smollm_files.files.items()
    }
    assert all(data.startswith((codecs.BOM_UTF8, codecs.BOM_UTF16)) for data in saved.values())
    assert rolecall.load(write_model(tmp_path, saved)) == smollm


def test_remote_code_is_refused_with_a_remedy_and_never_run(model, tmp_path):
    code = f"open({str(tmp_path / 'ran')!r}, 'w')"
    folder = model({"own.py": code}, tokenizer_class="Own", auto_map={"AutoTokenizer": ["own.Own", None]})
    with pytest.raises(LoadError, match=r"needs remote code \(Own\).*convert the tokenizer"):
        rolecall.load(folder)
    assert rolecall.load(folder, loader="file").encode_text("a  1").ids == [81, 256, 33]
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize(
    ("files", "words"),
    [
        ({"tokenizer.json": None}, "no tokenizer.json"),
        ({"tokenizer.json": ""}, "tokenizer.json is empty"),
        ({"tokenizer.json": '{"version": "1.0", "added_tok'}, "tokenizer.json is not valid JSON.*cut short"),
        ({"tokenizer.json": "{}\n{}\n"}, "tokenizer.json is not valid JSON.*more than one value"),
        ({"tokenizer.json": {"model": 3}}, "tokenizer.json is not a tokenizer"),
        ({"chat_template.jinja": ""}, "chat_template.jinja is empty"),
        ({"tokenizer.json": "version https://git-lfs.example/spec/v1"}, "git lfs pull"),
        ({"generation_config.json": {"eos_token_id": "two"}}, "eos_token_id in generation_config.json"),
        ({"tokenizer_config.json": []}, "must hold a JSON object"),
        ({"tokenizer_config.json": {"chat_template": 3}}, "chat_template in tokenizer_config.json"),
        ({"chat_template.jinja": b"caf\xe9"}, "not UTF-8"),
    ],
)
def test_a_damaged_file_is_named(model, files, words):
    with pytest.raises(LoadError, match=words):
        rolecall.load(model(files))


def test_files_past_the_limit_are_refused(model, monkeypatch):
    monkeypatch.setenv("ROLECALL_MAX_TOKENIZER_BYTES", "1000")
    with pytest.raises(LimitError, match="ROLECALL_MAX_TOKENIZER_BYTES"):
        rolecall.load(model())


def test_a_path_that_is_no_model_says_what_to_give(model, tmp_path):
    with pytest.raises(LoadError, match="Give their folder"):
        rolecall.load(model() / "tokenizer.json")
    with pytest.raises(LoadError, match="no file or folder"):
        rolecall.load(str(tmp_path / "missing"))
