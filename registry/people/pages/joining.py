"""The pages that create an account from a one-time link: the setup link, or an invitation."""

from django.contrib import messages
from django.contrib.auth.decorators import login_not_required
from django.contrib.auth.forms import BaseUserCreationForm
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import reverse
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_http_methods

from registry.base.errors import OperationError
from registry.models import Template, User
from registry.people.operations import accounts, invitations
from registry.people.pages.password_adapter import sign_in


class FirstAccountForm(BaseUserCreationForm):  # type: ignore[type-arg]
    class Meta:
        model = User
        fields = ["username"]


class NewAccountForm(BaseUserCreationForm):  # type: ignore[type-arg]
    class Meta:
        model = User
        fields = ["username", "email"]


@login_not_required
@never_cache
@require_http_methods(["GET", "HEAD", "POST"])
def setup(request: HttpRequest, key: str) -> HttpResponse:
    if not accounts.is_setup_key(key):
        return render(request, "people/setup_gone.html", {"has_account": User.objects.exists()}, status=410)
    form = FirstAccountForm(request.POST if request.method == "POST" else None)
    if not form.is_valid():
        return render(request, "people/setup.html", {"form": form})
    user = accounts.create_first_account(key, form.cleaned_data["username"], form.cleaned_data["password1"])
    first = Template.objects.order_by("pk").first()
    return sign_in(request, user, reverse("playground:template", args=[first.name]) if first else None)


@login_not_required
@never_cache
@require_http_methods(["GET", "HEAD", "POST"])
def accept_invitation(request: HttpRequest, key: str) -> HttpResponse:
    invitation = invitations.find(key)
    if invitation is None:
        return render(request, "account/invitation_gone.html", status=410)
    form = NewAccountForm(
        request.POST if request.method == "POST" else None, initial={"email": invitation.email}
    )
    if form.is_valid():
        given = form.cleaned_data
        try:
            person = invitations.accept(invitation, given["username"], given["password1"], given["email"])
        except OperationError as error:
            form.add_error("username", str(error))
        else:
            response = sign_in(request, person)
            messages.success(request, f"Welcome, {person}. Your role is {person.role}.")
            return response
    return render(request, "account/invitation.html", {"form": form, "invitation": invitation, "key": key})
