from copy import copy
from typing import Any

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.debug import sensitive_post_parameters
from django.views.decorators.http import require_http_methods, require_POST, require_safe

from registry.base import permissions, validation
from registry.base.addresses import PrivateAddressError
from registry.base.errors import OperationError
from registry.base.pages.context import page_of, showing_refusal, user_of
from registry.models import PRODUCTION, Role, Server, Template
from registry.runs.queries import worker_status
from registry.servers.operations import servers, verifications
from registry.servers.operations.servers import Registration
from registry.servers.queries import server_states, traffic
from rolecall.servers.model import Verification as Report

_TYPED = ("name", "url", "template", "label", "model")
_MOST_SUGGESTED = _MOST_GATEWAYS = 500
# The export that suits each kind of server.
_FORMATS = {"llama.cpp": "llama-cpp", "Ollama": "ollama", "vLLM": "vllm", "SGLang": "sglang"}


@require_safe
def server_list(request: HttpRequest) -> HttpResponse:
    name, rows = validation.storable(request.GET.get("template", "")), server_states.rows()
    page = page_of(request, rows.filter(template__name=name) if name else rows, 50)
    standings = server_states.standings(page)
    context: dict[str, Any] = {"page": page, "standings": standings, "only": name, **_waiting(standings)}
    context |= {"gateways": traffic.running(name)[:_MOST_GATEWAYS], "traffic": traffic.by_label(name)}
    return render(request, "servers/servers.html", context)


@require_safe
def server_page(request: HttpRequest, server_id: int, run_id: int | None = None) -> HttpResponse:
    """With a run, the page shows what that run found."""
    server = get_object_or_404(server_states.rows(), pk=server_id)
    [standing] = server_states.standings([server])
    history = server_states.verifications().filter(server=server)
    shown = get_object_or_404(history, run=run_id) if run_id is not None else standing.answered
    report = Report.model_validate(shown.result) if shown and shown.result is not None else None
    context = {
        "server": server,
        "standing": standing,
        "shown": shown,
        "is_earlier": shown not in (standing.newest, standing.answered),
        "report": report,
        "format": report and _FORMATS[report.server],
        "page": page_of(request, history, 10),
        **_waiting([standing]),
    }
    return render(request, "servers/server.html", context)


@sensitive_post_parameters("api_key")
@require_http_methods(["GET", "HEAD", "POST"])
def server_form(request: HttpRequest, server_id: int | None = None) -> HttpResponse:
    """Registers a server, or edits the one that is named."""
    server = None if server_id is None else get_object_or_404(Server, pk=server_id)
    permissions.require_role(user_of(request), Role.ADMIN)
    names = Template.objects.order_by("name").values_list("name", flat=True)
    form = server or {"template": request.GET.get("template", ""), "label": PRODUCTION}
    context: dict[str, Any] = {"server": server, "form": form, "suggestions": names[:_MOST_SUGGESTED]}
    if request.method == "POST":
        try:
            if server is None:
                return redirect(servers.register(_registration(request), user_of(request)))
            # A copy, so that the page of a refused edit still names the server as it is stored.
            servers.update(copy(server), _registration(request), user_of(request))
            messages.success(request, "The server is saved.")
            return redirect(server)
        except OperationError as error:
            context |= {"error": str(error), "is_private": isinstance(error, PrivateAddressError)}
            context |= {"form": _typed(request), "key_was_typed": bool(request.POST.get("api_key"))}
    return render(request, "servers/server_form.html", context)


@require_POST
def verify(request: HttpRequest, server_id: int) -> HttpResponse:
    server = get_object_or_404(Server, pk=server_id)
    with showing_refusal(request):
        verifications.verify(server, user_of(request))
    return redirect(server)


@require_POST
def remove(request: HttpRequest, server_id: int) -> HttpResponse:
    server = get_object_or_404(Server, pk=server_id)
    with showing_refusal(request):
        servers.remove(server, user_of(request))
        messages.success(request, f"The server {server} is removed.")
    return redirect("registry:servers")


def _waiting(standings: list[server_states.Standing]) -> dict[str, str]:
    """All verifications share a queue, so what holds up one holds up all."""
    runs = (each.newest.run for each in standings if each.newest and each.state == "checking")
    queued = next((run for run in runs if not run.lease), None)
    return {"poll": _poll(standings), "no_worker": worker_status.why_waiting(queued) if queued else ""}


def _poll(standings: list[server_states.Standing]) -> str:
    """How often the page asks again, if anything on it is about to change."""
    if any(standing.state == "checking" for standing in standings):
        return "1s"
    return "15s" if any(standing.server.due_at for standing in standings) else ""


def _typed(request: HttpRequest) -> dict[str, Any]:
    """All but the key, which goes into no page."""
    ticks = {name: name in request.POST for name in ("allow_private", "remove_key")}
    return {name: request.POST.get(name, "") for name in _TYPED} | ticks


def _registration(request: HttpRequest) -> Registration:
    form = _typed(request)
    untyped = "" if form.pop("remove_key") else None
    name = form.pop("template").strip().lower()
    if not (template := Template.objects.filter(name=name).first()):
        raise OperationError(f"There is no template named {name!r:.110}.")
    return Registration(**form, template=template, api_key=request.POST.get("api_key", "").strip() or untyped)
