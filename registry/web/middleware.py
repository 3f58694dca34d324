from collections.abc import Callable
from http import HTTPStatus
from typing import Any
from urllib.parse import urlsplit

from django.conf import settings
from django.contrib.auth.middleware import LoginRequiredMiddleware
from django.contrib.auth.views import redirect_to_login
from django.http import HttpRequest, HttpResponse, StreamingHttpResponse
from django.shortcuts import render
from django.template.loader import render_to_string
from django.urls import resolve
from django.utils.deprecation import MiddlewareMixin
from django_htmx.http import HttpResponseClientRedirect
from django_htmx.middleware import HtmxDetails

from registry.base import render_throttle

View = Callable[[HttpRequest], HttpResponse]


class HeadMiddleware(MiddlewareMixin):
    """Drops the body of an answer to HEAD. Neither Django nor waitress does, and it corrupts the next one."""

    def process_response(self, request: HttpRequest, response: HttpResponse) -> HttpResponse:
        if request.method == "HEAD" and isinstance(response, StreamingHttpResponse):
            response.streaming_content = []
        elif request.method == "HEAD":
            response.content = b""
        return response


class HealthMiddleware(MiddlewareMixin):
    """A load balancer asks by a process's own address, which the check of host names would refuse."""

    def process_request(self, request: HttpRequest) -> HttpResponse | None:
        if request.path not in settings.ROLECALL_HEALTH_PATHS or request.method not in ("GET", "HEAD"):
            return None
        response: HttpResponse = resolve(request.path).func(request)
        response["Content-Length"] = len(response.content)
        return response


class WrongMethodPageMiddleware(MiddlewareMixin):
    """A refused form leaves its address in the browser, and Django answers a visit there with a blank."""

    def process_response(self, request: HttpRequest, response: HttpResponse) -> HttpResponse:
        is_visit = request.method == "GET" and response.status_code == HTTPStatus.METHOD_NOT_ALLOWED
        if is_visit and not response.content:
            response.content = render_to_string("405.html", request=request)
        return response


class RenderThrottleMiddleware:
    def __init__(self, get_response: View) -> None:
        self._get_response = get_response

    def __call__(self, request: HttpRequest) -> HttpResponse:
        # Ninja sets `auth`, which for a token is its owner.
        with render_throttle.on_behalf_of(lambda: getattr(request, "auth", request.user).pk):
            return self._get_response(request)

    def process_exception(self, request: HttpRequest, error: Exception) -> HttpResponse | None:
        if not isinstance(error, render_throttle.ThrottledError):
            return None
        context = {"title": "Too much at once", "reason": str(error), "is_visit": request.method == "GET"}
        response = render(request, "error.html", context, status=HTTPStatus.TOO_MANY_REQUESTS)
        response["Retry-After"] = "1"
        return response


class SignInRequiredMiddleware(LoginRequiredMiddleware):
    """Every view needs sign-in unless it says otherwise."""

    def handle_no_permission(self, request: HttpRequest, view_func: Callable[..., Any]) -> Any:
        htmx = HtmxDetails(request)
        if not htmx:
            # After the sign-in, go back to the form's page, since its own address may only take a POST.
            if request.method == "POST" and (page := request.headers.get("Referer")):
                return redirect_to_login(_local_part(page))
            return super().handle_no_permission(request, view_func)
        # A plain redirect would put the sign-in page inside the fragment that htmx swaps.
        return HttpResponseClientRedirect(redirect_to_login(_local_part(htmx.current_url or "/")).url)


def _local_part(url: str) -> str:
    try:
        return urlsplit(url)._replace(scheme="", netloc="", fragment="").geturl()
    except ValueError:
        return "/"
