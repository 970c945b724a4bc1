"""The product's settings, in a home of their own. Set DATABASE_URL and REDIS_URL to test team mode."""

import atexit
import gc
import os
import shutil
import tempfile

from calibration.providers.connections import PROFILES

os.environ["KAPPADESK_HOME"] = tempfile.mkdtemp(prefix="kappadesk-test-")
atexit.register(shutil.rmtree, os.environ["KAPPADESK_HOME"], ignore_errors=True)
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
# As the command's launcher does.
gc.set_threshold(50_000)
_SIGN_ON = ("KAPPADESK_OIDC", "KAPPADESK_PASSWORDS")
# No test may reach a real provider with a developer's key.
OUTSIDE = (
    *(f"{profile.upper()}_" for profile in PROFILES),
    "KAPPADESK_URL",
    "KAPPADESK_OIDC",
    "KAPPADESK_PASSWORDS",
    "KAPPADESK_CONNECTIONS",
)
for name in [name for name in os.environ if name.startswith(OUTSIDE)]:
    del os.environ[name]

from server.settings import *  # noqa: E402, F403
from server.settings import DATABASES, HOME  # noqa: E402

PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
DATABASES["default"]["CONN_MAX_AGE"] = 0
if "sqlite" in DATABASES["default"]["ENGINE"]:
    # On disk, because threads share it and must meet the real locks.
    DATABASES["default"]["TEST"] = {"NAME": str(HOME / "test.sqlite3"), "MIGRATE": False}
else:
    DATABASES["default"]["TEST"] = {"NAME": f"kappadesk_test_{os.getpid()}", "MIGRATE": False}
    # No test of this database crashes its server, so none need wait for the disk.
    DATABASES["default"]["OPTIONS"]["options"] = "-c synchronous_commit=off"
