import re

import pytest
from django.contrib import admin
from django.urls import reverse
from django.utils import timezone

from outreach.accounts import services as accounts
from outreach.accounts.models import Member, User, Workspace
from outreach.accounts.sealing import SealedField
from outreach.contacts.models import Suppression
from outreach.events.models import AuditEntry
from outreach.outbox.cancel_and_hold import suppress
from outreach.outbox.models import Send
from policies.auth import keys
from policies.models import Approval, SendPolicy
from tests.support.agents import PASSWORD


@pytest.fixture
def root(client, db):
    """A browser in which a superuser is signed in."""
    client.force_login(accounts.create_user("root@example.com", PASSWORD, superuser=True))
    return client


def url(model, view, *args):
    return reverse(f"admin:{model._meta.app_label}_{model._meta.model_name}_{view}", args=args)


def act(root, row, action):
    chosen = {"action": action, "_selected_action": row.pk}
    assert root.post(url(row, "changelist"), chosen).status_code == 302


def test_a_member_who_is_no_superuser_is_kept_out(client, approver):
    client.force_login(approver.user)
    assert client.get("/admin/", follow=True).status_code == 403


def test_signing_in_goes_through_the_dashboards_page(client, db):
    assert client.get("/admin/", follow=True).redirect_chain[-1][0].startswith("/login/?next=")


def test_every_page_opens_and_none_shows_a_secret(root, agent, approver, mailbox):
    agent.compose("held@example.com")
    agent.allow()
    agent.compose()
    agent.call("add_suppressions", values=["gone@example.com"])
    secrets = [agent.secret, agent.key.digest, mailbox.sealed_secret, approver.user.password]
    secrets.append(agent.grant.workspace.sealed_hash_key)
    assert root.get("/admin/").status_code == 200
    for model, model_admin in admin.site._registry.items():
        pages = [url(model, "changelist"), url(model, "changelist") + "?q=x"]
        pages += [url(model, "change", row.pk) for row in model.objects.all()[:2]]
        pages += [url(model, "add")] if getattr(model_admin, "adds", False) else []
        for address in pages:
            response = root.get(address)
            assert response.status_code == 200, address
            assert not [secret for secret in secrets if secret in response.text], address
        sealed = {field.name for field in model._meta.fields if isinstance(field, SealedField)}
        assert not sealed & set(model_admin.get_fields(response.wsgi_request))


def test_records_cannot_be_added_changed_or_deleted(root, agent, sandbox):
    agent.compose("held@example.com")
    agent.allow()
    agent.compose()
    for model in (Approval, Send, AuditEntry):
        pk = model.objects.first().pk
        for address in (url(model, "add"), url(model, "change", pk), url(model, "delete", pk)):
            assert root.post(address, {"post": "yes"}).status_code == 403, address


def test_a_key_is_issued_and_shown_once(root, workspace):
    form = {"workspace": workspace.pk, "name": "Agent", "preset": "read-only"}
    response = root.post(reverse("admin:policies_apikey_add"), form)
    [secret] = re.findall(r"ssk_[\w-]{20,}", response.text)
    assert keys.caller_for_key(secret, "test", timezone.now()).workspace == workspace
    assert secret not in root.get(reverse("admin:policies_apikey_changelist")).text
    assert AuditEntry.objects.get(action="grant.created").door == "admin"


def test_a_key_is_stopped_resumed_and_revoked(root, agent, sandbox):
    act(root, agent.key, "stop_sending")
    assert agent.compose()["result"] == "blocked"
    act(root, agent.grant, "resume_sending")
    assert agent.compose()["result"] == "awaiting_approval"
    act(root, agent.key, "revoke")
    assert agent.caller is None
    assert Approval.objects.get().status == "withdrawn"


def test_a_workspace_is_stopped(root, workspace, agent, sandbox):
    act(root, workspace, "stop_sending")
    assert agent.compose()["reasons"][0]["code"] == "sending_stopped"


def test_a_mailbox_is_paused_and_resumed(root, agent, sandbox):
    act(root, sandbox, "pause")
    assert agent.compose()["reasons"][0]["code"] == "mailbox_unhealthy"
    act(root, sandbox, "resume")
    assert agent.compose()["result"] == "awaiting_approval"


def test_a_grant_is_narrowed(root, agent):
    root.post(url(agent.grant, "change", agent.grant.pk), {"permissions": "contact_read", "pii": 1})
    assert (agent.caller.permissions, agent.caller.flags) == ({"contact_read"}, {"pii"})


def test_a_policy_is_written_and_changed(root, agent, sandbox):
    form = {"enabled": 1, "capabilities": "email.compose", "max_recipients_per_day": 5}
    limits = {"allowed_domains": "Example.com, example.org", "only_from": sandbox.pk}
    root.post(url(SendPolicy, "add"), {"grant": agent.grant.pk, **form, **limits})
    policy = SendPolicy.objects.get()
    assert policy.allowed_domains == ["example.com", "example.org"]
    assert list(policy.mailboxes.all()) == [sandbox]
    assert agent.compose("lead@example.net")["result"] == "awaiting_approval"
    root.post(url(policy, "change", policy.pk), {**form, "allowed_domains": ""})
    assert agent.compose("other@example.net")["result"] == "executed"


def test_a_services_refusal_comes_back_on_the_filled_in_form(root):
    form = {"name": "Kept name", "postal_address": "1 Street", "timezone": "Mars/Base"}
    response = root.post(url(Workspace, "add"), form)
    assert "This is not a time zone" in response.text
    assert "Kept name" in response.text
    assert not Workspace.objects.exists()


def test_a_user_is_created_and_made_a_member(root, workspace):
    root.post(url(User, "add"), {"email": "new@example.com", "new_password": PASSWORD})
    user = User.objects.get(email="new@example.com")
    root.post(url(Member, "add"), {"workspace": workspace.pk, "user": user.pk, "role": "viewer"})
    assert user.check_password(PASSWORD)
    assert Member.objects.get().actor.name == "new@example.com"


def test_a_suppression_cancels_waiting_mail(root, workspace, agent, sandbox):
    agent.allow()
    agent.compose()
    form = {"workspace": workspace.pk, "value": "@Example.com"}
    assert root.post(reverse("admin:contacts_suppression_add"), form).status_code == 302
    assert Send.objects.get().state == "cancelled"


@pytest.mark.parametrize(("cause", "stays"), [("manual", False), ("unsubscribe", True)])
def test_not_even_a_superuser_removes_an_opt_out(root, workspace, cause, stays):
    suppress(workspace, ["lead@example.com"], cause)
    act(root, Suppression.objects.get(), "remove")
    assert Suppression.objects.exists() == stays


def test_the_pages_pass_djangos_checks():
    reverse("admin:index")  # Loading the URLs registers the pages.
    assert admin.site.is_registered(SendPolicy)
    assert admin.site.check(None) == []
