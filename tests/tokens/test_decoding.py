import pytest
from hypothesis import given
from hypothesis import strategies as st

from rolecall import ConversationError, FieldError
from tests.models import ALL_MODELS, loaded


def ids_of(template, text):
    return template.encode_text(text).ids


def streamed(decoder, ids):
    return [*(decoder.feed(token_id) for token_id in ids), decoder.flush()]


@pytest.mark.parametrize("model", ALL_MODELS)
@given(text=st.text(" \nabHi.,'寒🥶é", max_size=20))
def test_decoding_gives_the_tokenizers_own_text_whole_or_streamed(model, text):
    template = loaded(model)
    ids = ids_of(template, text)
    expected = template.vocabulary.tokenizer.decode(ids, skip_special_tokens=False)
    assert template.decode(ids) == expected
    chunks = streamed(template.decoder(), ids)
    assert "".join(chunks) == expected
    assert not any("\ufffd" in chunk for chunk in chunks)


@pytest.mark.parametrize("model", ALL_MODELS)
@given(ids=st.lists(st.integers(0, 400), max_size=8), mode=st.sampled_from(["show", "hide", "hide-bos-eos"]))
def test_any_ids_decode_alike_whole_and_streamed(model, ids, mode):
    template = loaded(model)
    ids = [each for each in ids if each not in template.stop_ids]
    assert template.decode(iter(ids), mode) == "".join(streamed(template.decoder(mode), ids))


def test_a_character_is_held_until_it_is_whole(smollm):
    ids = ids_of(smollm, "🥶")
    assert len(ids) > 1
    assert streamed(smollm.decoder(), ids) == [""] * (len(ids) - 1) + ["🥶", ""]
    assert b"".join(map(smollm.piece, ids)) == "🥶".encode()


def test_sentencepiece_keeps_the_spaces_between_words():
    mistral = loaded("models/mistral-v1")
    ids = ids_of(mistral, "Hello big world")
    assert streamed(mistral.decoder(), ids) == ["Hello", " big", " world", ""]
    assert mistral.decoder(keep_leading_space=True).feed(ids) == " Hello big world"
    assert mistral.piece(ids[0]) == b" Hello"


def test_a_stop_id_ends_the_reply(smollm):
    decoder = smollm.decoder()
    assert decoder.feed(ids_of(smollm, "Done.<|im_end|>More")) == "Done."
    assert (decoder.done, decoder.stop, decoder.feed(ids_of(smollm, "More"))) == (True, 2, "")


def test_part_of_a_stop_string_is_held_back_until_it_is_decided(smollm):
    decoder = smollm.replace(stop_strings=["### Human:"]).decoder()
    assert decoder.feed(ids_of(smollm, "a ###")) == "a "
    assert decoder.feed(ids_of(smollm, " Hi ### Human")) == "### Hi "
    assert (decoder.feed(ids_of(smollm, ": more")), decoder.stop) == ("", "### Human:")


@given(text=st.text("ab#é", max_size=16), stops=st.lists(st.text("ab#é", min_size=1, max_size=3), max_size=3))
def test_a_reply_ends_at_the_first_stop_string_that_is_complete(smollm, text, stops):
    ends = [(at + len(stop), at) for stop in stops if (at := text.find(stop)) >= 0]
    expected = text[: min(ends)[1]] if ends else text
    assert "".join(streamed(smollm.replace(stop_strings=stops).decoder(), ids_of(smollm, text))) == expected


def test_a_stop_string_that_is_a_hidden_control_token_still_ends_the_reply(smollm):
    decoder = smollm.replace(stop_strings=["<|endoftext|>"]).decoder(control="hide")
    assert decoder.feed(ids_of(smollm, "a<|im_start|>b<|endoftext|>c")) == "ab"
    assert decoder.stop == "<|endoftext|>"


def test_no_call_changes_the_stop_lists(smollm):
    ids, strings = [2], ["END"]
    template = smollm.replace(stop_ids=ids, stop_strings=strings)
    ids.append(3)
    strings.append("more")
    template.decoder().feed(ids_of(smollm, "a END"))
    assert (template.stop_ids, template.stop_strings) == ((2,), ("END",))


@pytest.mark.parametrize(
    ("value", "words"), [(49152, "0 to 49151"), (-1, "out of range"), ("7", "not a token ID")]
)
def test_a_bad_id_is_named(smollm, value, words):
    with pytest.raises(ConversationError, match=words):
        smollm.decode([value])


def test_an_unknown_mode_is_refused(smollm):
    with pytest.raises(FieldError, match="hide-bos-eos"):
        smollm.decode([1], control="skip")
