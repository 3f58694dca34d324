"""Comments. Each response holds only its thread, so that the rest of the page stays as it is."""

from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django_htmx.middleware import HtmxDetails

from registry.base import lookup
from registry.base.pages.context import user_of
from registry.models import Change, Comment, Role, Thread
from registry.review.operations import threads
from registry.review.pages.acting import action, field
from registry.review.pages.context import number
from registry.review.queries import anchors
from registry.versions.operations import diffs


@action(Role.VIEWER)
def start(request: HttpRequest, change: Change) -> HttpResponse:
    body, user = field(request, "body"), user_of(request)
    if "line" in request.POST:
        version = lookup.version_or_404(change.template, field(request, "version"))
        line = number(field(request, "line"))
        thread = threads.on_line(change, version, field(request, "source"), line, body, user)
    elif "difference" in request.POST:
        thread = threads.on_difference(change, field(request, "difference"), body, user)
    else:
        thread = threads.on_change(change, body, user)
    return _show(request, change, thread)


@action(Role.VIEWER)
def reply(request: HttpRequest, change: Change, thread_id: int) -> HttpResponse:
    thread = get_object_or_404(change.threads, pk=thread_id)
    threads.reply(thread, field(request, "body"), user_of(request))
    return _show(request, change, thread)


@action(Role.VIEWER)
def edit(request: HttpRequest, change: Change, comment_id: int) -> HttpResponse:
    comment = get_object_or_404(Comment, pk=comment_id, thread__change=change)
    threads.edit(comment, field(request, "body"), user_of(request))
    return _show(request, change, comment.thread)


@action(Role.AUTHOR)
def resolve(request: HttpRequest, change: Change, thread_id: int) -> HttpResponse:
    thread = get_object_or_404(change.threads, pk=thread_id)
    threads.set_resolved(thread, field(request, "resolved") != "no", user_of(request))
    return _show(request, change, thread, keep_open=False)


def _show(request: HttpRequest, change: Change, thread: Thread, keep_open: bool = True) -> HttpResponse:
    if not HtmxDetails(request):
        return redirect(f"{change.get_absolute_url()}#thread-{thread.pk}")
    every = anchors.place(change, diffs.stored(change.base, change.head))
    placed = next(each for each in every if each.thread == thread)
    context = {"change": change, "placed": placed, "keep_open": keep_open}
    return render(request, "review/change/thread.html", context)
