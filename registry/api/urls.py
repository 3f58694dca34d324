from collections.abc import Callable
from functools import wraps
from typing import Any

from django.contrib.auth.decorators import login_not_required
from django.http import HttpRequest, HttpResponseBase, HttpResponseNotAllowed
from django.urls import URLPattern, re_path
from django.views.decorators.csrf import csrf_exempt
from ninja import NinjaAPI

from registry.api import auth, bundles, errors, templates

api = NinjaAPI(title="Rolecall", version="1", urls_namespace="api", auth=auth.READERS, docs_url=None)
api.add_router("", templates.router)
api.add_router("", bundles.router)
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
            allowed = response["Allow"]
            response = errors.error_response(405, f"This address takes {allowed}, not {method}.")
            response["Allow"] = allowed
        return response

    return answer


@csrf_exempt
def _unknown(request: HttpRequest) -> HttpResponseBase:
    return errors.error_response(404, "There is nothing at this address. /api/v1/openapi.json lists the API.")


app_name = "api"
urlpatterns: list[URLPattern] = [
    *(route for route in api.urls[0] if isinstance(route, URLPattern) and route.name != "api-root"),
    re_path("", _unknown, name="api-root"),  # Ninja finds the API's prefix by this name.
]
for _route in urlpatterns:
    _route.callback = _for_programs(_route.callback)
