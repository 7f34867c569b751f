import gc
import subprocess
import sys

import pytest

from sendsets.server.loading import loading_code
from tests.support.databases import ROOT

LIST_MODULES = """
import sys, django
django.setup()
import sendsets.management.commands.serve
print(*sys.modules)
"""


def test_collection_resumes_even_if_loading_fails(monkeypatch):
    monkeypatch.setattr(gc, "freeze", lambda: None)
    with pytest.raises(ImportError), loading_code():
        raise ImportError
    assert gc.isenabled()


@pytest.mark.slow
def test_a_command_starts_without_the_admin_the_tools_or_the_mail_rules(monkeypatch, tmp_path):
    monkeypatch.setenv("SENDSETS_DATA_DIR", str(tmp_path))
    monkeypatch.setenv("DJANGO_SETTINGS_MODULE", "sendsets.settings")
    command = [sys.executable, "-c", LIST_MODULES]
    loaded = set(subprocess.check_output(command, cwd=ROOT, text=True).split())
    assert "policies.models" in loaded
    assert not loaded & {
        "sendsets.admin",
        "tools.registry",
        "outreach.mail.classification.classify",
    }
