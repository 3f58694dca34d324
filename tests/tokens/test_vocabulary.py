def test_search_puts_an_id_and_an_exact_match_first(smollm):
    vocabulary = smollm.vocabulary
    assert vocabulary.search("2")[0] == 2
    assert vocabulary.search("im_end") == [2]
    assert vocabulary.text(vocabulary.search("Hello")[0]) == "Hello"
    assert vocabulary.search("no token spells this") == []


def test_part_of_a_character_is_shown_as_bytes(smollm):
    first = smollm.encode_text("🥶").ids[0]
    assert smollm.vocabulary.text(first).startswith("\\xf0")
    assert smollm.vocabulary.text(10**9) is None
