"""With ROLECALL_TEST_STACK=company, the tests that use the database run on PostgreSQL, Redis and S3.

Those that would only repeat themselves are left out. Each of xdist's processes has servers of its own.
"""

from urllib.parse import urlsplit

import pytest

from tests.services import Redis
from tests.settings import IS_COMPANY

_DATABASE = {"db", "transactional_db", "django_db_setup"}
# The cost of the first three has nothing to do with the stack, and the others choose their own.
_ONLY_ONCE = {"browser", "llama_server", "ollama", "rolecall", "stack", "company", "sqlite_steps"}


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(config, items):
    if IS_COMPANY:
        config.hook.pytest_deselected(items=[item for item in items if not _is_for_company(item)])
        items[:] = filter(_is_for_company, items)


def _is_for_company(item):
    if getattr(item.cls, "__test__", False):  # A class with `__test__ = IS_COMPANY` runs nowhere else.
        return True
    used = set(item.fixturenames)
    return bool(used & _DATABASE or item.get_closest_marker("django_db")) and not used & _ONLY_ONCE


@pytest.fixture(scope="session")
def servers_in_use(request):
    """The settings that name this process's servers. On the default stack there are none."""
    if not IS_COMPANY:
        yield {}
        return
    postgres, s3 = request.getfixturevalue("postgres"), request.getfixturevalue("s3")
    with Redis() as redis:
        yield {"DATABASE_URL": postgres.url(), "REDIS_URL": redis.url, **s3.new_bucket()}


@pytest.fixture(scope="session")
def django_db_modify_db_settings(servers_in_use):
    if not servers_in_use:
        yield
        return
    from django.conf import settings
    from django.test import override_settings

    from rolecall.site import services

    server = urlsplit(servers_in_use["DATABASE_URL"])
    settings.DATABASES["default"].update(HOST=server.hostname, PORT=server.port)
    with pytest.MonkeyPatch.context() as environment:
        for name, value in servers_in_use.items():
            environment.setenv(name, value)
        url, options = services.broker(settings.ROLECALL_HOME)
        files = settings.STORAGES | {"default": services.storage(settings.ROLECALL_HOME)}
        for name in ("DATABASE_URL", "REDIS_URL", "ROLECALL_S3_URL"):  # boto3 reads the rest later.
            environment.delenv(name)
        with override_settings(
            STORAGES=files, CELERY_BROKER_URL=url, CELERY_BROKER_TRANSPORT_OPTIONS=options
        ):
            yield


@pytest.fixture(scope="session")
def this_site(django_db_setup, servers_in_use):
    """The settings with which another process shares this one's database, broker and files."""
    from django.conf import settings
    from django.db import connection

    server = servers_in_use["DATABASE_URL"].rpartition("/")[0] if servers_in_use else "sqlite://"
    database = f"{server}/{connection.settings_dict['NAME']}"
    return servers_in_use | {"DATABASE_URL": database, "ROLECALL_HOME": str(settings.ROLECALL_HOME)}
