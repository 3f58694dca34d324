from datetime import timedelta

from django.contrib import messages
from django.db.models import F
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.utils import timezone
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_http_methods, require_POST

from registry.base import permissions
from registry.base.errors import OperationError
from registry.base.pages.context import curl_command, page_of, user_of
from registry.models import PRODUCTION, Label, Role
from registry.people.operations import tokens

_LIFETIMES = {"": "Never", "7": "In 7 days", "30": "In 30 days", "90": "In 90 days", "365": "In a year"}


@never_cache
@require_http_methods(["GET", "HEAD", "POST"])
def token_list(request: HttpRequest) -> HttpResponse:
    user, everybody = user_of(request), request.GET.get("of") == "everybody"
    if everybody:
        permissions.require_role(user, Role.ADMIN)
    outcome = _create(request) if request.method == "POST" else {}
    listed = tokens.visible_to(user).order_by(F("revoked_at").desc(nulls_first=True), "-pk")
    page = page_of(request, listed if everybody else listed.filter(owner=user), 50)
    context = {"page": page, "everybody": everybody, "lifetimes": _LIFETIMES}
    return render(request, "people/tokens.html", context | outcome)


@require_POST
def revoke(request: HttpRequest, token_id: int) -> HttpResponse:
    user = user_of(request)
    token = get_object_or_404(tokens.visible_to(user), pk=token_id)
    tokens.revoke_token(token, user)
    messages.success(request, f"The token “{token}” is revoked.")
    return redirect(reverse("registry:tokens") + ("" if token.owner == user else "?of=everybody"))


def _create(request: HttpRequest) -> dict[str, object]:
    name, scope, days = request.POST.get("name", ""), request.POST.get("scope"), request.POST.get("days", "")
    try:
        if days not in _LIFETIMES:
            raise OperationError("Choose one of the offered expiries.")
        expiry = timezone.now() + timedelta(days=int(days)) if days else None
        secret = tokens.create_token(user_of(request), name, scope or "read", expiry)
    except OperationError as error:
        return {"error": error, "typed": request.POST}
    example = Label.objects.filter(name=PRODUCTION).values_list("template__name", flat=True).first()
    return {"secret": secret, "curl": curl_command(request, example or "NAME", f"label={PRODUCTION}", secret)}
