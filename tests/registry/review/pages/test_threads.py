"""Threads, and where the page puts them."""

import pytest

from registry.models import Comment, Thread
from registry.review.operations import threads
from tests.registry.review.pages.reading import words


@pytest.fixture
def long_change(propose, smollm):
    """It adds twenty lines, and leaves the first four of its base as they are."""
    return propose(template=smollm.source + "".join(f"{{# {n} #}}\n" for n in range(20)))


def rows_with_threads(page):
    hunks = page.context["comparison"].sources["default"].hunks
    return [(row.line.old, row.line.new) for hunk in hunks for row in hunk if row.threads]


def test_a_thread_is_started_answered_edited_and_resolved(propose, viewer, author, send, read):
    change = propose()
    started = send(viewer, change, "threads", body="Why `<s>`?")
    assert started.text.strip().startswith('<article class="thread"')
    thread, comment = Thread.objects.get(), Comment.objects.get()
    assert "Because" in words(send(author, change, f"threads/{thread.pk}/reply", body="Because"))
    assert "Only its author" in words(send(author, change, f"comments/{comment.pk}/edit", body="Mine"))
    assert "edited" in words(send(viewer, change, f"comments/{comment.pk}/edit", body="Why not?"))
    assert "resolved by author" in words(send(author, change, f"threads/{thread.pk}/resolve", resolved="yes"))
    assert "resolved" not in words(send(author, change, f"threads/{thread.pk}/resolve", resolved="no"))
    assert read(change).text.count(f'id="comment-{comment.pk}"') == 1


def test_a_line_thread_is_shown_at_its_line_on_either_side(long_change, viewer, send, read):
    for version, line in ((2, 1), (1, 6), (2, 20)):
        send(viewer, long_change, "threads", body="Look", version=version, source="default", line=line)
    assert rows_with_threads(read(long_change)) == [(1, 1), (6, None), (None, 20)]


def test_a_thread_is_shown_on_a_source_that_the_change_leaves_alone(propose, viewer, read):
    change = propose()
    assert "Comment on line 1" not in read(change).text
    assert "Comment on line 1" in read(change, query="?lines=all").text
    threads.on_line(change, change.head, "default", 1, "Look", viewer)
    assert rows_with_threads(read(change)) == [(1, 1)]


def test_a_thread_follows_its_line_or_is_marked_outdated(long_change, viewer, revise, read):
    for line in (9, 20):
        threads.on_line(long_change, long_change.head, "default", line, f"About {line}", viewer)
    revise(long_change, "{# 3 #}\n", "")
    page = read(long_change)
    assert rows_with_threads(page) == [(None, 19)]
    assert "{#·3·#}↵ viewer · line 9 of v2 · just now outdated About 9" in words(page)


def test_a_difference_thread_is_outdated_when_the_difference_goes(
    signed_in, propose, bad_source, viewer, send, revise
):
    change = propose(template=bad_source)
    url = f"{change.get_absolute_url()}tokens/"
    [(_, key, _)] = signed_in.get(url).context["differences"]
    send(viewer, change, "threads", body="Why 216?", difference=key)
    assert "true} viewer · just now Why 216?" in words(signed_in.get(url))
    revise(change, "<|im_start|>assistant ", "<|im_start|>assistant:")
    assert "outdated Why 216?" in words(signed_in.get(url))
    assert "no such token difference" in words(send(viewer, change, "threads", body="Late", difference=key))


def test_a_bad_comment_is_refused_and_leaves_no_thread(propose, viewer, send):
    change = propose()
    for fields, cause in (
        ({"body": " "}, "Write a comment"),
        ({"body": "a\0"}, "NUL"),
        ({"body": "a" * 20_001}, "limit"),
        ({"body": "a", "version": 2, "source": "default", "line": "x"}, "has no line"),
    ):
        assert cause in words(send(viewer, change, "threads", **fields))
    assert not Thread.objects.exists()


def test_a_thread_is_reached_only_through_its_own_change(propose, viewer, send):
    thread = threads.on_change(propose(), "Here", viewer)
    other = propose(stop_strings=["other"])
    assert send(viewer, other, f"threads/{thread.pk}/reply", body="There").status_code == 404
