"""The settings for pages that the site and `rolecall play` share."""

from collections.abc import Mapping, Sequence
from typing import Any

from django.utils.csp import CSP

from rolecall import limits
from rolecall.site import APPS_ROOT

STATIC_URL = "/static/"
APPS = (
    *("django.contrib.auth", "django.contrib.contenttypes", "django.contrib.humanize"),
    *("django.contrib.staticfiles", "django_ace", "django_htmx"),
)
_LIBRARIES = {"evidence": "registry.versions.pages.evidence_tags", "registry": "registry.versions.pages.tags"}
_POLICY = {
    "default-src": [CSP.NONE],
    "script-src": [CSP.SELF],
    "style-src": [CSP.SELF],
    "img-src": [CSP.SELF, "data:"],
    "connect-src": [CSP.SELF],
    "form-action": [CSP.SELF],
    "base-uri": [CSP.NONE],
    "frame-ancestors": [CSP.NONE],
}


def django_settings(
    processors: Sequence[str] = (), libraries: Mapping[str, str] | None = None
) -> dict[str, Any]:
    """With the context processors and template libraries that only the site has."""
    options = {
        "context_processors": ["django.template.context_processors.request", *processors],
        "libraries": _LIBRARIES | dict(libraries or {}),
    }
    backend = "django.template.backends.django.DjangoTemplates"
    return {
        "TEMPLATES": [
            {"BACKEND": backend, "DIRS": [APPS_ROOT / "templates"], "APP_DIRS": True, "OPTIONS": options}
        ],
        "SECURE_CSP": _POLICY,
        "STATIC_URL": STATIC_URL,
        "WHITENOISE_USE_FINDERS": True,
        "WHITENOISE_MAX_AGE": 0,  # File names carry no hash, so browsers must ask again after an upgrade.
        # Form encoding can triple a text, and the views refuse what passes a limit with a clearer message.
        "DATA_UPLOAD_MAX_MEMORY_SIZE": int(4 * (limits.CONVERSATION.value + limits.SOURCE.value)),
    }
