"""The admins' pages of people and invitations."""

from django.contrib import messages
from django.db.models.functions import Lower
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_http_methods, require_POST, require_safe

from registry.base import links, permissions
from registry.base.errors import OperationError
from registry.base.pages.context import page_of, showing_refusal, user_of
from registry.models import Invitation, Role, User
from registry.people.operations import account_mail, invitations, passwords, people
from registry.people.pages import oidc_adapter
from registry.people.pages.passwords import reset_link


@never_cache
@require_http_methods(["GET", "HEAD", "POST"])
def people_list(request: HttpRequest) -> HttpResponse:
    _admin(request)
    outcome = _invite(request) if request.method == "POST" else {}
    context = {
        "page": page_of(request, User.objects.order_by("-is_active", Lower("username")), 50),
        "invitations": page_of(request, invitations.pending(), 20, "invitations"),
        "roles": list(Role),
        "role": Role.REVIEWER,
    }
    return render(request, "people/list.html", context | outcome)


@require_POST
def revoke_invitation(request: HttpRequest, invitation_id: int) -> HttpResponse:
    admin = _admin(request)
    with showing_refusal(request):
        invitations.revoke(get_object_or_404(Invitation, pk=invitation_id), admin)
        messages.success(request, "The invitation is revoked.")
    return redirect("registry:people")


@require_safe
def person_page(request: HttpRequest, person_id: int) -> HttpResponse:
    return _person_page(request, _person(request, person_id))


@require_POST
def set_role(request: HttpRequest, person_id: int) -> HttpResponse:
    person = _person(request, person_id)
    with showing_refusal(request):
        people.set_role(person, request.POST.get("role", ""), user_of(request))
        messages.success(request, f"{person}’s role is saved.")
    return _back_to(request, person)


@require_POST
def set_active(request: HttpRequest, person_id: int, active: bool) -> HttpResponse:
    person = _person(request, person_id)
    with showing_refusal(request):
        people.set_active(person, active, user_of(request))
        messages.success(request, f"{person} can sign in again." if active else f"{person} is deactivated.")
    return _back_to(request, person)


@never_cache
@require_POST
def make_reset_link(request: HttpRequest, person_id: int) -> HttpResponse:
    person = _person(request, person_id)
    with showing_refusal(request):
        key = passwords.issue_reset_key(person, user_of(request))
        return _person_page(request, person, link=reset_link(request, key))
    return _back_to(request, person)


def _admin(request: HttpRequest) -> User:
    permissions.require_role(user_of(request), Role.ADMIN)
    return user_of(request)


def _person(request: HttpRequest, person_id: int) -> User:
    _admin(request)
    return get_object_or_404(User, pk=person_id)


def _invite(request: HttpRequest) -> dict[str, object]:
    role, email = request.POST.get("role", ""), request.POST.get("email", "")
    try:
        invitation, key = invitations.invite(user_of(request), role, email)
    except OperationError as error:
        return {"error": error, "role": role, "email": email}
    link = links.absolute(request, reverse("registry:invitation", args=[key]))
    return {"link": link, "invited": invitation, "emailed": account_mail.send_invitation(invitation, link)}


def _person_page(request: HttpRequest, person: User, link: str = "") -> HttpResponse:
    context = {
        "person": person,
        "roles": list(Role),
        "only_admin": person.is_admin and User.objects.active(Role.ADMIN).count() == 1,
        "connected": oidc_adapter.is_connected(person),
        "link": link,
    }
    return render(request, "people/person.html", context)


def _back_to(request: HttpRequest, person: User) -> HttpResponse:
    if person == request.user and not person.is_admin:
        return redirect("registry:account")
    return redirect("registry:person", person.pk)
