"""A scratch installation whose real processes are measured, filled through this process's ORM."""

import os
import shutil
import tempfile
from contextlib import contextmanager
from pathlib import Path

import django
from django.db import connection

from tests.support.databases import administer
from tests.support.service import Service


@contextmanager
def installation(kept=None, **environment):
    """On SQLite, or with DATABASE_URL in a new database on that server. Once in a process.

    It is empty, or a copy of the one that `keep` saved in the folder `kept`.
    """
    with tempfile.TemporaryDirectory(prefix="sendsets-benchmark-") as folder:
        service = Service(Path(folder), kept and kept.name)
        service.env |= environment
        try:
            if kept:
                shutil.copytree(kept, service.data_dir)
                service.run("migrate").check_returncode()
            else:
                workspace = ("--name", "Benchmark", "--postal-address", "Nowhere")
                service.cli("workspace", "create", *workspace)
            os.environ |= service.env | {"DJANGO_SETTINGS_MODULE": "sendsets.settings"}
            django.setup()
            yield service
        finally:
            service.close()


def keep(service, folder):
    """Copy the data folder there, and the PostgreSQL database to one with that folder's name."""
    connection.close()
    administer(f"DROP DATABASE IF EXISTS {folder.name}")
    administer(f"CREATE DATABASE {folder.name} TEMPLATE {connection.settings_dict['NAME']}")
    shutil.copytree(service.data_dir, folder)
