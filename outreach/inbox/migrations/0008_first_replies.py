from itertools import islice

import django.utils.timezone
from django.db import migrations, models

import outreach.contacts.searchable


def record_existing_replies(apps, schema_editor):
    """An erased lead's replies are told apart from another's only by their thread."""
    FirstReply = apps.get_model("inbox", "FirstReply")
    messages = apps.get_model("inbox", "Message").objects
    marks = apps.get_model("campaigns", "Mark").objects.filter(kind="reply").order_by("pk")
    waiting, seen = marks.select_related("step_send").iterator(), set()
    while chunk := list(islice(waiting, 500)):
        causes = messages.filter(public_id__in=[mark.cause for mark in chunk])
        fields = ("public_id", "thread", "thread__kind", "thread__intent")
        threads = {cause: rest for cause, *rest in causes.values_list(*fields)}
        rows = []
        for mark in chunk:
            thread, kind, intent = threads.get(mark.cause, (None, "", ""))
            person = ("lead", mark.lead_id) if mark.lead_id else ("thread", thread)
            if person in seen:
                continue
            seen.add(person)
            sent = mark.step_send
            rows.append(
                FirstReply(
                    workspace_id=mark.workspace_id,
                    created_at=mark.created_at,
                    mark_id=mark.pk,
                    thread_id=thread,
                    campaign_id=mark.campaign_id,
                    step_id=sent and sent.step_id,
                    variant=sent.variant if sent else "",
                    mailbox_id=sent and sent.mailbox_id,
                    intent="opted_out" if kind in ("opt_out", "complaint") else intent,
                )
            )
        FirstReply.objects.bulk_create(rows)


def link(to, on_delete, **options):
    return models.ForeignKey(to=to, on_delete=on_delete, related_name="+", **options)


class Migration(migrations.Migration):
    dependencies = [
        ("accounts", "0003_plain_help_texts"),
        ("campaigns", "0012_plain_help_texts"),
        ("inbox", "0007_plain_help_texts"),
        ("mailboxes", "0005_refusals"),
    ]

    operations = [
        migrations.CreateModel(
            name="FirstReply",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("workspace", link("accounts.workspace", models.CASCADE)),
                (
                    "created_at",
                    models.DateTimeField(default=django.utils.timezone.now, editable=False),
                ),
                (
                    "mark",
                    models.OneToOneField(
                        on_delete=models.CASCADE, related_name="+", to="campaigns.mark"
                    ),
                ),
                ("thread", link("inbox.thread", models.SET_NULL, null=True)),
                ("campaign", link("campaigns.campaign", models.CASCADE, db_index=False)),
                ("step", link("campaigns.step", models.SET_NULL, null=True, db_index=False)),
                ("variant", models.CharField(blank=True, max_length=1)),
                ("mailbox", link("mailboxes.mailbox", models.SET_NULL, null=True, db_index=False)),
                (
                    "intent",
                    models.CharField(
                        blank=True, help_text="Its thread's, or `opted_out`.", max_length=16
                    ),
                ),
            ],
            options={
                "verbose_name_plural": "first replies",
                "indexes": [
                    models.Index(
                        fields=["workspace", "created_at"], name="inbox_first_workspa_6ab1e9_idx"
                    )
                ],
            },
        ),
        migrations.AddIndex(
            model_name="message",
            index=outreach.contacts.searchable.AnyCaseSubstringIndex(
                condition=models.Q(("kind", "sent"), _negated=True),
                fields=["from_name", "subject", "full_text", "html", "reason", "to", "cc", "about"],
                name="incoming_mentions",
            ),
        ),
        migrations.RunPython(record_existing_replies, migrations.RunPython.noop),
    ]
