"""The site's settings. Each is an environment variable, and docs/settings.md is generated from them."""

import os
import re
from dataclasses import dataclass

from rolecall import limits
from rolecall.errors import FieldError
from rolecall.tokens.vocabulary import CACHE_DEFAULT, CACHE_SETTING

QUEUES = ("imports", "default", "datasets", "models")
LOG_FORMATS = ("text", "json")
LOG_LEVELS = ("error", "warning", "info", "debug")


@dataclass(frozen=True)
class Setting:
    name: str
    default: str
    meaning: str

    @property
    def text(self) -> str:
        return os.environ.get(self.name, "").strip() or self.default

    @property
    def items(self) -> list[str]:
        return self.text.replace(",", " ").split()

    @property
    def number(self) -> int:
        if not (self.text.isdecimal() and len(self.text) < 10 and int(self.text) > 0):
            raise FieldError(f"{self.name} must be a whole number above 0, not {self.text!r}.")
        return int(self.text)

    @property
    def number_if_set(self) -> int | None:
        return self.number if self.text else None

    def one_of(self, choices: tuple[str, ...]) -> str:
        if self.text.lower() not in choices:
            raise FieldError(f"{self.name} must be one of {', '.join(choices)}, not {self.text!r}.")
        return self.text.lower()


HOME = Setting(
    "ROLECALL_HOME",
    "",
    "The data folder: database, secret, broker and datasets. Unset, it is your user data folder, "
    "such as `~/.local/share/rolecall`.",
)
DATABASE_URL = Setting(
    "DATABASE_URL",
    "",
    "The database, such as `postgres://user:password@host/rolecall`. Unset, it is SQLite in the data folder.",
)
REDIS_URL = Setting(
    "REDIS_URL",
    "",
    "A Redis broker, such as `redis://localhost:6379/0`. Unset, the broker is files in the data folder.",
)
S3_URL = Setting(
    "ROLECALL_S3_URL",
    "",
    "A bucket for datasets and outputs, such as `s3://bucket/rolecall`. Keys, region and endpoint come from "
    "the usual `AWS_` variables. Unset, the files are in the data folder.",
)
STORAGE = Setting(
    "ROLECALL_STORAGE",
    "",
    "Any other place for datasets and outputs, as an entry of Django's `STORAGES` in JSON.",
)
KEEP_OUTPUTS_DAYS = Setting(
    "ROLECALL_KEEP_OUTPUTS_DAYS",
    "",
    "How many days a run's output files are kept. Unset, they are kept for ever.",
)
KEEP_LINKS_DAYS = Setting(
    "ROLECALL_KEEP_LINKS_DAYS", "", "How many days a shared playground link works. Unset, it works for ever."
)
SECRET_KEY = Setting(
    "ROLECALL_SECRET_KEY",
    "",
    "Signs sessions, and must be the same in every web process. "
    "Unset, one is generated and kept in the data folder.",
)
URL = Setting(
    "ROLECALL_URL",
    "",
    "The address that people use when the site is behind a proxy, such as `https://rolecall.example.com`. "
    "With `https`, cookies are marked secure, HSTS is sent, and plain HTTP is redirected.",
)
HSTS_SECONDS = Setting(
    "ROLECALL_HSTS_SECONDS",
    "31536000",
    "With an `https` address, how long a browser keeps to HTTPS for that host and the names under it.",
)
ALLOWED_HOSTS = Setting(
    "ROLECALL_ALLOWED_HOSTS",
    "",
    "Host names to answer to, separated by commas, beside loopback, `--host` and the host of `ROLECALL_URL`.",
)
PROXIES = Setting(
    "ROLECALL_PROXIES",
    "",
    "How many proxies in front of the site add to `X-Forwarded-For`, from which sign-in limits take "
    "a visitor's address. Unset, it is 1 when `ROLECALL_URL` is `https`, and otherwise 0.",
)
LOG_FORMAT = Setting("ROLECALL_LOG_FORMAT", "text", "`text`, or `json` for one object a line.")
LOG_LEVEL = Setting(
    "ROLECALL_LOG_LEVEL",
    "warning",
    "`error`, `warning`, `info` or `debug`. `info` adds each request and run. "
    "`debug` adds the text of exceptions, which can quote secrets and conversations.",
)
FIRST_MODEL = Setting(
    "ROLECALL_FIRST_MODEL",
    "HuggingFaceTB/SmolLM2-135M-Instruct",
    "The hub model that `serve` imports while the registry is empty. `none` turns that off.",
)
WEB_THREADS = Setting("ROLECALL_WEB_THREADS", "8", "How many requests the web server answers at once.")
CACHED_TOKENIZERS = Setting(CACHE_SETTING, str(CACHE_DEFAULT), "How many tokenizers a process keeps loaded.")
WORKER_THREADS = Setting("ROLECALL_WORKER_THREADS", "2", "How many imports and checks a worker does at once.")
WORKER_SHARDS = Setting("ROLECALL_WORKER_SHARDS", "2", "How many shards a worker tokenizes at once.")
SHARD_BYTES = Setting("ROLECALL_SHARD_BYTES", "4000000", "About how much of a dataset goes into one shard.")
WEIGHTS = Setting(
    "ROLECALL_WEIGHTS",
    "",
    "Folders of weights on this worker, each under an alias that templates may name, "
    "such as `support=/models/support-8b,small=/models/smol`.",
)
LEASE_SECONDS = Setting(
    "ROLECALL_LEASE_SECONDS",
    "30",
    "How long a run may go without word from its worker, or wait in the queue, before it is queued again.",
)
SWEEP_SECONDS = Setting(
    "ROLECALL_SWEEP_SECONDS", "5", "How often the scheduler looks for expired leases and unchecked versions."
)
MAX_ATTEMPTS = Setting(
    "ROLECALL_MAX_ATTEMPTS", "3", "How many workers may die on a run, or on one shard, before the run fails."
)
STORAGE_WAIT_SECONDS = Setting(
    "ROLECALL_STORAGE_WAIT_SECONDS",
    "600",
    "How long each attempt at a run or a shard waits for a storage that does not answer.",
)
UPSTREAM_HOURS = Setting(
    "ROLECALL_UPSTREAM_HOURS", "24", "How often the hub is checked for templates that follow upstream."
)
EMAIL_URL = Setting(
    "ROLECALL_EMAIL_URL",
    "",
    "The mail server, such as `smtp+tls://user:password@host:587`. "
    "The scheme is `smtp`, `smtp+tls` or `smtps`. Unset, no email is sent.",
)
EMAIL_FROM = Setting("ROLECALL_EMAIL_FROM", "rolecall@localhost", "The sender of the site's email.")
OIDC_ISSUER = Setting(
    "ROLECALL_OIDC_ISSUER",
    "",
    "An OpenID Connect provider's issuer URL. Unset, people sign in by password only.",
)
OIDC_CLIENT_ID = Setting("ROLECALL_OIDC_CLIENT_ID", "", "The site's client ID at that provider.")
OIDC_CLIENT_SECRET = Setting("ROLECALL_OIDC_CLIENT_SECRET", "", "The site's client secret at that provider.")
OIDC_NAME = Setting("ROLECALL_OIDC_NAME", "single sign-on", "What the sign-in button calls that provider.")
OIDC_ROLE = Setting(
    "ROLECALL_OIDC_ROLE",
    "",
    "Gives everybody who can sign in at that provider an account with this role: "
    "`viewer`, `author` or `reviewer`. Unset, they need an invitation.",
)

# In the order above, which is that of docs/settings.md.
ALL = tuple(value for value in globals().values() if isinstance(value, Setting))


def validate() -> None:
    """Refuse a malformed setting at the start, and not when a child process first reads it."""
    for setting in ALL:
        if setting.default.isdecimal():
            _ = setting.number
    for setting in (KEEP_OUTPUTS_DAYS, KEEP_LINKS_DAYS):
        _ = setting.number_if_set
    for limit in limits.ALL:
        _ = limit.value
    if URL.text and not re.fullmatch(r"https?://[^/\s]+/?", URL.text):
        raise FieldError(f"{URL.name} must look like https://rolecall.example.com, not {URL.text!r}.")
    LOG_FORMAT.one_of(LOG_FORMATS)
    LOG_LEVEL.one_of(LOG_LEVELS)
    proxy_count()
    weights()
    _validate_oidc()


def queues(text: str) -> list[str]:
    """The queues in a list such as "datasets,models". An empty one means all."""
    named = text.lower().replace(",", " ").split()
    if unknown := [name for name in named if name not in QUEUES]:
        raise FieldError(f"There is no queue {unknown[0]!r}. Choose from {', '.join(QUEUES)}.")
    return [name for name in QUEUES if name in named or not named]


def proxy_count() -> int:
    """The site speaks plain HTTP, so an https address means a proxy."""
    if not PROXIES.text:
        return int(URL.text.startswith("https:"))
    if not re.fullmatch("[0-9]", PROXIES.text):
        raise FieldError(f"{PROXIES.name} must be a number from 0 to 9, not {PROXIES.text!r}.")
    return int(PROXIES.text)


def weights() -> dict[str, str]:
    """Each alias, in lower case, and its folder."""
    pairs = [entry.partition("=") for entry in WEIGHTS.text.split(",") if entry.strip()]
    folders = {alias.strip().lower(): folder.strip() for alias, _, folder in pairs}
    if len(folders) < len(pairs) or not all(
        re.fullmatch("[a-z0-9][a-z0-9_-]*", alias) and folder for alias, folder in folders.items()
    ):
        raise FieldError(f"{WEIGHTS.name} must look like one=/a/folder,two=/another, not {WEIGHTS.text!r}.")
    return folders


def _validate_oidc() -> None:
    needed = (OIDC_ISSUER, OIDC_CLIENT_ID, OIDC_CLIENT_SECRET)
    missing = [setting.name for setting in needed if not setting.text]
    if missing and any(setting.text for setting in (*needed, OIDC_ROLE)):
        raise FieldError(f"OpenID Connect also needs {' and '.join(missing)}.")
    # Only TLS vouches for what the provider answers.
    issuer = r"(https://[^/\s]+|http://(localhost|127\.0\.0\.1|\[::1\])(:\d+)?)(/\S*)?"
    if OIDC_ISSUER.text and not re.fullmatch(issuer, OIDC_ISSUER.text):
        raise FieldError(
            f"{OIDC_ISSUER.name} must look like https://id.example.com, not {OIDC_ISSUER.text!r}."
        )
    if OIDC_ROLE.text.lower() not in ("", "viewer", "author", "reviewer"):
        raise FieldError(f"{OIDC_ROLE.name} must be viewer, author or reviewer, not {OIDC_ROLE.text!r}.")


def broker_name() -> str:
    """Not its URL, which can hold a password."""
    return "redis" if REDIS_URL.text else "filesystem"
