import pytest

from playground.spelling import spell_inline, spell_piece


@pytest.mark.parametrize(
    ("piece", "shown"),
    [
        (b" the", " the"),
        (b" ", "<u>·</u>"),
        (b"  a", "<u>·</u><u>·</u>a"),
        (b"\t\r\n", "<u>→</u><u>␍</u><u>↵</u>\n"),
        (b"a\xf0\x9f", "a<u class=code>\\xf0</u><u class=code>\\x9f</u>"),
        ("\u200b\u00a0é".encode(), "<u class=code>U+200B</u><u class=code>U+00A0</u>é"),
        (b"\x00", "<u class=code>U+0000</u>"),
        (b"<b>&", "&lt;b&gt;&amp;"),
        (b"", "<u>∅</u>"),
    ],
)
def test_nothing_in_a_token_is_invisible(piece, shown):
    assert spell_piece(piece) == shown


def test_text_that_looks_like_a_mark_is_not_marked():
    assert spell_piece("↵·\\xf0".encode()) == "↵·\\xf0"


def test_inline_text_stays_on_one_line():
    assert spell_inline(" a\n") == "<u>·</u>a<u>↵</u>"
