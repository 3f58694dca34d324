"""Django's settings for `rolecall play`. It reads none of the site's, and has no database or data folder."""

import secrets

from rolecall.site import pages

SECRET_KEY = secrets.token_hex(32)
ALLOWED_HOSTS = ["localhost", "127.0.0.1"]
ROOT_URLCONF = "playground.local.urls"
USE_I18N = False
TIME_ZONE = "UTC"
AUTH_USER_MODEL = "registry.User"
CSRF_COOKIE_NAME = "rolecall_play_csrf"
CSRF_FAILURE_VIEW = "playground.local.views.refusal"

# The playground shares the registry's styles and template tags.
INSTALLED_APPS = ["registry", "playground", *pages.APPS]
MIDDLEWARE = [
    "django.middleware.security.SecurityMiddleware",
    "django.middleware.common.CommonMiddleware",
    "playground.local.access.middleware",
    "whitenoise.middleware.WhiteNoiseMiddleware",
    "django.middleware.csp.ContentSecurityPolicyMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
]
LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "handlers": {"errors": {"class": "logging.StreamHandler", "level": "ERROR"}},
    "root": {"handlers": ["errors"]},
    "loggers": {"django.security": {"level": "CRITICAL"}},
}

globals().update(pages.django_settings())
