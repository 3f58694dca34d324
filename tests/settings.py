"""The real settings, over a scratch data folder."""

import atexit
import os
import shutil
import tempfile

_home = tempfile.mkdtemp(prefix="rolecall-test-")
atexit.register(shutil.rmtree, _home, ignore_errors=True)
os.environ["ROLECALL_HOME"] = _home

# A developer's own services must never be the ones under test.
os.environ.pop("REDIS_URL", None)
os.environ["DATABASE_URL"] = os.environ.get("ROLECALL_TEST_DATABASE_URL", "")

from rolecall.site.settings import *  # noqa: E402, F403
from rolecall.site.settings import DATABASES  # noqa: E402

del os.environ["DATABASE_URL"]

if DATABASES["default"]["ENGINE"].endswith("sqlite3"):
    # A file, so that threads contend for it as they do in production.
    DATABASES["default"]["TEST"] = {"NAME": f"{_home}/test.sqlite3"}
DATABASES["default"]["CONN_MAX_AGE"] = 0

PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
WHITENOISE_AUTOREFRESH = True  # Otherwise every test client scans all static files.
