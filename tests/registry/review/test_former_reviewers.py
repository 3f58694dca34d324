"""A reviewer who is deactivated or demoted takes neither history nor open work with them."""

import pytest

from registry.people.operations import people
from registry.review.operations import releases, reviews
from registry.review.pages import change_list
from registry.review.queries import change_search
from tests.registry.review.pages.reading import words
from tests.registry.review.standing import missing


@pytest.fixture(params=["deactivated", "demoted"])
def leave(request, admin):
    if request.param == "deactivated":
        return lambda person: people.set_active(person, False, admin)
    return lambda person: people.set_role(person, "viewer", admin)


def waiting(user):
    return list(change_search.changes(change_search.Filters(waiting_for=user)))


def test_a_release_keeps_its_approvals(change, release, reviewer, leave, signed_in):
    release(change)
    leave(reviewer)
    assert '<span class="pill good push">approved v2' in signed_in.get(change.get_absolute_url()).text
    assert "1 approval" in words(signed_in.get("/changes/?state=released"))


def test_an_approval_that_ended_before_the_release_never_counts(
    change, author, reviewer, admin, leave, signed_in
):
    reviews.approve(change, change.round, reviewer)
    leave(reviewer)
    assert (list(missing(change, author)), waiting(admin)) == (["approvals"], [change])
    assert "approval of v2 not counted" in words(signed_in.get(change.get_absolute_url()))
    reviews.approve(change, change.round, admin)
    releases.release(change, change.round, author)
    people.set_active(reviewer, True, admin)
    people.set_role(reviewer, "reviewer", admin)
    assert change_list.rows([change.pk])[0].approvals == 1


def test_a_change_that_asked_only_them_waits_for_the_others(change, author, reviewer, admin, leave):
    reviews.request_reviews(change, [reviewer], author)
    assert (waiting(reviewer), waiting(admin)) == ([change], [])
    leave(reviewer)
    assert (waiting(reviewer), waiting(admin)) == ([], [change])


def test_a_reviewed_change_whose_author_has_left_waits_for_the_reviewers(change, author, reviewer, leave):
    reviews.approve(change, change.round, reviewer)
    assert waiting(reviewer) == []
    leave(author)
    assert waiting(reviewer) == [change]


def test_a_change_whose_only_review_was_dismissed_waits_for_the_reviewers(change, reviewer, admin):
    reviews.request_changes(change, change.round, reviewer, "No")
    assert waiting(admin) == []
    reviews.dismiss(change, reviewer, "Away", admin)
    assert waiting(admin) == [change]
