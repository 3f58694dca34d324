from django.urls import include, path

handler400 = "registry.views.failures.bad_request"
handler500 = "registry.views.failures.server_error"

urlpatterns = [
    path("api/v1/", include("registry.api.urls")),  # First, since bundles are asked for most.
    path("playground/", include("playground.urls")),
    path("", include("registry.urls")),
    path("accounts/", include("registry.account_urls")),
]
