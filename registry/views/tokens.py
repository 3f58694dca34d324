from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_http_methods, require_POST

from registry.models import PRODUCTION, Label
from registry.operations import tokens
from registry.views.context import curl_command, user_of
from rolecall.errors import RolecallError


@never_cache
@require_http_methods(["GET", "HEAD", "POST"])
def token_list(request: HttpRequest) -> HttpResponse:
    context = _create(request) if request.method == "POST" else {}
    owned = user_of(request).api_tokens.order_by("-pk")
    return render(request, "registry/tokens.html", {"tokens": owned, **context})


@require_POST
def revoke(request: HttpRequest, token_id: int) -> HttpResponse:
    token = get_object_or_404(user_of(request).api_tokens, pk=token_id)
    tokens.revoke_token(token, user_of(request))
    messages.success(request, f"The token “{token}” is revoked.")
    return redirect("registry:tokens")


def _create(request: HttpRequest) -> dict[str, str]:
    try:
        secret = tokens.create_token(user_of(request), request.POST.get("name", ""))
    except RolecallError as error:
        return {"error": str(error)}
    example = Label.objects.filter(name=PRODUCTION).values_list("template__name", flat=True).first()
    return {"secret": secret, "curl": curl_command(request, example or "NAME", f"label={PRODUCTION}", secret)}
