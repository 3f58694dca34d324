from django.urls import include, path

urlpatterns = [
    path("", include("registry.urls")),
    path("accounts/", include("registry.account_urls")),
    path("api/v1/", include("registry.api.urls")),
    path("playground/", include("playground.urls")),
]
