"""The root URL configuration."""

from django.apps import apps
from django.contrib import admin
from django.urls import include, path

from sendsets.dashboard.clients import reports

admin.autodiscover()
admin.site.site_header = admin.site.site_title = "SendSets administration"
# These apps' admin pages would show secrets or change tokens without an audit entry.
for model in apps.get_models():
    hidden = model._meta.app_label in ("auth", "oauth2_provider", "otp_static", "otp_totp")
    if hidden and admin.site.is_registered(model):
        admin.site.unregister(model)

urlpatterns = [
    path("", include("a2a.urls")),
    path("", include("tools.urls")),
    path("", include("sendsets.oauth.urls")),
    path("", include("outreach.campaigns.urls")),
    *reports.public_urlpatterns,
    path("", include("sendsets.dashboard.urls")),  # Must precede admin to replace its login.
    path("admin/", admin.site.urls),
]
