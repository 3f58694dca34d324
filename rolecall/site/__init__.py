"""The Django project. It names the apps only by dotted string, so imports run one way."""

import gc
import os
import sys
from importlib import import_module
from pathlib import Path

_PACKAGE = Path(__file__).resolve().parent.parent
_INSTALLED_APPS = _PACKAGE / "_site"
# These libraries write to standard error themselves.
_QUIET = {"HF_HUB_DISABLE_PROGRESS_BARS": "1", "HF_HUB_VERBOSITY": "error", "TRANSFORMERS_VERBOSITY": "error"}

# The folder that holds registry/, playground/, workers/ and templates/.
APPS_ROOT = _INSTALLED_APPS if _INSTALLED_APPS.is_dir() else _PACKAGE.parent


def setup() -> None:
    """Make the apps importable, choose the settings, and keep new files private.

    Every entry point calls this first.
    """
    os.umask(0o077)
    _find_apps("settings")
    # Celery puts these before its settings, and would check no certificate for them.
    for name in ("CELERY_BROKER_URL", "CELERY_BROKER_READ_URL", "CELERY_BROKER_WRITE_URL"):
        os.environ.pop(name, None)


def _find_apps(settings: str) -> None:
    if str(APPS_ROOT) not in sys.path:
        sys.path.insert(0, str(APPS_ROOT))
    # Assigned, because a shell that is set up for another Django project must not redirect us.
    os.environ["DJANGO_SETTINGS_MODULE"] = f"rolecall.site.{settings}"


def start_django_to_play() -> None:
    import django

    _find_apps("play_settings")
    django.setup()


def start_django() -> None:
    """For the processes that keep running."""
    import django

    from rolecall.site import logs

    os.environ.update(_QUIET | dict(os.environ))
    setup()
    django.setup()
    logs.capture()


def prepare_web_threads() -> None:
    """For a process that answers requests in several threads, before it starts them."""
    from django.conf import settings

    # A long prompt is tens of thousands of tuples, so the default would collect garbage far too often.
    gc.set_threshold(100_000)
    # A query or a render gives up the GIL, and by default waits 5 ms to get it back from a busy thread.
    sys.setswitchinterval(0.001)
    import_module(settings.ROOT_URLCONF)  # Threads that import the same packages at once can fail.


def manage(arguments: list[str]) -> None:
    from django.core.management import execute_from_command_line
    from django.db import OperationalError

    from rolecall.site import schema

    setup()
    with schema.explaining(caught=OperationalError):
        execute_from_command_line(arguments)
