"""The page itself."""

from typing import Any

from django.conf import settings
from django.http import HttpRequest, HttpResponse
from django.middleware.csrf import get_token
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_safe

from playground.chat import dump
from playground.examples import OPENING, examples, grouped
from playground.models import SharedLink
from playground.preview import stop_texts
from playground.state import Display, Input, State
from playground.views.cases import listed
from registry.lookup import template_or_404, version_or_404
from registry.models import Template, Version
from rolecall.layout import PRESETS

ACTIONS = (
    *("preview", "vocabulary", "prompt", "layout", "controls", "format", "convert", "save", "share"),
    *("findings", "comparison", "cases", "load_case", "save_case", "pin_case", "delete_case"),
)
LAST_TEMPLATE = "playground_template"


@require_safe
def index(request: HttpRequest) -> HttpResponse:
    last = Template.objects.filter(name=request.session.get(LAST_TEMPLATE)).first()
    chosen = last or Template.objects.order_by("created_at").first()
    return redirect("playground:template", chosen.name) if chosen else redirect("registry:templates")


@require_safe
@never_cache
def template(request: HttpRequest, name: str) -> HttpResponse:
    found = template_or_404(name)
    number = request.GET.get("version")
    version = version_or_404(found, number) if number else found.latest_version()
    request.session[LAST_TEMPLATE] = found.name
    opening = State(
        input=Input(chat=OPENING), display=Display(editor="jinja" if version.sources else "layout")
    )
    return _page(request, version, opening.model_dump() | {"edits": {}})


@require_safe
@never_cache
def shared(request: HttpRequest, key: str) -> HttpResponse:
    link = get_object_or_404(SharedLink, key=key)
    return _page(request, link.version, link.state, link)


def page_url(version: Version) -> str:
    return f"{reverse('playground:template', args=[version.template.name])}?version={version.number}"


def _page(
    request: HttpRequest, version: Version, state: dict[str, Any], link: SharedLink | None = None
) -> HttpResponse:
    bundle_url = f"{reverse('api:bundle', args=[version.template.name])}?version={version.number}"
    context = {
        "version": version,
        "versions": _versions(version.template),
        "names": Template.objects.order_by("name").values_list("name", flat=True),
        "link": link,
        "cases": listed(version),
        "groups": grouped(),
        "bundle_url": bundle_url,
        "data": _data(request, version) | {"state": state, "shared": link is not None},
    }
    if "saved" in request.GET and version.parent:
        between = version.template.versions.filter(
            number__range=(version.parent.number + 1, version.number - 1)
        )
        site = settings.ROLECALL_URL or request.build_absolute_uri("/").rstrip("/")
        context["saved"] = {"others": between.order_by("number"), "url": site + bundle_url}
    return render(request, "playground/page.html", context)


def _versions(found: Template) -> list[Version]:
    return list(
        found.versions.only("number", "message", "template").order_by("-number").prefetch_related("labels")
    )


def _data(request: HttpRequest, version: Version) -> dict[str, Any]:
    """All that the page's script needs to start."""
    address = [version.template.name, version.number]
    return {
        "user": request.user.pk,
        "name": version.template.name,
        "version": version.number,
        "digest": version.digest,
        "url": page_url(version),
        "urls": {action: reverse(f"playground:{action}", args=address) for action in ACTIONS},
        "csrf": {"cookie": settings.CSRF_COOKIE_NAME, "token": get_token(request)},
        "saved": _saved(version),
        "examples": {name: chat.model_dump() for name, chat in examples().items()},
        "cases_revision": version.template.cases_revision,
        "presets": {name: layout.model_dump() for name, layout in PRESETS.items()},
    }


def _saved(version: Version) -> dict[str, Any]:
    """The version's fields, in the form that Edits gives them."""
    return {
        "sources": version.sources,
        "stop_ids": version.stop_ids,
        "stop_texts": stop_texts(version.to_template()),
        "stop_strings": version.stop_strings,
        "loader": version.loader,
        "roles": version.roles,
        "allow": dump(version.allow),
        "variables": dump(version.variables),
    }
