"""The heartbeat of background work, and the receipts of submitted forms."""

from django.db import models


class Heartbeat(models.Model):
    """A single row that is updated only while beat, the broker and a worker are all running."""

    at = models.DateTimeField()

    def __str__(self) -> str:
        return self.at.isoformat()


class FormReceipt(models.Model):
    """Shows that a form has been sent, so that a repeat of it does nothing.

    A row also serves as the lock of an edit form while it is being saved.
    """

    digest = models.CharField(max_length=64, unique=True)
    created_at = models.DateTimeField(auto_now_add=True)
    is_finished = models.BooleanField(default=False)
    answer = models.TextField(blank=True, help_text="Encrypted with a key that is not stored.")

    def __str__(self) -> str:
        return self.digest
