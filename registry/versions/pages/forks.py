from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_http_methods

from registry.base import lookup, permissions
from registry.base.pages.context import user_of
from registry.versions.operations import templates
from rolecall.errors import RolecallError


@require_http_methods(["GET", "HEAD", "POST"])
def fork(request: HttpRequest, name: str, number: int) -> HttpResponse:
    permissions.require_author(user_of(request))
    version = lookup.numbered_or_404(name, number)
    context = {"version": version, "name": request.POST.get("name", f"{name[:95]}-fork")}
    if request.method != "POST":
        return render(request, "versions/fork.html", context)
    try:
        first = templates.fork(version, request.POST.get("name", ""), user_of(request))
    except RolecallError as error:
        return render(request, "versions/fork.html", context | {"error": error}, status=400)
    messages.success(request, f"Forked {name} {version}.")
    return redirect(first.template)
