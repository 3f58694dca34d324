from collections.abc import Callable
from functools import wraps
from typing import Any

from django.contrib.auth.decorators import login_not_required
from django.http import HttpRequest, HttpResponseBase, HttpResponseNotAllowed
from django.urls import URLPattern, path, re_path
from django.views.decorators.csrf import csrf_exempt
from ninja import NinjaAPI

from registry.base.api import auth, errors, parsing
from registry.web.api import docs

# In the order of the reference.
_ROUTERS = (
    ("versions", "bundles templates imports versions encoding diffs findings labels cases vocabulary"),
    ("servers", "exports servers gateways"),
    ("datasets", "datasets dataset_runs"),
    ("review", "changes merges reviews waivers threads siblings"),
    ("versions", "upstream"),
    ("runs", "runs workers"),
    ("versions", "rules"),
    ("model_runs", "weights model_runs"),
    ("people", "account"),
    ("activity", "notifications"),
    ("people", "tokens people"),
    ("activity", "audit webhooks"),
)

api = NinjaAPI(
    title="Rolecall API",
    version="1",
    description=docs.INTRODUCTION,
    urls_namespace="api",
    auth=auth.WAYS,
    parser=parsing.JsonParser(),
    docs_url=None,
    openapi_url=None,
)
for _subject, _modules in _ROUTERS:
    for _module in _modules.split():
        api.add_router("", f"registry.{_subject}.api.{_module}.router")
for _kind in errors.HANDLED:
    api.add_exception_handler(_kind, errors.handle)


def _for_programs(view: Callable[..., HttpResponseBase]) -> Callable[..., HttpResponseBase]:
    """The API's own 401 in place of a redirect; HEAD like GET; and a 405 in the one error shape."""

    @login_not_required
    @wraps(view)
    def answer(request: HttpRequest, **arguments: Any) -> HttpResponseBase:
        method = request.method
        request.method = "GET" if method == "HEAD" else method
        response = view(request, **arguments)
        request.method = method
        if isinstance(response, HttpResponseNotAllowed):
            allowed = ", ".join(sorted(response["Allow"].split(", ")))
            message = f"This address takes {allowed}, not {method}."
            response = errors.ApiError(405, "method-not-allowed", message).response()
            response["Allow"] = allowed
        return response

    return answer


@csrf_exempt
def _unknown(request: HttpRequest) -> HttpResponseBase:
    message = "There is nothing at this address. /api/v1/docs and /api/v1/openapi.json list the API."
    return errors.ApiError(404, "not-found", message).response()


app_name = "api"
urlpatterns: list[URLPattern] = [
    *(route for route in api.urls[0] if isinstance(route, URLPattern) and route.name != "api-root"),
    path("openapi.json", docs.description, {"api": api}, name="openapi-json"),
    path("docs", docs.reference, name="docs"),
    re_path("", _unknown, name="api-root"),  # Ninja finds the API's prefix by this name.
]
for _route in urlpatterns:
    _route.callback = _for_programs(_route.callback)
