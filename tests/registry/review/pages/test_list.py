import pytest
from django.db import connection

from registry.models import Change, Review
from registry.review.operations import changes, reviews, threads
from tests.registry.review.pages.reading import MARKUP, queries_of, words


def titles(client, query=""):
    return [row.change.title for row in client.get(f"/changes/?{query}").context["rows"]]


def test_an_empty_list_says_how_to_begin(browse, author, viewer):
    assert "Open the playground" in words(browse(author).get("/changes/"))
    assert "Open the playground" not in words(browse(viewer).get("/changes/"))


def test_the_filters_narrow_the_list(browse, propose, author, reviewer):
    propose("First", stop_strings=["a"])
    propose("Second", by=reviewer, stop_strings=["b"])
    changes.close(propose("Third", stop_strings=["c"]), author)
    client = browse(reviewer)
    assert titles(client) == titles(client, "state=%00&page=x") == ["Second", "First"]
    assert titles(client, "state=closed") == ["Third"]
    assert titles(client, "state=all&author=AUTHOR") == ["Third", "First"]
    assert titles(client, "q=sec&template=smollm2-135m-instruct") == ["Second"]
    assert titles(client, "waiting=1") == ["First"]
    counts = client.get("/changes/?author=author").context["counts"]
    assert counts == {"open": 1, "released": 0, "closed": 1, "all": 2}
    assert "Did you mean smollm2-135m-instruct?" in words(client.get("/changes/?template=Smol"))
    assert "No open change matches" in words(client.get("/changes/?template=%00&author=%00&q=%00"))


def test_a_row_counts_only_the_approvals_that_stand(signed_in, propose, reviewer, admin, revise):
    change = propose()
    threads.reply(threads.on_change(change, "Why?", admin), "Because.", reviewer)
    reviews.approve(change, change.round, reviewer)
    assert "2 comments 1 of 1 approval" in words(signed_in.get("/changes/"))
    revise(change, "helpful", "kind")
    text = words(signed_in.get("/changes/"))
    assert ("v1 → v3 · for production" in text, "0 of 1 approval" in text) == (True, True)
    reviews.request_changes(change, change.round, admin, "No.")
    assert "changes requested" in words(signed_in.get("/changes/"))


def test_a_long_list_is_paged_and_takes_no_more_queries(signed_in, propose):
    first = propose()
    few = queries_of(signed_in, "/changes/")
    same = {name: getattr(first, name) for name in ("template", "label", "base", "head", "author")}
    Change.objects.bulk_create(Change(title=f"Change {n}", **same) for n in range(60))
    assert queries_of(signed_in, "/changes/") == few
    assert (len(titles(signed_in)), len(titles(signed_in, "page=2"))) == (50, 11)


@pytest.fixture
def sqlite_steps(db):
    steps = []
    connection.ensure_connection()
    connection.connection.set_progress_handler(lambda: steps.append(1), 100)
    yield steps
    connection.connection.set_progress_handler(None, 0)


def test_a_lists_work_grows_no_faster_than_a_reviewers_history(browse, propose, reviewer, sqlite_steps):
    first, client = propose(), browse(reviewer)
    same = {name: getattr(first, name) for name in ("template", "label", "base", "head", "author")}
    review = {"reviewer": reviewer, "verdict": "approve", "version": first.head, "round": first.round}

    def steps_with(more):
        added = Change.objects.bulk_create(Change(title="More", **same) for _ in range(more))
        Review.objects.bulk_create(Review(change=change, **review) for change in added)
        sqlite_steps.clear()
        assert titles(client, "waiting=1") == [first.title]
        return len(sqlite_steps)

    few = steps_with(100)
    assert steps_with(900) < 12 * few


def test_titles_and_filters_stay_text(signed_in, propose):
    propose(MARKUP)
    for query in ({}, {"q": MARKUP, "author": MARKUP, "template": MARKUP}):
        text = signed_in.get("/changes/", query).text
        assert ("<img" in text, "&lt;img" in text) == (False, True)
