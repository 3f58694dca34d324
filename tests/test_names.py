"""What templates are called, and how people are told of a place in the input."""

import pytest

from rolecall import names
from rolecall.origin import place_and_path, place_of


@pytest.mark.parametrize("name", ["..", "a.", "a..b", ".a", "a/b", "a.json", "a.gguf", "a.jinja", "a" * 101])
def test_a_name_that_is_no_folder_or_looks_like_a_file_is_refused(name):
    assert names.problem_of(name)
    assert not names.problem_of(names.after(name))


@pytest.mark.parametrize(
    ("model", "name"),
    [
        ("Llama-3.1", "llama-3.1"),
        ("Qwen3-0.6B", "qwen3-0.6b"),
        ("Mon modèle.", "mon-modele"),
        ("模型", "model"),
    ],
)
def test_a_name_comes_from_the_model(model, name):
    assert (names.after(model), names.problem_of(name)) == (name, "")


@pytest.mark.parametrize(
    ("path", "place"),
    [
        ("messages[2].content", "message 3"),
        ("tools[1].function.name", "tool 2"),
        ("documents[0]", "document 1"),
        ("tools", "the tools"),
        ("x.y[0]", "the variable x"),
    ],
)
def test_places_count_from_one(path, place):
    assert place_of(path) == place
    assert place_and_path(path) == (place if path == "tools" else f"{place} ({path})")
