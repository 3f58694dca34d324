"""A person's own account."""

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_http_methods

from registry.base.errors import OperationError
from registry.base.pages.context import user_of
from registry.people.operations import accounts
from registry.people.pages import oidc_adapter


@require_http_methods(["GET", "HEAD", "POST"])
def account(request: HttpRequest) -> HttpResponse:
    user = user_of(request)
    context: dict[str, object] = {"email": user.email, "wants_email": user.wants_email}
    if request.method == "POST":
        email, wants_email = request.POST.get("email", ""), "wants_email" in request.POST
        try:
            accounts.set_email(user, email, wants_email)
            messages.success(request, "Your email settings are saved.")
            return redirect("registry:account")
        except OperationError as error:
            context = {"email": email, "wants_email": wants_email, "error": error}
    return render(request, "account/account.html", context | {"connected": oidc_adapter.is_connected(user)})
