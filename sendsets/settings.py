"""Django settings. All of them come from the environment and have safe defaults."""

from datetime import timedelta
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from csp.constants import NONE, SELF
from django.core.exceptions import ImproperlyConfigured

from outreach.deadlines import redis
from sendsets import __version__
from sendsets.config import logging_config
from sendsets.config.data_dir import data_dir, stored_secret
from sendsets.config.env import Environment

env = Environment()
PACKAGE_DIR = Path(__file__).resolve().parent
DATA_DIR = data_dir()

# SendSets

SENDSETS_VERSION = __version__
LAST_URL_FILE = DATA_DIR / "last_url"  # Where `serve` listened when API_PUBLIC_URL was not set.
API_PUBLIC_URL: str = (
    env.str("API_PUBLIC_URL", "")
    or (LAST_URL_FILE.exists() and LAST_URL_FILE.read_text())
    or "http://127.0.0.1:8000"
).rstrip("/")
_public = urlsplit(API_PUBLIC_URL)
if _public.scheme not in ("http", "https") or not _public.hostname or _public.path:
    raise ImproperlyConfigured(
        "API_PUBLIC_URL must be a scheme and a host with no path, such as https://mail.example.com."
    )
REDIS_URL: str = env.str("REDIS_URL", "")
SECRET_KEY: str = env.str("SECRET_KEY", "") or stored_secret(DATA_DIR / "secret_key", 48)
ENCRYPTION_KEYS_FILE = None if env.str("ENCRYPTION_KEYS", "") else DATA_DIR / "encryption_keys"
ENCRYPTION_KEYS: list[str] = (
    stored_secret(ENCRYPTION_KEYS_FILE, 32) if ENCRYPTION_KEYS_FILE else env.str("ENCRYPTION_KEYS")
).split(",")
SENDSETS_RATE_LIMIT: int = env.int("SENDSETS_RATE_LIMIT", 600)
SENDSETS_TASK_QUOTA: int = env.int("SENDSETS_TASK_QUOTA", 600)
SENDSETS_APPROVAL_LIFETIME = timedelta(hours=env.float("SENDSETS_APPROVAL_HOURS", 24))
SENDSETS_FIRST_RETRY = timedelta(seconds=max(1, env.int("SENDSETS_RETRY_SECONDS", 15)))
SENDSETS_JOURNAL = Path(env.str("SENDSETS_JOURNAL", "") or DATA_DIR / "journal.jsonl")
SENDSETS_ALLOW_PRIVATE_WEBHOOKS: bool = env.bool("SENDSETS_ALLOW_PRIVATE_WEBHOOKS", False)
SENDSETS_ALLOW_PRIVATE_MAIL_SERVERS: bool = env.bool("SENDSETS_ALLOW_PRIVATE_MAIL_SERVERS", False)
SENDSETS_REPLY_MODEL: str = env.str("SENDSETS_REPLY_MODEL", "") or "auto"
SENDSETS_IDLE_CONNECTIONS: int = max(0, env.int("SENDSETS_IDLE_CONNECTIONS", 1000))
SENDSETS_DNS_SERVERS: list[str] = env.list("SENDSETS_DNS_SERVERS", default=[])
SENDSETS_MAIL_OAUTH: dict[str, dict[str, str]] = {
    "google": env.mail_provider("SENDSETS_GOOGLE"),
    "microsoft": env.mail_provider("SENDSETS_MICROSOFT")
    | {"tenant": env.str("SENDSETS_MICROSOFT_TENANT", "") or "common"},
}
SENDSETS_METRICS_TOKEN: str = env.str("SENDSETS_METRICS_TOKEN", "")
# Each thread may hold a database connection. These defaults together fit PostgreSQL's limit of
# 100, and leave the worker a few spare threads while 50 mailboxes are sending.
WEB_THREADS: int = max(1, env.int("SENDSETS_WEB_THREADS", 32))
WORKER_THREADS: int = max(1, env.int("SENDSETS_WORKER_THREADS", 60))

# Django

DEBUG = False
INSTALLED_APPS = [
    "sendsets",
    "a2a",
    "tools",
    "policies",
    "policies.oauth",
    "outreach.inbox",
    "outreach.campaigns",
    "outreach.outbox",
    "outreach.attachments",
    "outreach.contacts",
    "outreach.mailboxes",
    "outreach.events",
    "outreach.accounts",
    "sendsets.apps.AdminSiteConfig",
    "oauth2_provider",
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.messages",
    "django.contrib.sessions",
    "django.contrib.staticfiles",
    "django.forms",
    "django_htmx",
    "axes",
]
MIDDLEWARE = [
    "sendsets.monitoring.health_views.middleware",
    "sendsets.monitoring.request_log.middleware",
    "django.middleware.security.SecurityMiddleware",
    "whitenoise.middleware.WhiteNoiseMiddleware",
    "tools.endpoints.content_policy.ContentPolicyMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
    "sendsets.submissions.repeats.record_answers",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.common.CommonMiddleware",
    "tools.mcp.middleware.McpAtTheOrigin",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "django.contrib.messages.middleware.MessageMiddleware",
    "sendsets.dashboard.accounts.kept_forms.KeptFormMiddleware",
    "sendsets.submissions.repeats.RepeatMiddleware",
    "axes.middleware.AxesMiddleware",
]
ROOT_URLCONF = "sendsets.urls"
TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        # A checkout has the templates beside this package; the wheel carries them inside it.
        "DIRS": [PACKAGE_DIR.parent / "templates"],
        "APP_DIRS": True,
        "OPTIONS": {
            "context_processors": [
                "django.template.context_processors.request",
                "django.contrib.auth.context_processors.auth",
                "django.contrib.messages.context_processors.messages",
                "sendsets.dashboard.navigation.frame",
            ],
            "builtins": ["sendsets.templatetags.dashboard", "sendsets.templatetags.hidden_fields"],
        },
    }
]
FORM_RENDERER = "sendsets.dashboard.forms.Renderer"
STATIC_URL = "/static/"
WHITENOISE_USE_FINDERS = True  # Served from the packages, so installing needs no collectstatic.
TIME_ZONE = "UTC"
USE_I18N = False
LOGGING = logging_config.configuration()

# Database

DATABASES: dict[str, dict[str, Any]]
if env.str("DATABASE_URL", ""):
    DATABASES = {"default": env.db("DATABASE_URL")}
else:
    DATABASES = {
        "default": {"ENGINE": "django.db.backends.sqlite3", "NAME": DATA_DIR / "sendsets.sqlite3"}
    }
DATABASES["default"] |= {"CONN_MAX_AGE": 60, "CONN_HEALTH_CHECKS": True}
if DATABASES["default"]["ENGINE"] == "django.db.backends.sqlite3":
    DATABASES["default"]["ENGINE"] = "sendsets.server.sqlite"
    DATABASES["default"]["OPTIONS"] = {
        # Use FULL: if a power cut could undo a recorded hand-over, the mail would be sent twice.
        "init_command": "PRAGMA journal_mode=WAL; PRAGMA synchronous=FULL",
        "transaction_mode": "IMMEDIATE",
        "timeout": 30,
    }
elif DATABASES["default"]["ENGINE"] == "django.db.backends.postgresql":
    DATABASES["default"]["ENGINE"] = "sendsets.server.postgresql"
DATABASE_ROUTERS = ["sendsets.recovery.migration_router.MigrationRouter"]
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"

# Signing in

AUTH_USER_MODEL = "accounts.User"
AUTH_PASSWORD_VALIDATORS = [
    {"NAME": "django.contrib.auth.password_validation.MinimumLengthValidator"},
    {"NAME": "django.contrib.auth.password_validation.CommonPasswordValidator"},
]
LOGIN_URL = "/login/"
LOGIN_REDIRECT_URL = "/"
PASSWORD_RESET_TIMEOUT = 2 * 3600
AUTHENTICATION_BACKENDS = [
    "axes.backends.AxesStandaloneBackend",
    "django.contrib.auth.backends.ModelBackend",
]
AXES_FAILURE_LIMIT = 5
AXES_COOLOFF_TIME = timedelta(minutes=15)
# Never lock out by IP address alone, because behind a proxy everyone shares one.
AXES_LOCKOUT_PARAMETERS = [["username", "ip_address"]]
AXES_USERNAME_FORM_FIELD = "username"
AXES_USERNAME_CALLABLE = "sendsets.dashboard.accounts.login.attempted_address"
AXES_LOCKOUT_TEMPLATE = "accounts/locked.html"
AXES_RESET_ON_SUCCESS = True
AXES_RESET_COOL_OFF_ON_FAILURE_DURING_LOCKOUT = False
AXES_DISABLE_ACCESS_LOG = True
AXES_VERBOSE = False

# Mail to staff: notices, invitations and password resets. Outreach mail never uses this.

EMAIL_URL: str = env.str("EMAIL_URL", "")
vars().update(env.email_url_config(EMAIL_URL or "dummymail://"))
if vars()["EMAIL_BACKEND"] == "django.core.mail.backends.smtp.EmailBackend":
    EMAIL_BACKEND = "policies.notifications.staff_mail.SmtpBackend"
EMAIL_TIMEOUT = 15
DEFAULT_FROM_EMAIL: str = env.str("EMAIL_FROM", "") or f"SendSets <sendsets@{_public.hostname}>"

# Transport and browser security

ALLOWED_HOSTS = [_public.hostname, "localhost", "127.0.0.1", "[::1]"]
CSRF_FAILURE_VIEW = "sendsets.dashboard.accounts.kept_forms.csrf_failure"
CSRF_TRUSTED_ORIGINS = [API_PUBLIC_URL]
SESSION_COOKIE_SECURE = CSRF_COOKIE_SECURE = _public.scheme == "https"
if _public.scheme == "https":
    # A proxy terminates TLS. A request counts as https unless it says otherwise: see wsgi.py.
    SECURE_PROXY_SSL_HEADER = ("HTTP_X_FORWARDED_PROTO", "https")
    SECURE_SSL_REDIRECT = True
    SECURE_SSL_HOST = _public.netloc
    SECURE_HSTS_SECONDS = 365 * 24 * 3600
    # HSTS for subdomains and preloading would affect hosts that we don't control.
    SILENCED_SYSTEM_CHECKS = ["security.W005", "security.W021"]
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

REST_FRAMEWORK = {"UNAUTHENTICATED_USER": None}

# OAuth

OAUTH2_PROVIDER_APPLICATION_MODEL = "oauth.App"
OAUTH2_PROVIDER_GRANT_MODEL = "oauth.AuthorizationCode"
OAUTH2_PROVIDER_ACCESS_TOKEN_MODEL = "oauth.AccessToken"
OAUTH2_PROVIDER_REFRESH_TOKEN_MODEL = "oauth.RefreshToken"
OAUTH2_PROVIDER_ID_TOKEN_MODEL = "oauth.IDToken"
OAUTH2_PROVIDER_DEVICE_GRANT_MODEL = "oauth.DeviceCode"
# With every model swapped, the toolkit's migrations create no tables but double first-start time.
MIGRATION_MODULES = {"oauth2_provider": None}
SENDSETS_REGISTRATION_LIMIT: int = env.int("SENDSETS_REGISTRATION_LIMIT", 60)
OAUTH2_PROVIDER: dict[str, Any] = {
    "OAUTH2_VALIDATOR_CLASS": "policies.oauth.validator.Validator",
    "OAUTH2_BACKEND_CLASS": "policies.oauth.validator.Core",
    "SCOPES_BACKEND_CLASS": "policies.oauth.validator.Scopes",
    "OIDC_ISS_ENDPOINT": API_PUBLIC_URL,  # The issuer. It is used even without OpenID Connect.
    "OAUTH2_GRANT_TYPES_SUPPORTED": ["authorization_code", "refresh_token", "client_credentials"],
    "OAUTH2_TOKEN_ENDPOINT_AUTH_METHODS_SUPPORTED": [
        "none",
        "client_secret_basic",
        "client_secret_post",
    ],
    "ACCESS_TOKEN_EXPIRE_SECONDS": 3600,
    "REFRESH_TOKEN_EXPIRE_SECONDS": 90 * 24 * 3600,
    "REFRESH_TOKEN_REUSE_PROTECTION": True,
    "DCR_ENABLED": True,
    "ALLOW_LOCALHOST_LOOPBACK": True,
    "ALLOWED_REDIRECT_URI_SCHEMES": ["https"],  # Each app's own rule is in oauth/redirects.py.
    "COMPLIANT_BCP_RFC9700_IMPLICIT_GRANT": True,
    "COMPLIANT_BCP_RFC9700_PASSWORD_GRANT": True,
    "COMPLIANT_BCP_RFC9700_PKCE_METHOD": True,
    "COMPLIANT_BCP_RFC9700_ACCESS_TOKEN_TRANSPORT": True,
    "COMPLIANT_BCP_RFC9700_AUTHZ_RESPONSE_ISS": True,
    "COMPLIANT_BCP_RFC9700_TOKEN_STORAGE": True,
}

# Celery

if REDIS_URL:
    CELERY_BROKER_URL = REDIS_URL
    # Tasks carry row ids, so installations that share a Redis must not share a queue.
    CELERY_BROKER_TRANSPORT_OPTIONS: dict[str, Any] = {
        "global_keyprefix": f"sendsets:{DATABASES['default']['NAME']}:",
        # A request does not wait for a Redis that is down. Workers have retries of their own.
        "max_retries": 0,
        "socket_connect_timeout": redis.TIMEOUT,
        "socket_timeout": redis.TIMEOUT,
    }
else:
    CELERY_BROKER_URL = "filesystem://localhost"
    CELERY_BROKER_TRANSPORT = "sendsets.server.file_broker:Transport"
    CELERY_BROKER_TRANSPORT_OPTIONS = {"folder": DATA_DIR / "broker"}
CELERY_BROKER_CONNECTION_MAX_RETRIES = None
CELERY_WORKER_ENABLE_REMOTE_CONTROL = False
# Or Celery would open a database connection for each task. `server.worker` closes the old ones.
CELERY_DB_REUSE_MAX = 1_000_000
CELERY_TASK_IGNORE_RESULT = True
CELERY_TASK_PUBLISH_RETRY = False  # Periodic sweeps recover from a lost message.
CELERY_BEAT_SCHEDULE = {
    task: {"task": task, "schedule": seconds, "options": {"expires": seconds}}
    for task, seconds in {
        "outreach.outbox.tasks.sweep": 5,
        "outreach.inbox.tasks.sweep": 5,
        "outreach.inbox.tasks.file_sent_mail": 5,
        "outreach.inbox.tasks.classify_replies": 10,
        "outreach.campaigns.tasks.tick": 5,
        "outreach.contacts.tasks.sweep_imports": 60,
        "outreach.contacts.tasks.check_addresses": 60,
        "outreach.mailboxes.tasks.resume_rested": 60,
        "outreach.events.tasks.forget_old": 3600,
        "outreach.attachments.tasks.forget_unused": 3600,
        "outreach.events.tasks.write_journal_backlog": 30,
        "policies.tasks.announce": 5,
        "a2a.tasks.sweep": 10,
        "policies.tasks.expire_approvals": 60,
        "policies.tasks.end_lapsed_access": 10,
        "policies.tasks.ask_about_held_mail": 5,
        "policies.oauth.tasks.forget_unused": 3600,
        "tools.tasks.forget_replays": 3600,
        "sendsets.tasks.heartbeat": 15,
        "sendsets.tasks.forget_sessions": 3600,
        "sendsets.tasks.refresh_statistics": 900,
    }.items()
}
