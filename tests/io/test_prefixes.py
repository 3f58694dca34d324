import pytest

from rolecall.io.prefixes import shared_length, shared_start


@pytest.mark.parametrize(
    ("one", "other", "length"), [("", "a", 0), ("ab", "abc", 2), ("abc", "axc", 1), ([1, 2], (1, 2), 2)]
)
def test_the_shared_length_ends_at_a_difference_or_with_the_shorter(one, other, length):
    assert shared_length(one, other) == shared_length(other, one) == length


def test_the_shared_start_is_that_of_every_text():
    assert shared_start("<|end|>", "<|eot|>", "<|end_of|>") == "<|e"
    assert shared_start("<s>") == "<s>"
