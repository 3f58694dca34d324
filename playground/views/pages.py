"""The page itself."""

from typing import Any

from django.conf import settings
from django.http import HttpRequest, HttpResponse
from django.middleware.csrf import get_token
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_safe

from playground import sharing
from playground.examples import grouped
from playground.models import SharedLink
from playground.opening import data_in_site, first_state, linked_example, linked_row, linked_switch
from playground.scope import Scope
from playground.state import Input
from playground.views.cases import listed
from playground.views.scopes import change_or_404, scope_of_page
from registry.base.lookup import template_or_404
from registry.base.pages.context import user_of
from registry.datasets.queries import dataset_reports
from registry.model_runs.operations import generations
from registry.models import PRODUCTION, Change, Template, Version
from registry.review.pages.context import number
from registry.versions.operations import labels
from registry.versions.queries import version_warnings

LAST_TEMPLATE = "playground_template"
MOST_LISTED = 40


@require_safe
def index(request: HttpRequest) -> HttpResponse:
    if "change" in request.GET:
        page = reverse("playground:template", args=[change_or_404(request.GET["change"]).template.name])
        return redirect(f"{page}?{request.GET.urlencode()}")
    last = Template.objects.filter(name=request.session.get(LAST_TEMPLATE)).first()
    chosen = last or Template.objects.order_by("created_at").first()
    return redirect("playground:template", chosen.name) if chosen else redirect("registry:templates")


@require_safe
@never_cache
def template(request: HttpRequest, name: str) -> HttpResponse:
    found = template_or_404(name)
    scope = scope_of_page(request, found)
    request.session[LAST_TEMPLATE] = found.name
    return _page(request, scope, first_state(scope))


@require_safe
@never_cache
def shared(request: HttpRequest, key: str) -> HttpResponse:
    link = get_object_or_404(SharedLink, key=key)
    scope = Scope(link.version, link.change)
    if sharing.has_expired(link):
        return render(request, "playground/link_expired.html", {"link": link, "scope": scope}, status=410)
    given = Input.model_validate(link.state.get("input", {})).model_dump()
    return _page(request, scope, link.state | {"input": given}, link)


def _page(
    request: HttpRequest, scope: Scope, state: dict[str, Any], link: SharedLink | None = None
) -> HttpResponse:
    version = scope.version
    bundle_url = f"{reverse('api:bundle', args=[version.template.name])}?version={version.number}"
    context = {
        **_pickers(version),
        **_proposing(scope),
        **_warnings(scope),
        "scope": scope,
        "version": version,
        "link": link,
        "link_days": settings.ROLECALL_KEEP_LINKS_DAYS,
        "cases": listed(version),
        "groups": grouped(),
        "loaders": list(version.snapshot_hashes),
        "bundle_url": bundle_url,
        "reply_tokens": generations.USUAL_TOKENS,
        "data": _data(request, scope) | {"state": state, "shared": link and link.author.username},
    }
    if "saved" in request.GET and version.parent:
        between = version.template.versions.filter(
            number__range=(version.parent.number + 1, version.number - 1)
        )
        site = settings.ROLECALL_URL or request.build_absolute_uri("/").rstrip("/")
        context["saved"] = {"others": between.order_by("number"), "url": site + bundle_url}
    return render(request, "playground/page.html", context)


def _pickers(version: Version) -> dict[str, Any]:
    """The first templates, and the latest versions with any that is open or labelled."""
    found = version.template
    names = list(Template.objects.order_by("name").values_list("name", flat=True)[: MOST_LISTED + 1])
    latest = list(found.versions.order_by("-number").values_list("pk", flat=True)[: MOST_LISTED + 1])
    wanted = {
        version.pk,
        *latest[:MOST_LISTED],
        *found.labels.values_list("version", flat=True)[:MOST_LISTED],
    }
    versions = found.versions.filter(pk__in=wanted).only("number", "message", "template")
    newest = versions.order_by("-number").prefetch_related("labels")
    own = [
        name for each in newest for name in (*(label.name for label in each.labels.all()), f"v{each.number}")
    ]
    return {
        "others": [*(f"{found.name}@{each}" for each in own), *names[:MOST_LISTED]],
        "names": sorted({found.name, *names[:MOST_LISTED]}),
        "more_names": len(names) > MOST_LISTED,
        "versions": newest,
        "more_versions": len(latest) > MOST_LISTED,
    }


def _data(request: HttpRequest, scope: Scope) -> dict[str, Any]:
    user = user_of(request)
    csrf = {"cookie": settings.CSRF_COOKIE_NAME, "token": get_token(request)}
    data = data_in_site(scope) | {"user": user.pk, "may_save": user.is_author, "csrf": csrf}
    if "difference" in request.GET:
        data["difference"] = linked_example(scope, request.GET["difference"])
    if "switch" in request.GET:
        data["switch"] = linked_switch(scope, request.GET["switch"])
    if "row" in request.GET:
        run = get_object_or_404(dataset_reports.runs(), pk=number(request.GET.get("run")))
        data["row"] = linked_row(run, number(request.GET["row"]), "rejected" in request.GET)
    return data


def _proposing(scope: Scope) -> dict[str, Any]:
    """The labels to offer, and the open changes that edits of this version may be meant for."""
    template = scope.version.template
    names = {PRODUCTION, *template.protected_labels, *template.labels.values_list("name", flat=True)}
    names |= {scope.change.label} if scope.change else set()
    proposed = template.changes.filter(state=Change.State.OPEN, head=scope.version).order_by("-pk")
    return {"labels": sorted(names), "proposed_in": () if scope.change else proposed[:3]}


def _warnings(scope: Scope) -> dict[str, Any]:
    """Whether the version was rolled back, or is only in changes that were closed."""
    version = scope.version
    changes = list(version.changes.order_by("-pk").only("state"))
    is_dropped = changes and all(each.state == Change.State.CLOSED for each in changes)
    return {
        "rolled_back_from": version_warnings.labels_that_dropped(version),
        "closed_in": changes[0] if is_dropped and not (scope.change or version.labels.exists()) else None,
        "production": labels.version_of(version.template, PRODUCTION),
    }
