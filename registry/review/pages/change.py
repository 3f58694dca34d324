"""A change's page. It shows one round, and its fragments refuse to load a later one."""

from collections import defaultdict
from typing import Any, NamedTuple

from django.db.models import Max
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_safe

from registry.base import lookup
from registry.base.pages.context import user_of
from registry.models import Change, Review, Role, User, Version
from registry.review.operations import reviews
from registry.review.pages.context import change_or_404, gate_context, is_stale, number
from registry.review.pages.timeline import Timeline
from registry.review.queries import anchors, siblings
from registry.review.queries.anchors import Placed
from registry.review.queries.gate import Gate
from registry.runs.queries import worker_status
from registry.versions.operations import diffs
from registry.versions.pages import compared
from registry.versions.queries import version_warnings
from rolecall.comparison import Comparison
from rolecall.errors import RolecallError

_MOST_RUNS = 4


class Standing(NamedTuple):
    user: User
    review: Review | None
    is_voided: bool
    is_asked: bool


class Reviewers:
    def __init__(self, gate: Gate) -> None:
        change = gate.change
        given = {r.reviewer: r for r in gate.reviews}
        asked = list(change.requested.order_by("username")) if change.is_open else []
        counting = {*gate.approvals, *gate.requests}
        self.standings = [
            Standing(user, given.get(user), user in given and given[user] not in counting, user in asked)
            for user in dict.fromkeys([*given, *asked])
        ]
        self.unasked = [user for user in reviews.eligible(change) if user not in asked]
        self.barred = User.objects.active(Role.REVIEWER).filter(pk__in=gate.writers).order_by("username")


class ChangeRuns:
    def __init__(self, change: Change) -> None:
        rows = change.runs.select_related("dataset", "version", "against").order_by("-pk")
        latest = list(rows[: _MOST_RUNS + 1])
        self.shown, self.has_more = latest[:_MOST_RUNS], len(latest) > _MOST_RUNS
        self.busy = any(not run.finished for run in self.shown)
        workers = worker_status.up() if self.busy else []
        self.stuck = [run for run in self.shown if worker_status.why_waiting(run, workers)]


@require_safe
@never_cache
def change_page(request: HttpRequest, change_id: int) -> HttpResponse:
    change = change_or_404(change_id)
    gate = Gate(change, user_of(request))
    last_entry = change.entries.aggregate(last=Max("pk"))["last"] or 0
    threads = anchors.place(change, gate.diff)
    timeline = Timeline(change, threads)
    review = timeline.last_review_by(gate.user)
    since = review if request.GET.get("since") == "review" else None
    # After a merge the same text can mean another edit: one that undoes what the new base brought.
    is_merged = since and change.versions.filter(parent=change.base, number__gt=since.version.number).exists()
    context = {
        "timeline": timeline.items,
        "reviewers": Reviewers(gate),
        "runs": ChangeRuns(change),
        "siblings": siblings.of_change(change).count(),
        "rolled_back": timeline.rollback,
        "brought_back": version_warnings.brought_back(change, gate.current) if change.is_open else None,
        "last_review": review,
        "since": since,
        "is_merged": is_merged,
        "since_entries": timeline.since(since) if since else [],
    }
    before = since.version if since and not is_merged else change.base
    # Without the whole change's diff the fragment must load, since it brings the lines that were not tried.
    diff = diffs.stored(before, change.head) if since and gate.diff else gate.diff
    context |= _tokens(change, before, diff, threads) | _sources(request, change, before, threads)
    return render(request, "review/change.html", context | gate_context(gate, last_entry))


@require_safe
def change_tokens(request: HttpRequest, change_id: int) -> HttpResponse:
    """The token diff, when the page found none stored."""
    change = change_or_404(change_id)
    if "round" in request.GET and is_stale(request, change):
        problem = "This change was updated while the page loaded. Reload it."
        return render(request, "review/change/no_tokens.html", {"problem": problem})
    before = lookup.version_or_404(change.template, request.GET.get("from", change.base.number))
    try:
        whole, diff = (diffs.between(side, change.head) for side in (change.base, before))
    except RolecallError as error:
        problem = f"{before} and {change.head} could not be compared. {error}"
        return render(request, "review/change/no_tokens.html", {"problem": problem})
    context = _tokens(change, before, diff, anchors.place(change, whole)) | {"unreached": whole.unreached}
    return render(request, "review/change/loaded_tokens.html", context)


@require_safe
def change_status(request: HttpRequest, change_id: int) -> HttpResponse:
    """Polled by an open change's page."""
    change, user = change_or_404(change_id), user_of(request)
    if is_stale(request, change) or not change.is_open:
        return render(request, "review/change/stale.html", {"change": change})
    last_entry = number(request.GET.get("entry"))
    has_news = change.entries.filter(pk__gt=last_entry).exclude(actor=user).exists()
    context = gate_context(Gate(change, user), last_entry, has_news)
    altered = {part for part, mark in context["shown"].items() if request.GET.get(part) != mark}
    if not altered:
        return HttpResponse(status=204)
    return render(request, "review/change/status.html", context | {"altered": altered, "has_news": has_news})


@require_safe
def change_runs(request: HttpRequest, change_id: int) -> HttpResponse:
    """Polled while one of a change's runs lasts."""
    change = change_or_404(change_id)
    return render(request, "review/change/run_entries.html", {"change": change, "runs": ChangeRuns(change)})


def _tokens(
    change: Change, before: Version, diff: Comparison | None, threads: list[Placed]
) -> dict[str, Any]:
    """Threads and examples name differences from the base, so a diff from another version has neither."""
    by_key = defaultdict(list)
    for placed in threads:
        if placed.thread.difference:
            by_key[placed.thread.difference].append(placed)
    keyed = [(g, anchors.key_of(g) if before == change.base else "") for g in (diff.groups if diff else ())]
    return {
        "change": change,
        "before": before,
        "before_name": str(before),
        "after_name": str(change.head),
        "diff": diff,
        "differences": [(group, key, by_key.pop(key, [])) for group, key in keyed],
        "other_difference_threads": [placed for group in by_key.values() for placed in group],
    }


def _sources(request: HttpRequest, change: Change, before: Version, threads: list[Placed]) -> dict[str, Any]:
    def has_a_row(placed: Placed) -> bool:
        return not placed.outdated and (before == change.base or not placed.thread.on_base)

    on_lines, whole = [placed for placed in threads if placed.thread.line], request.GET.get("lines") == "all"
    return {
        "whole": whole,
        "comparison": compared.compare(before, change.head, list(filter(has_a_row, on_lines)), whole),
        "other_line_threads": [placed for placed in on_lines if not has_a_row(placed)],
    }
