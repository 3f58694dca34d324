"""Each rule's docstring is run: its bad example has the finding, and its good one does not."""

import json
import re

import pytest

import rolecall
from rolecall import Case, Conversation
from rolecall.checks import catalog
from tests.conformance.conversations import says
from tests.models import write_model

SETTING = re.compile(r"^(\w+) = (.+)$", re.MULTILINE)
OF_THE_MODEL = {
    "add_bos_token",
    "added_tokens",
    "special_added_tokens",
    "bos_token",
    "eos_token_id",
    "pad_token",
    "tokenizer_class",
}
SOUND_CONFIG = {"tokenizer_class": "PreTrainedTokenizerFast", "pad_token": "<|endoftext|>"}


def write_smollm(
    files, folder, add_bos_token=False, added_tokens=(), special_added_tokens=(), eos_token_id=2, **config
):
    tokenizer, config = (
        files.json("tokenizer.json"),
        files.json("tokenizer_config.json") | SOUND_CONFIG | config,
    )
    if add_bos_token:
        bos = config["bos_token"]
        ids = [tokenizer["model"]["vocab"][bos]]
        single = [{"SpecialToken": {"id": bos, "type_id": 0}}, {"Sequence": {"id": "A", "type_id": 0}}]
        tokenizer["post_processor"] = {
            "type": "TemplateProcessing",
            "single": single,
            "pair": single,
            "special_tokens": {bos: {"id": bos, "ids": ids, "tokens": [bos]}},
        }
    added = {
        str(49152 + n): {"content": text, "special": text in special_added_tokens}
        for n, text in enumerate((*added_tokens, *special_added_tokens))
    }
    config["added_tokens_decoder"] |= added
    written = {"tokenizer.json": tokenizer, "tokenizer_config.json": config}
    return write_model(folder, written | {"generation_config.json": {"eos_token_id": eos_token_id}})


@pytest.fixture(scope="module")
def sound(smollm_files, tmp_path_factory):
    folder = write_smollm(smollm_files, tmp_path_factory.mktemp("sound"))
    return rolecall.load(folder, template=catalog.sound_source())


@pytest.fixture
def findings_of(sound, smollm_files, tmp_path):
    def check(example, good):
        settings = {name: json.loads(value) for name, value in SETTING.findall(example)}
        model = {name: settings.pop(name) for name in OF_THE_MODEL & settings.keys()}
        pinned = settings.pop("pinned_ids", None)
        template = rolecall.load(write_smollm(smollm_files, tmp_path, **model)) if model else sound
        jinja, good = (SETTING.sub("", text).strip() for text in (example, good))
        cases = [Case("greeting", Conversation([says("user", "Hi")]), pinned)] if pinned else []
        return rolecall.check(template.replace(template=source_with(jinja, good)).replace(**settings), cases)

    return check


def source_with(jinja, good):
    """The sound source with this in the place of `good`. Any other example gets only its macro."""
    source = catalog.sound_source()
    if good in source:
        return source.replace(good, jinja, 1)
    return source[: source.index("{%- if tools %}")] + jinja


def test_the_sound_source_has_no_finding_and_nearly_every_capability(sound):
    report = rolecall.check(sound)
    assert report.findings == ()
    assert [capability.supported for capability in report.capabilities] == [
        capability.name not in ("results in any order", "documents") for capability in report.capabilities
    ]


@pytest.mark.parametrize("rule", catalog.rules().values(), ids=catalog.rules())
def test_a_rules_examples(findings_of, rule):
    found = [each for each in findings_of(rule.bad, rule.good).findings if each.rule == rule.name]
    assert found
    assert all(each.message.count("`") % 2 == each.remedy.count("`") % 2 == 0 for each in found)
    assert rule.name not in {each.rule for each in findings_of(rule.good, rule.good).findings}
