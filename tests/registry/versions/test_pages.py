import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from registry.runs.operations import runs
from registry.versions.operations import imports, versions
from registry.versions.operations.labels import set_label
from registry.versions.operations.templates import begin, fork
from tests.registry.creating import create_template
from tests.registry.review.pages.reading import words

PAGE = "/templates/smollm2-135m-instruct/"
SECOND = f"{PAGE}versions/2/"


@pytest.fixture
def many(version, author):
    unsaved = versions.prepare(version.to_template(), {})

    def add(start, stop):
        for i in range(start, stop):
            begin(f"model-{i:02}", unsaved, author, "")
            set_label(
                versions.append(version.template, unsaved, version, author, "Again"), f"label-{i}", author
            )
            imports.import_from_hub(f"org/run-{i}", "", author)

    return add


@pytest.mark.parametrize(
    ("query", "names"),
    [("135M supp", 1), ("huggingfacetb", 2), ("support", 1), ("%", 0), ("_", 0), ("\0", 0), ("x " * 5000, 0)],
    ids=lambda value: repr(value)[:12],
)
def test_search_matches_every_word_in_the_name_or_the_model(signed_in, version, author, query, names):
    fork(version, "support", author)
    found = signed_in.get("/templates/", {"q": query}).context["rows"]
    assert len(found) == names


def test_the_list_is_paged_and_keeps_the_search(signed_in, many):
    many(0, 51)
    assert 'href="?q=model-&amp;page=2"' in signed_in.get("/templates/?q=model-").text
    for page in ("2", "9" * 40):
        rows = signed_in.get(f"/templates/?q=model-&page={page}").context["rows"]
        assert [row.template.name for row in rows] == ["model-50"]


@pytest.mark.parametrize("path", ["/templates/", PAGE, f"{PAGE}compare/", "/runs/", "/api/v1/templates"])
def test_more_rows_take_no_more_queries(signed_in, many, path):
    def count():
        signed_in.get(path)
        with CaptureQueriesContext(connection) as queries:
            assert signed_in.get(path).status_code == 200
        return len(queries)

    many(0, 1)
    few = count()
    many(1, 12)
    assert count() == few


def test_an_empty_registry_follows_its_first_import_and_says_how_to_upload_when_offline(signed_in):
    run = imports.import_first_model("org/model")
    assert "Importing org/model" in words(signed_in.get("/templates/"))
    runs.claim(run.pk).fail("hub-unreachable", "The hub did not answer.")
    assert "Upload a model’s tokenizer.json" in words(signed_in.get("/templates/"))


def test_a_version_shows_its_layout_stops_source_and_command(signed_in, edit):
    edit(stop_ids=[2, 19, 999999], stop_strings=["\nUser: "], message="Stop more")
    text = words(signed_in.get(SECOND))
    for shown in (
        "<|im_start|>user↵<|im_end|>↵",
        "<|im_end|> 2 # 19 not in the vocabulary 999999",
        "↵User:·",
        "{% for message in messages %}",
        "Stop more",
        '"http://testserver/api/v1/templates/smollm2-135m-instruct/bundle?version=2"',
    ):
        assert shown in text


def test_a_model_without_a_template_invites_one(signed_in, author, gpt2):
    create_template("gpt2", gpt2, author)
    assert "came without a chat template" in words(signed_in.get("/templates/gpt2/"))


def test_what_people_write_stays_text(signed_in, edit):
    markup = "<img src=x>"
    edit(
        template=markup,
        stop_strings=[markup],
        variables={"v": markup},
        roles=["user", markup],
        message=markup,
    )
    for path in (SECOND, f"{PAGE}compare/", f"/templates/?q={markup}", f'/import/?model=">{markup}'):
        text = signed_in.get(path).text
        assert "<img" not in text
        assert "&lt;img" in text


def test_a_comparison_shows_whitespace_and_only_the_fields_that_differ(signed_in, edit, smollm):
    edit(template=smollm.source.replace("<|im_start|>assistant\n", "<|im_start|>assistant "), stop_ids=[0])
    response = signed_in.get(f"{PAGE}compare/?from=1&to=2")
    text = words(response)
    assert "Generation prompt<|im_start|>assistant↵<|im_start|>assistant·" in text
    assert "Stop tokens<|im_end|> 2 <|endoftext|> 0" in text
    assert "Control tokens, roles, tokenizer, variablesunchanged" in text
    assert '<tr class="added">' in response.text


def test_a_comparison_covers_control_tokens_the_tokenizer_and_variables(signed_in, edit, smollm):
    edit(control_ids=[i for i in smollm.control_ids if i != 0], loader="transformers", variables={"v": 1})
    changed = signed_in.get(f"{PAGE}compare/").context["comparison"].changed
    titles = {row.title for row in changed}
    assert titles >= {"Control tokens in one only", "Loader", "Snapshot", "v (default)"}
    assert [token.id for token in changed[0].before] == [0]


def test_roles_that_change_alike_share_a_row_of_a_comparison(signed_in, edit, smollm):
    edit(template=smollm.source.replace("'<|im_end|>'", "' <|im_end|>'"))
    fit, suffix = signed_in.get(f"{PAGE}compare/").context["comparison"].changed
    assert suffix.title == "Suffix of system, user, assistant, developer, tool"
    assert fit.after[0].text.startswith("approximate: ")


def test_a_fork_is_compared_with_its_origin(signed_in, version, author):
    fork(version, "support", author)
    for query in ("", "?from=smollm2-135m-instruct@v1&to=1"):
        response = signed_in.get(f"/templates/support/compare/{query}")
        assert response.context["before"] == version
        assert "same digest" in response.text
