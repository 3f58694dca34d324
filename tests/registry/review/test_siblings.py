import re

import pytest
from django.core.exceptions import PermissionDenied
from django.db import connection
from django.test.utils import CaptureQueriesContext

from registry.base.errors import OperationError, StaleError, UnchangedError
from registry.models import Batch, Change, Review
from registry.review.operations import batches, changes, reviews
from registry.review.operations.siblings import outdated, update_outdated
from registry.review.operations.siblings import propose as propose_to
from registry.review.queries import siblings
from registry.versions.operations import labels
from registry.versions.operations.templates import fork
from tests.registry import small_model
from tests.registry.creating import create_template
from tests.registry.review.pages.reading import words
from tests.registry.small_model import SOURCE, TOKENS, stops

BRIEF = SOURCE.replace("helpful", "brief")


@pytest.fixture
def version(author):
    """Of the sibling `small`. `large` numbers its tokens otherwise, and `tiny` has no <|pause|>."""
    create_template("large", small_model.template(TOKENS[::-1]), author)
    create_template("tiny", small_model.template(TOKENS[:2]), author)
    create_template("other", small_model.template(source="{{ messages }}"), author)
    return create_template("small", small_model.template(), author)


@pytest.fixture
def origin(propose):
    return propose("Be brief", template=BRIEF)


@pytest.fixture
def batch(origin, author):
    return propose_to(origin, ["large", "tiny"], author).batch


def seen(batch):
    return dict(batch.changes.filter(state="open").values_list("pk", "round"))


def revise(name, by, **fields):
    change = Change.objects.get(template__name=name)
    return changes.revise(change, change.head, change.head.to_template().replace(**fields), by)


def head(name):
    return Change.objects.get(template__name=name).head


def queries(client, path):
    client.get(path)
    with CaptureQueriesContext(connection) as made:
        assert client.get(path).status_code == 200
    return len(made)


def test_siblings_are_listed_together_and_those_without_a_source_are_none(template, author, signed_in):
    bare = [create_template(name, small_model.template(source=""), author).template for name in ("a", "z")]
    assert not siblings.of(bare[0])
    assert [each.name for each in siblings.of(template)] == ["large", "tiny"]
    response = signed_in.get("/templates/")
    assert [row.template.name for row in response.context["rows"]] == [
        "a",
        "large",
        "small",
        "tiny",
        "other",
        "z",
    ]
    assert words(response).count("siblings with the same source") == 1
    assert len(signed_in.get("/templates/?siblings=small&q=l").context["rows"]) == 2
    assert 'href="/templates/tiny/"' in signed_in.get("/templates/small/").text


def test_an_edit_that_cannot_carry_over_is_refused_by_name(propose, signed_in):
    origin = propose(stop_ids=[257, 258])
    path, form = f"/changes/{origin.pk}/siblings/", {"round": 1, "siblings": ["tiny", "other"]}
    refused = signed_in.post(path, form)
    assert (refused.status_code, Batch.objects.count()) == (400, 0)
    assert "other was left out. It is not a sibling of small." in words(refused)
    text = words(signed_in.post(path, form | {"siblings": ["large", "tiny"]}, follow=True))
    assert "tiny was left out. Its tokenizer has no token <|pause|>" in text
    assert (stops(head("large")), head("large").stop_ids) == (["<|end|>", "<|pause|>"], [257, 256])


def test_proposing_twice_opens_each_change_once(batch, origin, author):
    propose_to(origin, ["large", "tiny"], author)
    assert sorted(batch.changes.values_list("head__number", flat=True)) == [2, 2, 2]


def test_a_released_change_still_goes_to_the_siblings_that_it_left(origin, release, author):
    release(origin)
    assert [change.head.sources for change in propose_to(origin, ["tiny"], author).changes] == [
        {"default": BRIEF}
    ]


def test_only_the_first_change_as_it_was_seen_is_carried(batch, origin, author, viewer):
    with pytest.raises(PermissionDenied):
        propose_to(origin, ["tiny"], viewer)
    with pytest.raises(StaleError):
        propose_to(origin, ["tiny"], author, seen=0)
    with pytest.raises(OperationError, match="Propose that one instead"):
        propose_to(Change.objects.get(template__name="large"), ["tiny"], author)


def test_a_later_version_is_carried_again_and_a_siblings_own_edit_stays(batch, author, reviewer, signed_in):
    revise("large", author, stop_strings=["own"])
    batches.approve(batch, seen(batch), reviewer)
    revise("small", author, template=BRIEF + "!")
    assert "2 other changes here have an earlier edit" in words(signed_in.get(f"/batches/{batch.pk}/"))
    signed_in.post(f"/batches/{batch.pk}/carry/", {"round": 2})
    assert [head(name).sources["default"] for name in ("large", "tiny")] == [BRIEF + "!"] * 2
    assert head("large").stop_strings == ["own"]
    assert all(review.round < review.change.round for review in Review.objects.all())
    with pytest.raises(UnchangedError):
        update_outdated(batch, author)


def test_a_later_version_that_conflicts_leaves_that_sibling_behind(batch, author):
    revise("large", author, template=SOURCE.replace("helpful", "kind"))
    revise("small", author, template=SOURCE.replace("helpful", "terse"))
    assert list(update_outdated(batch, author).refused) == ["large"]
    assert [change.template.name for change in outdated(batches.first(batch))] == ["large"]


def test_whoever_wrote_the_first_change_approves_none_of_its_copies(propose, reviewer, author):
    copied = propose_to(propose(by=reviewer, template=BRIEF), ["large"], author)
    with pytest.raises(PermissionDenied):
        reviews.approve(copied.changes[0], 1, reviewer)


def test_approval_is_all_or_nothing(batch, author, reviewer, admin):
    shown = seen(batch)
    revise("tiny", admin, stop_strings=["late"])
    for rounds in (shown, dict(list(shown.items())[:2]), {}):
        with pytest.raises(StaleError):
            batches.approve(batch, rounds, reviewer)
    for user in (admin, author):
        with pytest.raises(PermissionDenied):
            batches.approve(batch, seen(batch), user)
    assert not Review.objects.exists()
    assert len(batches.approve(batch, seen(batch), reviewer).changes) == Review.objects.count() == 3


def test_the_page_approves_all_and_releases_those_that_are_ready(batch, client, reviewer, author, run_checks):
    revise("tiny", author, stop_ids=[9000])
    run_checks()
    client.force_login(reviewer)
    page = f"/batches/{batch.pk}/"
    form = {"seen": re.findall('name="seen" value="(.*?)"', client.get(page).text)}
    assert "You have approved every open change" in words(client.post(f"{page}approve/", form, follow=True))
    text = words(client.post(f"{page}release/", form, follow=True))
    assert "Released small, large." in text
    assert "tiny was left out. v3 cannot be released yet." in text
    served = {
        c.template.name: labels.version_of(c.template, "production").number for c in batch.changes.all()
    }
    assert served == {"small": 2, "large": 2, "tiny": 1}


def test_a_member_shows_its_evidence_only_for_the_round_on_the_page(batch, signed_in, author, run_checks):
    revise("tiny", author, stop_ids=[9000])
    run_checks()
    path = f"/batches/{batch.pk}/changes/{head('tiny').changes.get().pk}/"
    text = words(signed_in.get(f"{path}?round=2"))
    for shown in (
        "conversations change",
        "no such token (9000)",
        "New:",
        "to fix or waive",
        "Approvals: 0 of 1",
    ):
        assert shown in text
    assert words(signed_in.get(f"{path}?round=1")).startswith("This change was updated")


def test_markup_stays_text(propose, author, signed_in, run_checks):
    markup = "<img src=x>"
    origin = propose(markup, template=SOURCE + markup, stop_strings=[markup])
    copied = propose_to(origin, ["large"], author)
    run_checks()
    page = f"/batches/{copied.batch.pk}/"
    form = f"/changes/{origin.pk}/siblings/"
    responses = [signed_in.get(path) for path in (page, f"{page}changes/{copied.changes[0].pk}/", form)]
    for response in (*responses, signed_in.post(form, {"round": 1, "siblings": [markup]})):
        assert "<img" not in response.text
        assert "&lt;img" in response.text


def test_more_siblings_take_no_more_queries(batch, origin, version, author, signed_in):
    paths = (f"/batches/{batch.pk}/", f"/changes/{origin.pk}/siblings/", "/templates/", "/templates/small/")
    few = [queries(signed_in, path) for path in paths]
    propose_to(origin, [fork(version, f"size-{i}", author).template.name for i in range(4)], author)
    assert [queries(signed_in, path) for path in paths] == few
