from typing import Any

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.template.defaultfilters import pluralize
from django.views.decorators.http import require_http_methods

from registry.base import lookup, permissions
from registry.base.pages.context import typed_number, user_of
from registry.models import Role
from registry.review.operations import policy
from rolecall.errors import RolecallError


@require_http_methods(["GET", "HEAD", "POST"])
def edit(request: HttpRequest, name: str) -> HttpResponse:
    permissions.require_person(user_of(request), Role.ADMIN)
    template = lookup.template_or_404(name)
    before = set(template.protected_labels)
    context: dict[str, Any] = {
        "template": template,
        "names": sorted({*before, *template.labels.values_list("name", flat=True)}),
        "checked": before,
        "approvals": template.approvals,
        "most": policy.MOST_APPROVALS,
    }
    if request.method != "POST":
        return render(request, "review/policy.html", context)
    checked, new = request.POST.getlist("protected"), request.POST.get("new", "")
    context |= {"checked": checked, "new": new, "approvals": request.POST.get("approvals", "")}
    names = [*checked, *new.replace(",", " ").split()]
    try:
        policy.set_policy(template, names, typed_number(context["approvals"]), user_of(request))
    except RolecallError as error:
        return render(request, "review/policy.html", context | {"error": error}, status=400)
    messages.success(
        request, f"The policy is saved. Protected: {', '.join(template.protected_labels) or 'no label'}."
    )
    if lost := sorted(before - set(template.protected_labels)):
        risk = f"Any author can now move {pluralize(len(lost), 'it,them')} without review."
        messages.warning(request, f"No longer protected: {', '.join(lost)}. {risk}")
    return redirect(template)
