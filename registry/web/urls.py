from django.urls import URLPattern, URLResolver, include, path
from django.views.generic import RedirectView

from registry.web import readiness

_SUBJECTS = ("versions", "review", "runs", "datasets", "model_runs", "servers", "people", "activity")
_PAGES: list[URLPattern | URLResolver] = [
    path("", RedirectView.as_view(pattern_name="registry:templates"), name="home"),
    path("healthz", readiness.healthz, name="healthz"),
    path("readyz", readiness.readyz, name="readyz"),
    *(path("", include(f"registry.{subject}.pages.urls")) for subject in _SUBJECTS),
]

handler400 = "registry.web.failures.bad_request"
handler500 = "registry.web.failures.server_error"

urlpatterns = [
    path("api/v1/", include("registry.web.api.urls")),  # First, since bundles are asked for most.
    path("playground/", include("playground.urls")),
    path("", include((_PAGES, "registry"))),
    path("accounts/", include("registry.people.pages.account_urls")),
]
