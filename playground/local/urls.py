from functools import partial
from typing import Any

from django.http import Http404, HttpRequest
from django.urls import include, path

from playground.common_urls import patterns
from playground.local import views
from playground.local.desk import Revision


def revision_of(request: HttpRequest, number: int) -> Revision:
    desk = request.META["desk"]
    if not 1 <= number <= len(desk.revisions):
        raise Http404
    return Revision(desk, number)


_actions: list[Any] = [
    *patterns,
    path("save/", views.save, name="save"),
    path("file/", views.file, name="file"),
    path("bundle/", views.bundle, name="bundle"),
]

urlpatterns = [
    path("", views.page),
    path("revisions/<int:number>/", include((_actions, "playground")), {"find": revision_of}),
]

# The site's own error pages link to the rest of the site.
handler400, handler404, handler500 = (partial(views.refusal, status=each) for each in (400, 404, 500))
