import gc
import sys
import weakref
from concurrent.futures import ThreadPoolExecutor

import pytest
from hypothesis import given
from hypothesis import strategies as st

from rolecall.tokens import pipelines, vocabulary
from rolecall.tokens.backends import choose
from tests.models import ALL_MODELS, GPT2, SMOLLM, T5, loaded
from tests.sampling import sampled
from tests.tokens.backends.texts import texts, with_tokenizer

BYTES = {"type": "ByteLevel", "add_prefix_space": False, "trim_offsets": True, "use_regex": False}
LOADABLE = sampled([model for model in ALL_MODELS if model != T5], 2, always=[SMOLLM])


def assert_exact(template, batch):
    """One wrong text must not be put right by a spot check, so fastokens has to be in charge still."""
    backend, tokenizer = choose(template), template.vocabulary.tokenizer
    expected = [each.ids for each in tokenizer.encode_batch_fast(batch, add_special_tokens=False)]
    assert backend.encode(batch).to_lists() == expected
    assert (backend.name, list(backend.notes)) == ("fastokens", [])


def splitting_at(pattern):
    steps = {"type": "Sequence", "pretokenizers": [pipelines.split(pattern), BYTES]}
    return with_tokenizer(loaded(GPT2), pre_tokenizer=steps)


@pytest.mark.parametrize("model", LOADABLE)
@given(batch=st.lists(texts(), max_size=8))
def test_gives_the_ids_of_tokenizers(model, batch):
    assert_exact(loaded(model), batch)


@given(batch=st.lists(texts("<s>", "</s>", " </s> ", "▁▁"), max_size=8))
def test_normalizers_stand_in_for_a_metaspace_step(batch):
    assert_exact(loaded("models/mistral-v1", "transformers"), batch)


def test_the_stand_in_for_metaspace_marks_only_the_start_of_a_long_prompt():
    template, text = loaded("models/mistral-v1", "transformers"), "  a\n  b</s>  c\n" + "\n  d  " * 30_000
    assert_exact(template, [text])
    expected = template.vocabulary.tokenizer.encode(text, add_special_tokens=False).ids
    assert choose(template, "cpu").current.encode_prompt(text) == expected


@pytest.mark.full
@pytest.mark.parametrize("model", [SMOLLM, "models/qwen3"])
def test_agrees_on_every_code_point_of_the_planes_in_use(model):
    points = [*range(0xD800), *range(0xE000, 0x34000), *range(0xE0000, 0xE0200)]
    assert_exact(loaded(model), [f"{c}'s a{c}\u0301 {c}123  {c}" for c in map(chr, points)])


@pytest.mark.parametrize(
    "text",
    ["a\x04b", "\U00050000", "  \u180e's", "\U00011de0's", "\U00016ff4's"],
    ids=["control byte", "byte with no token", "no space", "new digit", "new number"],
)
def test_a_text_that_it_rejects_or_misreads_goes_to_tokenizers_alone(text):
    assert_exact(loaded(SMOLLM), ["Before.", text, "", "After."])


def test_long_runs_are_exact():
    assert_exact(loaded(SMOLLM), [" " * 1_100_000 + "x", "a" * 100_000, " \n" * 50_000, "1" * 100_000])


def test_a_tokenizer_that_it_cannot_load_gets_tokenizers_and_a_note():
    backend = choose(loaded(T5))
    assert backend.name == "tokenizers"
    assert "fastokens cannot load this tokenizer" in backend.notes[0]


@pytest.mark.parametrize("pattern", [r"\h+|\S+", r"\S$| ", r"[[:alpha:]]+|\d+"])
def test_a_pattern_that_it_reads_in_another_way_fails_the_proof(pattern):
    backend = choose(splitting_at(pattern))
    assert backend.name == "tokenizers"
    assert "gave other IDs than tokenizers for the sample" in backend.notes[0]


def test_a_platform_without_fastokens_gets_tokenizers(monkeypatch):
    monkeypatch.setitem(sys.modules, "fastokens", None)
    backend = choose(splitting_at("plain"))
    assert backend.name == "tokenizers"
    assert "fastokens is not installed" in backend.notes[0]


def test_threads_and_versions_share_one_proof_for_as_long_as_the_tokenizer_is_kept():
    template = splitting_at(r" ?\p{L}+")
    with ThreadPoolExecutor(4) as pool:
        found = set(
            pool.map(choose, [template, template.replace(template="{{ messages }}")] * 4, ["cpu"] * 8)
        )
    assert len(found) == 1
    kept = weakref.ref(found.pop())
    assert kept().name == "fastokens"
    del vocabulary._recent[template.snapshot.hash], template
    gc.collect()
    assert kept() is None
