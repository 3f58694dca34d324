"""The page of `rolecall play`, and the actions that only it has."""

from http import HTTPStatus
from typing import Any

from django.conf import settings
from django.http import HttpRequest, HttpResponse
from django.middleware.csrf import get_token
from django.shortcuts import render
from django.urls import reverse
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_safe

from playground import opening
from playground.examples import grouped
from playground.local.desk import Desk, Revision
from playground.state import State
from playground.views.actions import to_save
from playground.views.body import action
from rolecall.bundle import build
from rolecall.formats import bare

_OWN_ACTIONS = ("save", "file", "bundle")


@require_safe
@never_cache
def page(request: HttpRequest) -> HttpResponse:
    desk: Desk = request.META["desk"]
    latest, wanted = desk.latest(), request.GET.get("version", "")
    revision = Revision(desk, next((n for n in range(1, latest) if str(n) == wanted), latest))
    actions = (*opening.COMMON_ACTIONS, *_OWN_ACTIONS)
    data = opening.data_of(revision) | {
        "name": desk.name,
        "version": revision.number,
        "url": f"/?version={revision.number}",
        "urls": {each: reverse(f"playground:{each}", args=[revision.number]) for each in actions},
        "local": True,
        "context": desk.context,
        "file": desk.file and desk.file.name,
        "user": "play",
        "csrf": {"cookie": settings.CSRF_COOKIE_NAME, "token": get_token(request)},
        "state": opening.first_state(revision),
    }
    context = {"data": data, "scope": revision, "groups": grouped(), "is_bare": bare.is_bare(revision.start)}
    context |= {
        "loaders": [revision.start.loader],
        "others": [revision.against_name] + [desk.name] * bool(desk.model.sources and desk.file),
    }
    return render(request, "playground/local.html", context)


@action
def file(scope: Revision, state: State, user: object) -> dict[str, Any]:
    number = scope.desk.latest()
    return {
        "version": number,
        "digest": scope.desk.revisions[number - 1].digest,
        "problem": scope.desk.problem,
    }


@action
def save(scope: Revision, state: State, user: object) -> dict[str, Any]:
    template = to_save(scope, state)
    number = scope.desk.save(template, scope.number, overwrite=state.carry_over)
    has_more = state.edits.model_dump(exclude_defaults=True).keys() - {"sources", "layout"}
    url = f"/?version={number}&saved={'source' if has_more else 'all'}"
    return {"url": url, "version": number, "digest": template.digest}


@action
def bundle(scope: Revision, state: State, user: object) -> dict[str, Any]:
    return {"text": build(scope.edited(state.edits)).to_json()}


def refusal(request: HttpRequest, status: int = 403, **_: object) -> HttpResponse:
    return HttpResponse(HTTPStatus(status).phrase, content_type="text/plain", status=status)
