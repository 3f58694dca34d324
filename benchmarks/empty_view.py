"""The `rolecall` command, with one more address: an empty view, first among the site's own."""

from importlib import import_module

from django.core.signals import request_started
from django.http import HttpRequest, HttpResponse
from django.urls import clear_url_caches, path

from rolecall.cli.main import main

PATH = "/empty"


def _add_view(**_: object) -> None:
    """At the first request, since Django is not set up before the command runs."""
    from django.contrib.auth.decorators import login_not_required

    @login_not_required
    def empty(request: HttpRequest) -> HttpResponse:
        return HttpResponse()

    import_module("registry.web.urls").urlpatterns.insert(0, path(PATH[1:], empty))
    clear_url_caches()
    request_started.disconnect(_add_view)


if __name__ == "__main__":
    request_started.connect(_add_view)
    main()
