"""Django's settings. What people may change is in environment.py."""

from urllib.parse import urlsplit

from rolecall import limits
from rolecall.site import environment, home, logs, mail, oidc, pages, services

ROLECALL_HOME = home.folder()
ROLECALL_URL = environment.URL.text.rstrip("/")
ROLECALL_LEASE_SECONDS = environment.LEASE_SECONDS.number
ROLECALL_MAX_ATTEMPTS = environment.MAX_ATTEMPTS.number
ROLECALL_SWEEP_SECONDS = environment.SWEEP_SECONDS.number
ROLECALL_STORAGE_WAIT_SECONDS = environment.STORAGE_WAIT_SECONDS.number
ROLECALL_UPSTREAM_HOURS = environment.UPSTREAM_HOURS.number
ROLECALL_KEEP_OUTPUTS_DAYS = environment.KEEP_OUTPUTS_DAYS.number_if_set
ROLECALL_KEEP_LINKS_DAYS = environment.KEEP_LINKS_DAYS.number_if_set
ROLECALL_HEALTH_PATHS = ("/healthz", "/readyz")

# What Celery beat calls (workers/beat.py), and the seconds between calls.
ROLECALL_SCHEDULE = {
    "registry.base.sites.report_scheduler": ROLECALL_SWEEP_SECONDS,
    "workers.sweeper.sweep": ROLECALL_SWEEP_SECONDS,
    "registry.versions.operations.checks.catch_up": ROLECALL_SWEEP_SECONDS,
    "registry.versions.operations.upstream.check_due": 60,
    "registry.servers.operations.verifications.verify_due": ROLECALL_SWEEP_SECONDS,
    "registry.runs.operations.tidying.sweep": 3600,
    "registry.runs.operations.expiry.expire_outputs": 3600,
    "registry.model_runs.operations.generations.expire": 3600,
    "registry.web.forms.once.forget_old": 600,
    "playground.sharing.expire_links": 3600,
    "registry.runs.operations.workers.forget_the_lost": 3600,
}

_public = urlsplit(ROLECALL_URL)

DEBUG = False
SECRET_KEY = environment.SECRET_KEY.text or home.secret(ROLECALL_HOME)
ALLOWED_HOSTS = ["localhost", "127.0.0.1", "[::1]", *environment.ALLOWED_HOSTS.items]
ALLOWED_HOSTS += [_public.hostname] if _public.hostname else []
ROOT_URLCONF = "registry.web.urls"
TIME_ZONE = "UTC"
USE_I18N = False

INSTALLED_APPS = [
    "registry",
    "playground",
    "workers",
    *pages.APPS,
    "django.contrib.messages",
    "django.contrib.sessions",
    "allauth",
    "allauth.account",
    "allauth.socialaccount",
    "allauth.socialaccount.providers.openid_connect",
    "ninja",  # For the static files of the API's docs.
]

MIDDLEWARE = [
    "rolecall.site.request_log.middleware",
    "registry.web.middleware.HeadMiddleware",
    "django.middleware.security.SecurityMiddleware",
    "registry.web.middleware.HealthMiddleware",
    "whitenoise.middleware.WhiteNoiseMiddleware",
    "django.middleware.csp.ContentSecurityPolicyMiddleware",
    "registry.web.forms.once.OnceMiddleware",  # Outside those that set cookies.
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.common.CommonMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "django_htmx.middleware.HtmxMiddleware",
    "registry.web.middleware.SignInRequiredMiddleware",
    "django.contrib.messages.middleware.MessageMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
    "allauth.account.middleware.AccountMiddleware",
    "registry.web.middleware.WrongMethodPageMiddleware",
    "registry.web.middleware.RenderThrottleMiddleware",
    "registry.web.forms.stale.StaleFormMiddleware",
]

_PROCESSORS = [
    "django.contrib.auth.context_processors.auth",
    "django.contrib.messages.context_processors.messages",
    "registry.people.pages.password_adapter.ways_in",
]
_LIBRARIES = {
    "datasets": "registry.datasets.pages.tags",
    "forms": "registry.web.forms.tags",
    "model_runs": "registry.model_runs.pages.tags",
    "notices": "registry.activity.pages.tags",
    "review": "registry.review.pages.tags",
    "runs": "registry.runs.pages.tags",
}
globals().update(pages.django_settings(_PROCESSORS, _LIBRARIES))

DATABASES = {"default": services.database(ROLECALL_HOME)}

STORAGES = {
    "default": services.storage(ROLECALL_HOME),
    "staticfiles": {"BACKEND": "django.contrib.staticfiles.storage.StaticFilesStorage"},
}
FILE_UPLOAD_TEMP_DIR = home.scratch(ROLECALL_HOME)
FILE_UPLOAD_PERMISSIONS = 0o600  # Django's own is 644, whatever the umask.
home.make_private(ROLECALL_HOME, services.sqlite_file(DATABASES["default"]))

DATA_UPLOAD_MAX_NUMBER_FIELDS = int(5 * limits.MESSAGES.value)

AUTH_USER_MODEL = "registry.User"
AUTHENTICATION_BACKENDS = ["allauth.account.auth_backends.AuthenticationBackend"]
AUTH_PASSWORD_VALIDATORS = [
    {"NAME": "django.contrib.auth.password_validation.MinimumLengthValidator"},
    {"NAME": "django.contrib.auth.password_validation.CommonPasswordValidator"},
]
LOGIN_URL = "account_login"
LOGIN_REDIRECT_URL = "registry:templates"
ACCOUNT_ADAPTER = "registry.people.pages.password_adapter.AccountAdapter"
ACCOUNT_EMAIL_VERIFICATION = "none"
ACCOUNT_LOGOUT_REDIRECT_URL = "account_login"
ACCOUNT_SESSION_REMEMBER = True
ACCOUNT_SIGNUP_FIELDS = ["username*", "password1*"]
ACCOUNT_RATE_LIMITS = {
    "login": None,  # Only wrong passwords count, so that an office behind one address can sign in.
    "login_failed": "30/5m/ip,10/5m/key",
    "reset_password": "10/5m/ip,2/5m/key",
}
PASSWORD_RESET_TIMEOUT = 24 * 60 * 60
# The limits count in the database: all web processes share it, and signing in needs it anyway.
# A few visitors could flush the default of 300 entries.
CACHES = {
    "default": {
        "BACKEND": "django.core.cache.backends.db.DatabaseCache",
        "LOCATION": "registry_cache",
        "OPTIONS": {"MAX_ENTRIES": 100_000},
    }
}

ROLECALL_OIDC_ISSUER: str
ROLECALL_OIDC_NAME: str
ROLECALL_OIDC_ROLE: str
globals().update(oidc.django_settings())

# Browsers share cookies between the ports of localhost, so the usual names would clash with other sites.
SESSION_COOKIE_NAME = "rolecall_session"
CSRF_COOKIE_NAME = "rolecall_csrf"
SESSION_COOKIE_SECURE = CSRF_COOKIE_SECURE = SECURE_SSL_REDIRECT = _public.scheme == "https"
SECURE_SSL_HOST = _public.netloc or None
SECURE_REDIRECT_EXEMPT = [f"^{path[1:]}$" for path in ROLECALL_HEALTH_PATHS]
SECURE_HSTS_SECONDS = environment.HSTS_SECONDS.number if SECURE_SSL_REDIRECT else 0
SECURE_HSTS_INCLUDE_SUBDOMAINS = True
# Preloading commits a whole registered domain to HTTPS inside browsers. Its owner decides that, at the proxy.
# And a site needs no mail server.
SILENCED_SYSTEM_CHECKS = ["security.W021", "mail.E001"]
CSRF_TRUSTED_ORIGINS = [f"{_public.scheme}://{_public.netloc}"] if _public.netloc else []

ROLECALL_SENDS_EMAIL: bool
ROLECALL_LINK_BASE: str
globals().update(mail.django_settings())

CELERY_BROKER_URL, CELERY_BROKER_TRANSPORT_OPTIONS = services.broker(ROLECALL_HOME)
CELERY_BROKER_CONNECTION_MAX_RETRIES = None
CELERY_BROKER_CONNECTION_RETRY_ON_STARTUP = True
CELERY_TASK_DEFAULT_QUEUE = "default"
CELERY_TASK_IGNORE_RESULT = True
CELERY_TASK_PUBLISH_RETRY = False  # The sweeper retries, so that no page waits for the broker.
# A pool takes a message only when it has a free thread, so none waits behind a long task on a busy worker.
CELERY_TASK_ACKS_LATE = True
CELERY_WORKER_PREFETCH_MULTIPLIER = 1
CELERY_WORKER_ENABLE_PREFETCH_COUNT_REDUCTION = False  # It would count the tasks of all pools.

LOGGING = logs.django_settings()
