from datetime import timedelta

import pytest
from django.core.exceptions import PermissionDenied
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.urls import reverse
from django.utils import timezone

from registry.activity.operations import notifications
from registry.activity.queries import notices
from registry.activity.queries.mentions import mentioned
from registry.models import Notification
from registry.people.operations import people
from registry.review.operations import batches, changes, releases, reviews, siblings, threads
from tests.registry.creating import create_template

SCRIPT = "<script>alert(1)</script>"


@pytest.fixture
def told(db):
    """Who got what since the last call. Each is then marked read."""

    def news():
        unread = Notification.objects.filter(read_at=None)
        found = sorted(unread.values_list("user__username", "kind"))
        unread.update(read_at=timezone.now())
        return found

    return news


@pytest.fixture
def cast(viewer, reviewer, admin, outsider):
    pass


def revise(change, author):
    content = change.head.to_template().replace(stop_strings=[f"### {change.round}"])
    changes.revise(change, change.head, content, author)


def test_each_step_tells_those_whom_it_concerns(
    cast, change, version, author, reviewer, admin, release, told
):
    assert told() == [("admin", "opened"), ("reviewer", "opened")]
    reviews.request_reviews(change, [reviewer], author)
    assert told() == [("reviewer", "review-requested")]
    reviews.request_changes(change, change.round, reviewer, "Not yet")
    assert told() == [("author", "changes-requested")]
    revise(change, author)
    assert told() == [("reviewer", "revised")]
    reviews.approve(change, change.round, reviewer)
    assert told() == [("author", "approved")]
    reviews.dismiss(change, reviewer, "Away", admin)
    assert told() == [("reviewer", "review-dismissed")]
    reviews.approve(change, change.round, reviewer)
    told()
    revise(change, author)
    assert told() == [("reviewer", "approval-voided")]
    changes.close(change, author)
    assert told() == [("reviewer", "closed")]
    changes.reopen(change, author)
    assert told() == [("reviewer", "reopened")]
    release(change)
    assert told() == [("author", "approved"), ("reviewer", "released")]
    releases.roll_back(version, "production", "It rambles", admin)
    assert told() == [("author", "rolled-back"), ("reviewer", "rolled-back")]
    places = {notice.path for notice in notices.notices_of(notifications.inbox(reviewer))}
    assert places == {
        change.get_absolute_url(),
        reverse("registry:label", args=[version.template, "production"]),
    }


def test_a_comment_tells_participants_and_the_mentioned_once_each(cast, change, reviewer, admin, told):
    told()
    thread = threads.on_change(change, "@author and @Viewer, look. @reviewer @outsider @nobody", reviewer)
    assert told() == [("author", "mentioned"), ("viewer", "mentioned")]
    comment = threads.reply(thread, "Fine, @viewer", admin)
    assert told() == [("author", "commented"), ("reviewer", "commented"), ("viewer", "mentioned")]
    threads.edit(comment, "Fine, @viewer and @reviewer", admin)
    assert told() == [("reviewer", "mentioned")]
    threads.reply(thread, "One", admin)
    threads.reply(thread, "Two", admin)
    assert told().count(("viewer", "commented")) == 2


@pytest.mark.parametrize(
    ("text", "named"),
    [
        *[
            (text, True)
            for text in ("@viewer", "Ask @viewer.", "(@VIEWER)", "**@viewer**", "- a\n- @viewer?")
        ],
        *[(text, False) for text in ("`@viewer`", "```\n@viewer\n```", "me@viewer", "a/@viewer", "@viewers")],
    ],
)
def test_what_counts_as_a_mention(viewer, text, named):
    assert mentioned(text) == ({viewer.pk} if named else set())


def test_opening_with_a_request_for_review_is_one_notification(reviewer, propose, author, told):
    reviews.request_reviews(propose(), [reviewer], author)
    assert told() == [("reviewer", "review-requested")]


def test_a_later_request_is_a_deed_of_its_own(reviewer, propose, author, told):
    change = propose()
    Notification.objects.update(updated_at=timezone.now() - timedelta(minutes=1))
    reviews.request_reviews(change, [reviewer], author)
    assert told() == [("reviewer", "opened"), ("reviewer", "review-requested")]


def test_separate_changes_are_never_folded(reviewer, propose, told):
    propose()
    propose(stop_strings=["other"])
    assert told() == [("reviewer", "opened")] * 2


def test_a_batch_is_one_notification_that_leads_to_the_batch(reviewer, change, smollm, author, told):
    for name in ("medium", "large"):
        create_template(name, smollm, author, "Import")
    told()
    batch = siblings.propose(change, ["medium", "large"], author).batch
    assert told() == [("reviewer", "opened")]
    batches.approve(batch, dict(batch.changes.values_list("pk", "round")), reviewer)
    [notice] = notices.notices_of(notifications.inbox(author))
    assert notice.subject.endswith("and 2 more changes")
    assert notice.path == reverse("registry:batch", args=[batch.pk])


def test_a_lone_reviewer_is_told_when_review_becomes_possible(admin, author, viewer, told):
    people.set_role(author, "reviewer", admin)
    assert told() == [("admin", "review-possible")]
    [notice] = notices.notices_of(notifications.inbox(admin))
    assert (notice.subject, notice.sentence[:21]) == (
        "Your changes now need an approval",
        "author can now review",
    )
    people.set_role(viewer, "reviewer", admin)
    assert told() == []


def test_opening_one_marks_it_read_and_goes_to_the_comment(signed_in, change, viewer, author):
    comment = threads.on_change(change, "Hello", viewer).comments.get()
    assert "Notifications, 1 unread" in signed_in.get("/rules/").text
    response = signed_in.get(author.notifications.get().get_absolute_url())
    assert response.url == f"/changes/{change.pk}/#comment-{comment.pk}"
    assert "1 unread" not in signed_in.get("/rules/").text
    assert "Nothing is unread" in signed_in.get("/notifications/?show=unread").text
    assert "Hello" in signed_in.get("/notifications/").text


def test_nobody_reads_anothers_notification(reviewer, signed_in, change, author):
    theirs = reviewer.notifications.get()
    assert signed_in.get(theirs.get_absolute_url()).status_code == 404
    assert "No notifications yet" in signed_in.get("/notifications/").text
    with pytest.raises(PermissionDenied):
        notifications.mark_read(theirs, author)
    signed_in.post("/notifications/read/")
    assert notifications.unread(reviewer).count() == 1


def test_mark_all_read_spares_what_came_after_the_page(signed_in, change, viewer, author):
    thread = threads.on_change(change, "One", viewer)
    threads.reply(thread, "Two", viewer)
    seen = signed_in.get("/notifications/").context["newest_unread"]
    threads.reply(thread, "Three", viewer)
    signed_in.post("/notifications/read/", {"up_to": seen})
    assert [notice.excerpt for notice in notices.notices_of(notifications.unread(author))] == ["Three"]


def test_the_page_keeps_text_as_text_and_its_queries_constant(signed_in, propose, viewer, reviewer):
    change, counts = propose(SCRIPT), []
    viewer.username = SCRIPT
    viewer.save()
    for times in (1, 30):
        for number in range(times):
            threads.on_change(change, SCRIPT, viewer)
            reviews.request_changes(change, change.round, reviewer, f"{SCRIPT} {number}")
        with CaptureQueriesContext(connection) as queries:
            page = signed_in.get("/notifications/").text
        counts.append(len(queries))
    assert counts[0] == counts[1]
    assert SCRIPT not in page
    assert "&lt;script&gt;alert(1)&lt;/script&gt; commented" in page
