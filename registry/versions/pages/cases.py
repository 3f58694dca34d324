"""What a version's page does to its template's cases."""

from collections.abc import Callable

from django.contrib import messages
from django.db.models import F
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.views.decorators.http import require_POST

from registry.base import lookup, permissions
from registry.base.pages.context import showing_refusal, user_of
from registry.models import Case, Change, Review, User, Version
from registry.versions.operations import cases


def _case_view(act: Callable[[Case, Version, User], str]) -> Callable[..., HttpResponse]:
    """A view that acts on a case, and goes back to the version's page with the message that `act` gives."""

    @require_POST
    def view(request: HttpRequest, name: str, number: int, case_id: int) -> HttpResponse:
        permissions.require_author(user_of(request))
        version = lookup.numbered_or_404(name, number)
        approved = _approved(version)
        with showing_refusal(request):
            case = cases.case_of(version.template, case_id)
            messages.success(request, act(case, version, user_of(request)))
        if voided := sorted(approved - _approved(version)):
            listed = ", ".join(f"#{pk}" for pk in voided)
            messages.warning(request, f"That voided the approvals on {listed}, which must be reviewed again.")
        return redirect(version)

    return view


@_case_view
def pin(case: Case, version: Version, author: User) -> str:
    cases.pin(case, version, author)
    return f"“{case}” is pinned to the IDs that {version} gives."


@_case_view
def unpin(case: Case, version: Version, author: User) -> str:
    cases.unpin(case, author)
    return f"“{case}” is no longer pinned."


@_case_view
def delete(case: Case, version: Version, author: User) -> str:
    cases.delete_case(case, author)
    return f"“{case}” is deleted."


def _approved(version: Version) -> set[int]:
    """The template's open changes that have been approved in their present round."""
    approvals = Review.objects.filter(verdict=Review.Verdict.APPROVE, round=F("change__round"))
    of_template = approvals.filter(change__template=version.template_id, change__state=Change.State.OPEN)
    return set(of_template.values_list("change", flat=True))
