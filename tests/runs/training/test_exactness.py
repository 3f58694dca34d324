"""A dataset run gives each row the IDs and the mask that `Template.encode` gives it."""

import json
from datetime import datetime
from functools import cache

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rolecall.errors import RolecallError
from rolecall.runs.rows.row import Row
from rolecall.runs.training import RowEncoder, whole
from rolecall.tokens.backends import choose
from rolecall.tokens.backends.reference import Reference
from rolecall.tokens.snapshot import LOADERS
from tests.models import ALL_MODELS, GPT2, PLAIN_SOURCE, SMOLLM, T5, loaded
from tests.sampling import sampled
from tests.tokens.backends.texts import texts, with_tokenizer

NOW = datetime(2025, 1, 31)
QWEN, MISTRAL, CODELLAMA = "models/qwen3", "models/mistral-v1", "models/codellama-70b"
TOKENIZERS = sampled(
    [(model, loader) for model in ALL_MODELS for loader in LOADERS],
    2,
    always=[(model, "file") for model in (SMOLLM, QWEN, CODELLAMA, T5)],
    ids="-".join,
)
# A reply starts and ends in the middle of ordinary text, so its mask rests on every offset before it.
UNMARKED = (
    "{{ bos_token or '' }}{% for m in messages %}{{ m.role }}:{{ m.content }}\n{% endfor %}"
    "{% if add_generation_prompt %}assistant:{% endif %}"
)


def chat(*contents):
    return [{"role": ("user", "assistant")[i % 2], "content": text} for i, text in enumerate(contents)]


def chats(template):
    added = [text for text, _ in template.vocabulary.added_texts.values()]
    names = [*template.special_tokens.values(), *added[:3], *added[-3:]]
    wide = ["".join(chr(ord(c) + 0xFEE0) if "!" <= c <= "~" else c for c in name) for name in names]
    usual, forging = texts(), texts(*names, *wide, *(name[:-1] for name in names))
    rows = [st.lists(each, min_size=1, max_size=5) for each in (usual, usual, forging)]
    return st.lists(st.one_of(rows).map(lambda contents: chat(*contents)), min_size=1, max_size=4)


def encoders(template):
    backends = {each.name: each for each in (choose(template), Reference(template.vocabulary.tokenizer))}
    return [RowEncoder(template, NOW, "all", backend=backend) for backend in backends.values()]


def assert_exact(encoder, batch):
    rows = [Row(number, {"messages": messages}) for number, messages in enumerate(batch, 1)]
    found = encoder.encode(rows)
    masks = found.tokens._replace(ids=found.mask).to_lists()
    examples = dict(zip(found.rows.tolist(), zip(found.tokens.to_lists(), masks, strict=True), strict=True))
    flags = {(each.row, each.flag) for each in found.flagged}
    for number, messages in enumerate(batch, 1):
        try:
            encoding = encoder.template.encode(messages, None, len(messages) % 2 == 1, NOW)
            expected = encoding.ids, encoding.assistant_mask
        except RolecallError:
            assert (number, "failed") in flags
            assert number not in examples
        else:
            assert examples.get(number) == expected, messages
            assert ((number, "neutralized") in flags) == bool(encoding.neutralized)


def assert_always_exact(template):
    tried = encoders(template)

    @settings(max_examples=min(settings().max_examples // 2, 60))
    @given(chats(template))
    def check(batch):
        for encoder in tried:
            assert_exact(encoder, batch)

    check()


@pytest.mark.parametrize("tokenizer", TOKENIZERS)
def test_rows_get_the_ids_and_mask_of_encode(tokenizer):
    assert_always_exact(loaded(*tokenizer))


@pytest.mark.parametrize("model", sampled(ALL_MODELS, 2))
def test_so_do_rows_with_no_control_tokens_between_their_messages(model):
    assert_always_exact(loaded(model).replace(template=UNMARKED))


@cache
def with_end_token(model, flag):
    """With its EOS matched in another way, and set between spaces."""
    template = loaded(model).replace(template=PLAIN_SOURCE.replace("{{ eos_token }}\n", " {{ eos_token }} "))
    added = json.loads(template.snapshot.read())["added_tokens"]
    eos = template.special_tokens["eos_token"]
    return with_tokenizer(template, added_tokens=[{**t, flag: t["content"] == eos} for t in added])


@pytest.mark.parametrize("flag", ["lstrip", "rstrip", "single_word", "normalized"])
@pytest.mark.parametrize("model", sampled([SMOLLM, MISTRAL], 1))
def test_so_do_rows_whose_control_tokens_depend_on_their_neighbours(model, flag):
    assert_always_exact(with_end_token(model, flag))


@pytest.mark.parametrize(
    ("model", "contents"),
    [
        (QWEN, ["\u0958" * 4, "e\u0301 " * 12]),
        (T5, ["½ " * 4, "a" + " " * 13 + "b"]),
    ],
)
def test_a_normalizer_that_lengthens_one_message_and_shortens_the_next_moves_no_mask(model, contents):
    for encoder in encoders(loaded(model).replace(template=UNMARKED)):
        assert_exact(encoder, [chat(*contents)])


@pytest.mark.parametrize(
    ("model", "loader"),
    [
        (SMOLLM, "file"),
        (QWEN, "file"),
        (MISTRAL, "file"),
        (MISTRAL, "transformers"),
        (CODELLAMA, "file"),
        (GPT2, "file"),
    ],
)
def test_ordinary_rows_go_through_the_back_end(model, loader, monkeypatch):
    monkeypatch.delattr(whole, "tokenize")
    encoder = RowEncoder(loaded(model, loader), NOW, "all")
    assert_exact(encoder, [chat("Ça va?", "Oui, 😀.\n\nEt toi?"), chat("One", "Two", "Three")])


def test_so_do_rows_that_nfc_changes(monkeypatch):
    monkeypatch.delattr(whole, "tokenize")
    batch = [chat("\u0958" * 4, "e\u0301 " * 12, "\u1112\u1161", "\u09df, \u212b"), chat("a", "\u0301b")]
    assert_exact(RowEncoder(loaded(QWEN), NOW, "all"), batch)


def test_nfc_that_joins_a_reply_to_its_prompt_moves_no_mask():
    template = loaded(QWEN).replace(template=UNMARKED.replace(":", ""))
    assert_exact(RowEncoder(template, NOW, "all"), [chat("Hi", "\u030c so", "e\u0301", "Yes")])


@pytest.mark.parametrize("model", [CODELLAMA, MISTRAL])
def test_a_reply_that_merges_with_its_prompt_is_flagged_without_encoding_the_prompt(model):
    source = "{% for m in messages %}{{ m.content }} <step> the{% endfor %}"
    template = loaded(model).replace(template=source)
    replies = ["re", " end", "m", ".", "é", "\n"]
    rows = [Row(number, {"messages": chat("Ça", reply)}) for number, reply in enumerate(replies)]
    prompt = template.encode(chat("Ça"), add_generation_prompt=True).ids
    merged = {i for i, r in enumerate(replies) if template.encode(chat("Ça", r)).ids[: len(prompt)] != prompt}
    flagged = RowEncoder(template, NOW).encode(rows).flagged
    assert {0, 2} <= merged == {each.row for each in flagged if each.flag == "serving"} < set(range(6))
