"""Making a batch, and its page. Each change's evidence is a fragment, since it may have to run templates."""

import re
from typing import Any

from django.contrib import messages
from django.db.models import Exists, OuterRef, Subquery
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_http_methods, require_POST, require_safe

from registry.base import permissions
from registry.base.pages.context import page_of, showing_refusal, user_of
from registry.models import Batch, Change, Review
from registry.review.operations import batches
from registry.review.operations.siblings import MOST_AT_ONCE, outdated, propose, update_outdated
from registry.review.pages.acting import seen
from registry.review.pages.context import change_or_404
from registry.review.queries import siblings
from registry.review.queries.gate import Gate
from registry.versions.operations import diffs
from rolecall.errors import RolecallError

_SEEN = re.compile("([0-9]{1,18}):([0-9]{1,9})")


@require_http_methods(["GET", "HEAD", "POST"])
def propose_to_siblings(request: HttpRequest, change_id: int) -> HttpResponse:
    permissions.require_author(user_of(request))
    change, chosen = change_or_404(change_id), request.POST.getlist("siblings")
    problems: dict[str, Any] = {}
    if request.method == "POST":
        try:
            outcome = propose(change, chosen, user_of(request), seen(request))
            if outcome.changes:
                return _report(request, "Proposed to", outcome)
            problems["refused"] = outcome.refused
        except RolecallError as error:
            problems["error"] = error
    elif change.batch and (first := batches.first(change.batch)) != change:
        return redirect("registry:propose-to-siblings", first.pk)
    members = Change.objects.filter(batch=change.batch_id or 0, template=OuterRef("pk"))
    rows = siblings.of_change(change).annotate(in_batch=Exists(members.exclude(state=Change.State.CLOSED)))
    context = {"change": change, "page": page_of(request, rows, MOST_AT_ONCE), "chosen": chosen}
    return render(request, "review/siblings.html", context | problems, status=400 if problems else 200)


@require_safe
def batch_page(request: HttpRequest, batch_id: int) -> HttpResponse:
    return _page(request, get_object_or_404(Batch, pk=batch_id))


@require_safe
def batch_change(request: HttpRequest, batch_id: int, change_id: int) -> HttpResponse:
    """It shows only the round that the page's forms name, so that nobody approves one and reads another."""
    rows = Change.objects.select_related("template", "base", "head")
    change = get_object_or_404(rows, batch=batch_id, pk=change_id)
    context: dict[str, Any] = {"change": change}
    if request.GET.get("round", str(change.round)) == str(change.round):
        context["gate"] = Gate(change, user_of(request))
        context["comparison"] = diffs.between(change.base, change.head)
    return render(request, "review/parts/batch_change.html", context)


@require_POST
def approve(request: HttpRequest, batch_id: int) -> HttpResponse:
    batch = get_object_or_404(Batch, pk=batch_id)
    try:
        outcome = batches.approve(batch, _rounds(request), user_of(request), request.POST.get("body", ""))
    except RolecallError as error:
        return _page(request, batch, error)
    return _report(request, "Approved", outcome)


@require_POST
def release(request: HttpRequest, batch_id: int) -> HttpResponse:
    batch = get_object_or_404(Batch, pk=batch_id)
    return _report(request, "Released", batches.release(batch, _rounds(request), user_of(request)))


@require_POST
def update(request: HttpRequest, batch_id: int) -> HttpResponse:
    batch = get_object_or_404(Batch, pk=batch_id)
    with showing_refusal(request):
        return _report(request, "Carried over to", update_outdated(batch, user_of(request), seen(request)))
    return redirect("registry:batch", batch_id)


def _report(request: HttpRequest, done: str, outcome: batches.Outcome) -> HttpResponse:
    if names := [change.template.name for change in outcome.changes]:
        messages.success(request, f"{done} {', '.join(names)}.")
    for name, reason in outcome.refused.items():
        messages.warning(request, f"{name} was left out. {reason}")
    return redirect("registry:batch", outcome.batch and outcome.batch.pk)


def _rounds(request: HttpRequest) -> dict[int, int]:
    pairs = (_SEEN.fullmatch(text) for text in request.POST.getlist("seen"))
    return {int(pair[1]): int(pair[2]) for pair in pairs if pair}


def _page(request: HttpRequest, batch: Batch, error: Exception | None = None) -> HttpResponse:
    changes = _changes(request, batch)
    still_open = [change for change in changes if change.is_open]
    context = {
        "batch": batch,
        "first": changes[0],
        "changes": changes,
        "open": still_open,
        "outdated": outdated(changes[0]),
        "wrote": any(change.wrote for change in still_open),
        "approved": all(change.verdict == Review.Verdict.APPROVE for change in still_open),
        "error": error,
    }
    return render(request, "review/batch.html", context, status=400 if error else 200)


def _changes(request: HttpRequest, batch: Batch) -> list[Any]:
    """Each with whether this person `wrote` in it, and their `verdict` on its round."""
    user = user_of(request)
    wrote = Exists(Change.writers.through.objects.filter(change=OuterRef("pk"), user=user))
    own = Review.objects.filter(change=OuterRef("pk"), round=OuterRef("round"), reviewer=user).order_by("-pk")
    rows = batch.changes.select_related("template", "base", "head", "author").order_by("pk")
    return list(rows.annotate(wrote=wrote, verdict=Subquery(own.values("verdict")[:1])))
