"""Admin pages for API keys and grants."""

from typing import Any

from django import forms
from django.contrib import admin
from django.http import HttpRequest, HttpResponse
from django.template.response import TemplateResponse
from django.utils import timezone

from outreach.events.audit import Author
from outreach.outbox import cancel_and_hold
from policies.auth import further_grants, grants, keys, revocation
from policies.models import ApiKey, PermissionGrant
from policies.permissions import PRESETS, Permission
from sendsets.admin.base import Form, ServiceAdmin, author, choices, row_action


class CredentialAdmin(ServiceAdmin):
    actions = ["stop_sending", "resume_sending", "revoke"]
    list_filter = ["workspace"]

    def grants_of(self, row: ApiKey | PermissionGrant) -> list[PermissionGrant]:
        """An action on a key applies in all its workspaces, and one on a grant only in its own."""
        return list(row.grant.of_same_credential()) if isinstance(row, ApiKey) else [row]

    @row_action("Stop sending")
    def stop_sending(self, row: ApiKey | PermissionGrant, by: Author) -> None:
        for grant in self.grants_of(row):
            cancel_and_hold.stop_sending(grant.actor, by, timezone.now())

    @row_action("Resume sending")
    def resume_sending(self, row: ApiKey | PermissionGrant, by: Author) -> None:
        for grant in self.grants_of(row):
            cancel_and_hold.resume_sending(grant.actor, by)

    @row_action("Revoke for good")
    def revoke(self, row: ApiKey | PermissionGrant, by: Author) -> None:
        for grant in self.grants_of(row):
            revocation.revoke_grant(grant, by, timezone.now())


class NewKey(Form):
    name = forms.CharField(max_length=200, help_text="Reviewers see this name on every request.")
    preset = forms.ChoiceField(
        choices=choices(PRESETS), initial="agent", help_text="Its grant can be changed afterwards."
    )


@admin.register(ApiKey)
class ApiKeyAdmin(CredentialAdmin):
    adds = True
    form = NewKey
    list_display = ["__str__", "public_id", "workspace", "status", "last_used_at", "expires_at"]
    list_select_related = ["workspace", "grant__actor"]
    search_fields = ["grant__actor__name", "public_id__exact"]

    def get_fields(self, request: HttpRequest, obj: Any = None) -> Any:
        if obj:
            return ["public_id", "workspace", "grant", "hint", "expires_at", "last_used_at"]
        return ["workspace", "name", "preset", "expires_at"]

    def status(self, key: ApiKey) -> str:
        return key.status_at(timezone.now())

    def save_model(self, request: HttpRequest, obj: ApiKey, form: Form, change: bool) -> None:
        name, rights = form.cleaned_data["name"], PRESETS[form.cleaned_data["preset"]]
        key, request.META["sendsets.new_key"] = keys.issue_key(
            obj.workspace, author(request), name, *rights, obj.expires_at
        )
        obj.pk = key.pk
        obj.refresh_from_db()

    def response_add(
        self, request: HttpRequest, obj: ApiKey, *args: Any, **kwargs: Any
    ) -> HttpResponse:
        # Render a page, because a flash message would store the key in a cookie or the session.
        context = self.admin_site.each_context(request)
        context |= {"title": "Copy the key now", "secret": request.META.pop("sendsets.new_key")}
        return TemplateResponse(request, "admin/new_key.html", context)


class GrantForm(Form):
    permissions = forms.MultipleChoiceField(
        choices=choices(Permission), required=False, widget=forms.CheckboxSelectMultiple
    )


class FurtherGrant(Form):
    credential_id = forms.CharField(
        max_length=32, help_text="An API key's id, or that of a grant of an OAuth connection."
    )
    preset = NewKey.declared_fields["preset"]
    agreed = forms.BooleanField(
        label="Its first workspace agrees", help_text=further_grants.WARNING
    )


@admin.register(PermissionGrant)
class GrantAdmin(CredentialAdmin):
    adds = changes = True
    form = GrantForm
    list_display = ["__str__", "public_id", "workspace", "actor__stopped_at", "actor__revoked_at"]
    list_select_related = ["workspace", "actor"]
    search_fields = ["actor__name", "public_id__exact"]

    def get_fields(self, request: HttpRequest, obj: Any = None) -> Any:
        if obj:
            return ["workspace", "permissions", "pii", "message_content"]
        return ["credential_id", "workspace", "preset", "agreed"]

    def get_readonly_fields(self, request: HttpRequest, obj: Any = None) -> Any:
        return ["workspace"] if obj else []

    def get_form(self, request: HttpRequest, obj: Any = None, *args: Any, **kwargs: Any) -> Any:
        return super().get_form(
            request, obj, *args, **kwargs | ({} if obj else {"form": FurtherGrant})
        )

    def save_model(
        self, request: HttpRequest, obj: PermissionGrant, form: Form, change: bool
    ) -> None:
        by, given = author(request), form.cleaned_data
        if change:
            grants.change_grant(obj, by, given["permissions"], obj.flags)
            return
        credential = further_grants.find_credential(given["credential_id"])
        rights, now = PRESETS[given["preset"]], timezone.now()
        grant = further_grants.give_grant(credential, obj.workspace, by, *rights, now)
        further_grants.agree(grant, by, now)
        obj.pk = grant.pk
        obj.refresh_from_db()
