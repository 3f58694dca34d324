"""The forms of a change's page, apart from comments."""

from urllib.parse import unquote

from django.http import HttpRequest, HttpResponse

from registry.base import validation
from registry.base.errors import ConflictError, OperationError, StaleError
from registry.base.pages.context import user_of
from registry.models import Case, Change, Review, Role, User
from registry.review.operations import changes, merges, releases, repins, reviews, waivers
from registry.review.pages.acting import action, field, go_to, seen
from registry.review.pages.context import number
from registry.review.pages.tags import playground_url


@action(Role.AUTHOR)
def release(request: HttpRequest, change: Change) -> None:
    releases.release(change, seen(request), user_of(request))


@action(Role.AUTHOR)
def update(request: HttpRequest, change: Change) -> HttpResponse | None:
    try:
        merges.update(change, user_of(request))
    except ConflictError:
        if change.is_open:
            return go_to(request, f"{playground_url(change)}&merge")
        raise StaleError(f"Change {change} is already {change.state}.") from None
    return None


@action(Role.AUTHOR)
def reword(request: HttpRequest, change: Change) -> None:
    changes.reword(change, field(request, "title"), field(request, "description"), user_of(request))


@action(Role.AUTHOR)
def close(request: HttpRequest, change: Change) -> None:
    changes.close(change, user_of(request))


@action(Role.AUTHOR)
def reopen(request: HttpRequest, change: Change) -> None:
    changes.reopen(change, user_of(request))


@action(Role.AUTHOR)
def waive(request: HttpRequest, change: Change) -> None:
    # The subject is percent-encoded, since a form would alter the line endings in a token's text.
    rule, subject = field(request, "rule"), unquote(field(request, "subject"))
    waivers.waive(change, rule, subject, field(request, "reason"), user_of(request), seen(request))


@action(Role.AUTHOR)
def withdraw_waiver(request: HttpRequest, change: Change) -> None:
    if waiver := change.waivers.filter(pk=number(field(request, "waiver"))).first():
        waivers.withdraw(waiver, user_of(request))


@action(Role.AUTHOR)
def repin(request: HttpRequest, change: Change) -> None:
    repins.repin(change, _case(request, change), user_of(request), seen(request))


@action(Role.AUTHOR)
def withdraw_repin(request: HttpRequest, change: Change) -> None:
    repins.withdraw(change, _case(request, change), user_of(request))


@action(Role.REVIEWER)
def review(request: HttpRequest, change: Change) -> None:
    verdict, body = field(request, "verdict"), field(request, "body")
    if verdict == Review.Verdict.APPROVE:
        reviews.approve(change, seen(request), user_of(request), body)
    elif verdict == Review.Verdict.REQUEST_CHANGES:
        reviews.request_changes(change, seen(request), user_of(request), body)
    else:
        raise OperationError("Choose Approve or Request changes.")


@action(Role.REVIEWER)
def dismiss(request: HttpRequest, change: Change) -> None:
    reviews.dismiss(change, _named(request)[0], field(request, "reason"), user_of(request))


@action(Role.AUTHOR)
def request_reviews(request: HttpRequest, change: Change) -> None:
    reviews.request_reviews(change, _named(request), user_of(request))


@action(Role.AUTHOR)
def withdraw_request(request: HttpRequest, change: Change) -> None:
    reviews.withdraw_request(change, _named(request)[0], user_of(request))


def _case(request: HttpRequest, change: Change) -> Case:
    if case := change.template.cases.filter(name=validation.storable(field(request, "case"))).first():
        return case
    raise StaleError(f"{change.template} has no such case. It may have been deleted.")


def _named(request: HttpRequest) -> list[User]:
    names = map(validation.storable, request.POST.getlist("reviewer"))
    if users := list(User.objects.filter(username__in=names).order_by("username")):
        return users
    raise OperationError("Choose a reviewer.")
