"""Django configuration of the sendsets app and the admin site."""

from importlib import import_module

from django.apps import AppConfig
from django.contrib.admin import apps as admin_apps
from django.db.backends.signals import connection_created

from sendsets.server import db_tuning


class SendSetsConfig(AppConfig):
    name = "sendsets"
    label = "sendsets"
    default = True

    def ready(self) -> None:
        # Every process that queues a task needs our Celery app to be the default one.
        import_module("sendsets.celery")
        connection_created.connect(db_tuning.turn_off_jit)


class AdminSiteConfig(admin_apps.SimpleAdminConfig):
    """Leaves the admin's pages to `urls.py`, so that workers and commands do not import them."""

    default = False
