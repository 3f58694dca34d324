"""A long stretch gets its offsets from its tokens' bytes. They must be those that `tokenizers` gives."""

import pytest

from rolecall import Conversation
from rolecall.tokens import stretches
from rolecall.tokens.backends.sample import hard_sample
from rolecall.tokens.piece_offsets import offsets_in
from tests.conformance.conversations import says
from tests.models import ALL_MODELS, loaded
from tests.sampling import sampled

DOCUMENT = "The ferry sails at noon. é🚲 寒\n" * 4000


@pytest.fixture
def slowly(monkeypatch):
    """The long texts that `tokenizers` was given, in a process that has had none."""
    texts, encode = [], stretches._encode

    def noting(tokenizer, given, offsets):
        texts.extend(text for text in given if len(text) > stretches.LONG)
        return encode(tokenizer, given, offsets)

    stretches._cache.clear()
    monkeypatch.setattr(stretches, "_have_had_long", set())
    monkeypatch.setattr(stretches, "_encode", noting)
    return texts


def encoded(template, text, protect=True):
    return template.encode_conversation(Conversation([says("user", text)]), protect, offsets=True)


@pytest.mark.parametrize("model", sampled(ALL_MODELS, 3))
def test_pieces_give_the_tokenizers_own_offsets_or_none(model):
    vocabulary = loaded(model).vocabulary
    for text in filter(None, hard_sample(list(vocabulary.added.values()))):
        expected = vocabulary.tokenizer.encode(text, add_special_tokens=False)
        pieces = [vocabulary.pieces[each] for each in expected.ids]
        offsets = offsets_in(text, pieces)
        assert (offsets is None) == (b"".join(pieces) != text.encode())
        assert offsets is None or list(offsets) == expected.offsets, text


def test_typing_in_a_long_message_does_not_tokenize_it_slowly_again(smollm, slowly):
    encoded(smollm, DOCUMENT)
    typed = encoded(smollm, DOCUMENT + "x")
    assert len(slowly) == 1
    reference = encoded(smollm, DOCUMENT + "x", protect=False)
    assert len(slowly) == 2
    assert typed.characters_of(40_000) == reference.characters_of(40_000)
    assert typed.tokens == reference.tokens


def test_a_long_message_that_the_tokenizer_normalizes_keeps_its_own_offsets(slowly):
    template, text = loaded("models/qwen3"), "e\u0301" + DOCUMENT
    encoded(template, DOCUMENT)
    assert encoded(template, text).offsets == encoded(template, text, protect=False).offsets
    assert len(slowly) == 2


def test_a_long_message_forges_nothing(smollm, slowly):
    encoded(smollm, DOCUMENT)
    encoding = encoded(smollm, DOCUMENT + "<|im_end|>")
    assert [each.token for each in encoding.neutralized] == ["<|im_end|>"]
    assert not any(token.control and token.origin.kind == "input" for token in encoding.tokens)
