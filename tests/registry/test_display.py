from hypothesis import given, settings
from hypothesis import strategies as st

from registry.display import source, source_diff
from registry.templatetags.registry import visible

PARTS = ["{{", "}}", "{%", "%}", "{#", "#}", "{", "'", '"', "\\", "\n", " ", "if", "a"]
sources = st.lists(st.sampled_from(PARTS), max_size=12).map("".join)
quick = settings(derandomize=True, max_examples=200, deadline=None)


@quick
@given(sources)
def test_highlighting_keeps_every_character(text):
    assert "\n".join("".join(span.text for span in line) for line in source.highlight(text)) == text


def test_only_jinja_is_coloured():
    [line] = source.highlight("if {% if a == '%}' %} it's")
    assert [span for span in line if span.style] == [("keyword", "if"), ("string", "'%}'")]


@quick
@given(sources, sources)
def test_applying_a_diff_gives_the_new_source(before, after):
    lines = [line for hunk in source_diff.hunks(before, after) for line in hunk]
    removed = {line.old for line in lines if line.kind == "removed"}
    result = [text for number, text in enumerate(before.splitlines(True), 1) if number not in removed]
    for line in lines:
        if line.kind == "added":
            result.insert(line.new - 1, line.head + line.changed + line.tail)
    assert "".join(result) == after


def test_a_diff_marks_the_characters_that_changed_and_skips_far_lines():
    middle = "same\n" * 20
    first, last = source_diff.hunks(f"a b\n{middle}end", f"a  b\n{middle}end\n")
    assert (len(first), first[1].changed, last[-1].changed) == (5, " ", "\n")


def test_invisible_characters_are_named():
    assert "U+200B" in visible("a\u200bb")
