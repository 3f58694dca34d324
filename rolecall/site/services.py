"""Which database, broker and storage the site uses."""

import contextlib
import json
import re
from collections.abc import Mapping
from importlib.util import find_spec
from pathlib import Path
from typing import Any
from urllib.parse import parse_qsl, urlencode, urlsplit

import dj_database_url
from django.conf import settings
from django.db import connection

from rolecall.errors import FieldError
from rolecall.site import environment
from rolecall.site.home import DATABASE

# Immediate transactions take the write lock at BEGIN, so writers wait their turn instead of failing.
# Without secure_delete, a deleted dataset's rows could stay in the file's free pages.
_SQLITE_OPTIONS = {
    "transaction_mode": "IMMEDIATE",
    "timeout": 30,
    "init_command": "PRAGMA journal_mode=WAL; PRAGMA secure_delete=ON",
}
# A server that has gone silent is given up within 20 seconds, where the system would wait for hours.
_POSTGRES_OPTIONS = {
    "connect_timeout": 5,
    "keepalives_idle": 5,
    "keepalives_interval": 5,
    "keepalives_count": 3,
    "tcp_user_timeout": 20_000,
    "fallback_application_name": "rolecall",
}
# Without these, kombu takes any certificate. They go in the URL, whose own options replace all others.
_REDIS_TLS = {"ssl_cert_reqs": "required", "ssl_check_hostname": "true"}
_REDIS_CHECKS = ("required", "optional", "none", "CERT_REQUIRED", "CERT_OPTIONAL", "CERT_NONE")
_ESCAPES = "In a password, write / as %2F, ? as %3F and # as %23."
_BUCKET = "rolecall.site.bucket.BucketStorage"
_FOLDER = "django.core.files.storage.FileSystemStorage"


def database(home: Path) -> dict[str, Any]:
    config: dict[str, Any] = {"ENGINE": "django.db.backends.sqlite3", "NAME": str(home / DATABASE)}
    if url := environment.DATABASE_URL.text:
        try:
            config = dict(dj_database_url.parse(_whole(url)))
        except ValueError:
            raise FieldError(
                f"DATABASE_URL must look like postgres://user:password@host/name. {_ESCAPES}"
            ) from None
    if config["ENGINE"].endswith("sqlite3"):
        config["OPTIONS"] = _SQLITE_OPTIONS | config.get("OPTIONS", {})
    elif config["ENGINE"].endswith("postgresql"):
        config["OPTIONS"] = _POSTGRES_OPTIONS | config.get("OPTIONS", {})
    return config | {"CONN_MAX_AGE": 600, "CONN_HEALTH_CHECKS": True}


def sqlite_file(config: Mapping[str, Any]) -> Path | None:
    return Path(config["NAME"]) if config["ENGINE"].endswith("sqlite3") else None


def storage(home: Path) -> dict[str, Any]:
    """An entry of Django's STORAGES. No error quotes the setting, which can hold a key."""
    if environment.S3_URL.text:
        return _bucket(environment.S3_URL.text)
    if not environment.STORAGE.text:
        return {"BACKEND": _FOLDER, "OPTIONS": {"location": str(home / "files")}}
    with contextlib.suppress(ValueError, TypeError, KeyError):
        entry = json.loads(environment.STORAGE.text)
        if isinstance(entry["BACKEND"], str):
            return {"BACKEND": entry["BACKEND"], "OPTIONS": dict(entry.get("OPTIONS", {}))}
    raise FieldError('ROLECALL_STORAGE must look like {"BACKEND": "…", "OPTIONS": {…}}.')


def _bucket(url: str) -> dict[str, Any]:
    if environment.STORAGE.text:
        raise FieldError("Set either ROLECALL_S3_URL or ROLECALL_STORAGE, not both.")
    if not (parts := re.fullmatch(r"s3://([\w.-]+)(/[^?#\s]*)?", url)):
        raise FieldError("ROLECALL_S3_URL must look like s3://bucket or s3://bucket/folder.")
    if not (find_spec("storages") and find_spec("boto3")):
        raise FieldError('ROLECALL_S3_URL needs the s3 extra: pip install ".[s3]"')
    options = {"bucket_name": parts[1], "location": (parts[2] or "").strip("/")}
    return {"BACKEND": _BUCKET, "OPTIONS": options}


def broker(home: Path) -> tuple[str, dict[str, Any]]:
    """The broker's URL and its transport options."""
    if url := environment.REDIS_URL.text:
        return _redis(url), {
            "socket_connect_timeout": 2,
            "socket_timeout": 5,
            "global_keyprefix": "rolecall:",
        }
    # The host is never used, but kombu warns when there is none.
    return "files://localhost", {"folder": str(home / "broker"), "polling_interval": 0.1}


def in_use() -> dict[str, str]:
    """The database and the storage, for people to tell one from another. Neither name holds a secret."""
    return {
        "database": _database_name(connection.settings_dict),
        "storage": _storage_name(settings.STORAGES["default"]),
    }


def _database_name(config: Mapping[str, Any]) -> str:
    if file := sqlite_file(config):
        return str(file)
    port = f":{config['PORT']}" if config.get("PORT") else ""
    return f"postgres://{config.get('HOST', '')}{port}/{config['NAME']}"


def _storage_name(entry: Mapping[str, Any]) -> str:
    options = entry.get("OPTIONS", {})
    if entry["BACKEND"] == _BUCKET:
        return f"s3://{options.get('bucket_name', '')}/{options.get('location', '')}".rstrip("/")
    return str(options.get("location", _FOLDER) if entry["BACKEND"] == _FOLDER else entry["BACKEND"])


def _redis(url: str) -> str:
    with contextlib.suppress(ValueError):
        if url.startswith("redis://"):
            return _whole(url)
        if url.startswith("rediss://"):
            return _verifying(_whole(url))
    raise FieldError(f"REDIS_URL must look like redis://:password@host:6379/0. {_ESCAPES}")


def _verifying(url: str) -> str:
    parts = urlsplit(url)
    options = _REDIS_TLS | dict(parse_qsl(parts.query))
    if options["ssl_cert_reqs"] not in _REDIS_CHECKS:
        raise FieldError("ssl_cert_reqs in REDIS_URL must be required, optional or none.")
    for name in ("ssl_ca_certs", "ssl_certfile", "ssl_keyfile"):
        if name in options and not Path(options[name]).is_file():
            raise FieldError(f"{name} in REDIS_URL must name a file, and {options[name]!r} is none.")
    return parts._replace(query=urlencode(options)).geturl()


def _whole(url: str) -> str:
    """With a bare / ? or # in it, part of a password would be taken for a name, and quoted in errors."""
    parts = urlsplit(url)
    beyond = parts.path + parts.fragment + (parts.query.partition("=")[0] if parts.path else parts.query)
    if parts.port == 0 or (parts.netloc and "@" in beyond):
        raise ValueError
    return url
