"""Each disagreement between a derived mask and a twin's tags is one that docs/masks.md explains."""

from collections import Counter

import pytest

from tests.masks.twins import pairs_of, stops_of, twin_names


def disagreements(pair):
    (start, end), (tagged_start, tagged_end) = pair.derived, pair.tagged
    if tagged_end != end:
        yield "trailing whitespace" if pair.text[end:tagged_end].isspace() else f"unexplained: {pair}"
    if tagged_start < start:
        is_prompted = pair.text[tagged_start:start] in pair.prompt[-40:]
        yield "tags train on the prompt" if is_prompted else f"unexplained: {pair}"
    if tagged_start > start:
        header = pair.text[start - 10 : start]
        asked = pair.prompt[pair.prompt.rfind(header) + len(header) :]
        is_unprompted = header in pair.prompt[-60:] and not asked.startswith(pair.text[start:tagged_start])
        yield "tags skip unprompted text" if is_unprompted else f"unexplained: {pair}"


def tally(names):
    found = Counter()
    for name in names:
        pairs = list(pairs_of(name, stops_of(name)))
        assert pairs, name
        found.update(kind for pair in pairs for kind in list(disagreements(pair)) or ["same"])
        found["replies"] += len(pairs)
    return dict(found)


def test_all_102_twins_agree_or_differ_for_a_known_reason():
    assert len(twin_names()) == 102
    assert tally(twin_names()) == {
        "replies": 1235,
        "same": 519,
        "trailing whitespace": 706,
        "tags train on the prompt": 58,
        "tags skip unprompted text": 45,
    }


@pytest.mark.parametrize("name", ["gptoss", "olmo3_think", "phi4_mini", "qwen3", "mistral"])
def test_a_reply_ends_with_its_terminator_even_when_that_is_no_stop(name):
    with_stops, without = (list(pairs_of(name, stops)) for stops in (stops_of(name), ()))
    assert without
    assert [pair.derived for pair in without] == [pair.derived for pair in with_stops]
