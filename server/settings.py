"""Django's settings. Each environment variable is documented in docs/reference/settings.md."""

from datetime import timedelta
from urllib.parse import urlsplit

import environ
from csp.constants import NONE, SELF

from calibration.providers import connections
from kappadesk.domain import messages
from kappadesk.location import SITE
from server import home, sign_on_settings

env = environ.Env()

HOME = home.folder()

# A mistake in KAPPADESK_CONNECTIONS stops the start, not a page.
connections.configured()

DEBUG = False
SECRET_KEY = env.str("KAPPADESK_SECRET_KEY", "") or home.secret(HOME)

PUBLIC_URL = env.str("KAPPADESK_URL", "").rstrip("/")
ALLOWED_HOSTS = ["127.0.0.1", "localhost", "[::1]"]
if PUBLIC_URL:
    ALLOWED_HOSTS.append(urlsplit(PUBLIC_URL).hostname or "")
    CSRF_TRUSTED_ORIGINS = [PUBLIC_URL]
BEHIND_TLS = PUBLIC_URL.startswith("https://")
if BEHIND_TLS:
    SECURE_PROXY_SSL_HEADER = ("HTTP_X_FORWARDED_PROTO", "https")
    SECURE_SSL_REDIRECT = SESSION_COOKIE_SECURE = CSRF_COOKIE_SECURE = True
    SECURE_REDIRECT_EXEMPT = [r"^health$"]
    SECURE_HSTS_SECONDS = 365 * 24 * 3600
    SECURE_HSTS_INCLUDE_SUBDOMAINS = SECURE_HSTS_PRELOAD = True

if env.str("DATABASE_URL", ""):
    # A cursor that outlives its transaction is lost behind a pooler such as PgBouncer.
    _database = env.db() | {"CONN_HEALTH_CHECKS": True, "DISABLE_SERVER_SIDE_CURSORS": True}
    _database.setdefault("OPTIONS", {}).setdefault("connect_timeout", 5)
else:
    _database = {
        "ENGINE": "server.sqlite",
        "NAME": home.database(HOME),
        "OPTIONS": {
            # Without IMMEDIATE, a transaction that reads and then writes fails at once instead of waiting its turn.
            "transaction_mode": "IMMEDIATE",
            "timeout": 30,
            # FULL: a label that was acknowledged survives a power cut.
            "init_command": "PRAGMA journal_mode=WAL; PRAGMA synchronous=FULL",
        },
    }
DATABASES = {"default": _database | {"CONN_MAX_AGE": None}}
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"
REDIS_URL = env.str("REDIS_URL", "")
# A run or a job whose worker dies goes to another after this long.
RUN_LEASE_SECONDS: float = 12
# Periodic work for the workers: a function's dotted path, and the seconds between calls. See calibration/sweep.py.
SWEEP_CHORES: dict[str, float] = {
    "reports.signoff.rechecks.tend": 60,
    "server.api.spool.sweep": 600,
    "server.transfer.leftovers.tend": 5,
    "server.jobs.expiry.clear": 60,
    "labeling.unlisted.clear_abandoned": 60,
    "reports.sampling.guidance.tend": 10,
    "reports.sampling.spot_checks.tend": 10,
    "reports.confident.in_force.tend": 10,
    "reports.monitoring.auto_runs.tend": 15,
    "reports.monitoring.notices.tend": 10,
    "reports.suggesting.jobs.tend": 1,
    "reports.cases.index.tend": 2,
}
WEBHOOK_URL = env.str("KAPPADESK_WEBHOOK_URL", "")
# Functions that are given a project before its labels or its policy are revised. See labeling/locking.py.
BEFORE_REVISING = ["reports.sampling.alarms.keep"]
# The module that makes an import's pending changes, for the layers below it.
PENDING_CHANGES = "server.transfer.pending"

INSTALLED_APPS = [
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.humanize",
    "django.contrib.messages",
    "django.contrib.sessions",
    "django.contrib.staticfiles",
    "django.forms",
    "axes",
    "django_htmx",
    "labeling",
    "calibration",
    "reports",
]
MIDDLEWARE = [
    "django.middleware.security.SecurityMiddleware",
    "whitenoise.middleware.WhiteNoiseMiddleware",
    "csp.middleware.CSPMiddleware",
    "server.health.before_the_host_is_checked",
    "labeling.languages.by_browser",
    "labeling.sent_forms.ActOnce",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "labeling.languages.by_choice",
    "django.middleware.common.CommonMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "labeling.sessions.Authentication",
    "django_htmx.middleware.HtmxMiddleware",
    "labeling.access.SignInRequired",
    "django.contrib.messages.middleware.MessageMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
    "axes.middleware.AxesMiddleware",
]
ROOT_URLCONF = "server.urls"
WSGI_APPLICATION = "server.wsgi.application"

TEMPLATES = [
    {
        "BACKEND": "server.templating.Templates",
        "NAME": "django",
        "DIRS": [SITE / "templates"],
        "OPTIONS": {
            "loaders": [
                (
                    "server.templating.Loader",
                    ["django.template.loaders.filesystem.Loader", "django.template.loaders.app_directories.Loader"],
                )
            ],
            "context_processors": [
                "django.template.context_processors.request",
                "django.contrib.auth.context_processors.auth",
                "django.contrib.messages.context_processors.messages",
                "labeling.access.page_context",
            ],
            "builtins": ["django.contrib.humanize.templatetags.humanize", "django.templatetags.static"],
        },
    }
]
FORM_RENDERER = "labeling.views.forms.Renderer"
DATA_UPLOAD_MAX_MEMORY_SIZE = 32 * 1024**2
STATIC_URL = "/static/"
STATICFILES_DIRS = [SITE / "static"]
WHITENOISE_USE_FINDERS = True

OIDC_ISSUER = env.str("KAPPADESK_OIDC_ISSUER", "")
OIDC_CLIENT_ID = env.str("KAPPADESK_OIDC_CLIENT_ID", "")
OIDC_CLIENT_SECRET = env.str("KAPPADESK_OIDC_SECRET", "")
OIDC_SCOPES = env.str("KAPPADESK_OIDC_SCOPES", "") or "profile email"
OIDC_GROUPS_CLAIM = env.str("KAPPADESK_OIDC_GROUPS_CLAIM", "") or "groups"
OIDC_ROLES = sign_on_settings.roles(env.str("KAPPADESK_OIDC_ROLES", ""))
PASSWORDS = sign_on_settings.passwords(env.str("KAPPADESK_PASSWORDS", ""))
sign_on_settings.check(OIDC_ISSUER, OIDC_CLIENT_ID, OIDC_CLIENT_SECRET, PASSWORDS)
PASSWORD_BACKEND = "django.contrib.auth.backends.ModelBackend"
AUTHENTICATION_BACKENDS = ["axes.backends.AxesStandaloneBackend", "labeling.sign_in.WithoutPassword"]
if PASSWORDS:
    AUTHENTICATION_BACKENDS.append(PASSWORD_BACKEND)
AUTH_PASSWORD_VALIDATORS = [
    {"NAME": "django.contrib.auth.password_validation.MinimumLengthValidator", "OPTIONS": {"min_length": 10}},
    {"NAME": "django.contrib.auth.password_validation.CommonPasswordValidator"},
]
LOGIN_URL = LOGOUT_REDIRECT_URL = "sign_in"
LOGIN_REDIRECT_URL = "projects"
SESSION_ENGINE = "labeling.sessions"
# Cookies ignore the port, so Django's default names would clash with any other site on localhost.
SESSION_COOKIE_NAME = "kappadesk_session"
LANGUAGE_COOKIE_NAME = "kappadesk_language"
CSRF_FAILURE_VIEW = "server.failures.stale_form"
AXES_FAILURE_LIMIT = 5
AXES_COOLOFF_TIME = timedelta(minutes=15)
AXES_RESET_COOL_OFF_ON_FAILURE_DURING_LOCKOUT = False
AXES_LOCKOUT_PARAMETERS = [["username", "ip_address"]]
AXES_USERNAME_CALLABLE = "labeling.sign_in.throttled_name"
AXES_LOCKOUT_TEMPLATE = "labeling/accounts/locked.html"
AXES_RESET_ON_SUCCESS = AXES_DISABLE_ACCESS_LOG = True
AXES_ENABLE_ADMIN = AXES_VERBOSE = False

CONTENT_SECURITY_POLICY = {
    "DIRECTIVES": {
        "default-src": [NONE],
        "script-src": [SELF],
        "style-src": [SELF],
        "img-src": [SELF],
        "connect-src": [SELF],
        "form-action": [SELF],
        "base-uri": [NONE],
        "frame-ancestors": [NONE],
    }
}

# Workers speak it, so what they store or send is the same whoever started them.
LANGUAGE_CODE = messages.ENGLISH
LANGUAGES = list(messages.LANGUAGES.items())
LOCALE_PATHS = [messages.FOLDER]
FORMAT_MODULE_PATH = "kappadesk.locale"
TIME_ZONE = "UTC"

LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {"plain": {"format": "{asctime} {levelname} {name}: {message}", "style": "{"}},
    "handlers": {"stderr": {"class": "logging.StreamHandler", "formatter": "plain"}},
    "root": {"handlers": ["stderr"], "level": "WARNING"},
    # A refused request is no fault, and its path may hold a one-time link.
    "loggers": {
        "django.request": {"level": "ERROR"},
        "waitress.queue": {"level": "ERROR"},
        "labeling.views.sign_on": {"level": "INFO"},
    },
}
