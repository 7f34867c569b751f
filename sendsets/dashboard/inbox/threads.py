"""The thread page: reading, replying and reclassifying messages."""

from contextlib import suppress
from datetime import datetime, timedelta

from django import forms
from django.contrib import messages
from django.core.files.uploadedfile import UploadedFile
from django.db import transaction
from django.db.models import QuerySet
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.urls import path

from outreach.accounts.models import Role
from outreach.attachments import store
from outreach.contacts.models import MAY_OPT_OUT
from outreach.errors import Conflict, Problem, Reason
from outreach.inbox import selectors
from outreach.inbox.incoming import hold_decisions, kind_corrections, sandbox
from outreach.inbox.intents.hold_rules import mark_opened
from outreach.inbox.intents.intent_corrections import correct_intent
from outreach.inbox.models import FROM_A_PERSON, INTENT_CHOICES, KIND_CHOICES, Message, Thread
from outreach.inbox.threads import update_thread
from outreach.mail.classification.kinds import INCOMING_KINDS
from outreach.mail.outgoing import Attached
from outreach.outbox import reasons
from outreach.outbox.models import NEVER_LEFT, Send, State
from policies.actions.reply import Reply
from policies.gate import gate
from policies.gate.decisions import Result
from policies.models import Approval
from policies.review.approvals import Blocked
from sendsets.dashboard.access import PageRequest, has_role, page
from sendsets.dashboard.forms import Text, problems_on
from sendsets.dashboard.paging import paginate
from sendsets.submissions.stale_edits import require_state
from tools.send_arguments import MAX_BODY_LENGTH

SNOOZE = timedelta(days=3)
LATEST_FIRST = ("-at", "-pk")


class ReplyForm(forms.Form):
    to = forms.CharField(widget=forms.HiddenInput)
    last_seen = forms.CharField(widget=forms.HiddenInput, required=False)
    body = Text(label="Your answer", max_length=MAX_BODY_LENGTH)
    reply_all = forms.BooleanField(required=False)
    file = forms.FileField(label="Attachment", required=False, help_text="Up to 10 MB.")

    def offer_copies(self, others: list[str]) -> None:
        if others:
            self.fields["reply_all"].label = f"Copy {', '.join(others)}"
        else:
            self.fields["reply_all"].widget = forms.HiddenInput()


@page(post=Role.APPROVER, of=Thread)
def thread_detail(request: PageRequest, thread: Thread) -> HttpResponse:
    recipient, is_suppressed = _recipient(thread, request.caller.now)
    shown_now = {"to": recipient, "last_seen": thread.messages.latest("pk").public_id}
    form = ReplyForm(initial=shown_now)
    if request.method == "POST":
        form = ReplyForm(request.POST.copy(), request.FILES)
        if form.is_valid():
            with problems_on(form):
                return _send(request, thread, **form.cleaned_data)
        form.data.update(shown_now)  # type: ignore[attr-defined]
    form.offer_copies(Reply.to(thread, "").left_out() if recipient else [])
    if thread.unread and has_role(request.member, Role.APPROVER):
        update_thread(thread, request.caller.now, read=True)
    shown = paginate(request, selectors.transcript(thread), 20, order=LATEST_FIRST)
    if request.method == "GET" and has_role(request.member, Role.APPROVER):
        mark_opened(request.workspace, shown.rows, request.caller.author, request.caller.now)
    held = hold_decisions.one_per_reply(request.workspace, MAY_OPT_OUT).filter(
        thread_id=thread.public_id
    )
    ours = thread.messages.filter(kind="sent", send__isnull=False).select_related("send")
    context = {
        "thread": thread,
        "page": shown,
        "transcript": shown.rows[::-1],
        "pending": selectors.pending_sends(thread)[:20],
        "unsent": _unsent(thread),
        "last_seen": shown_now["last_seen"],
        "held_replies": hold_decisions.describe(request.workspace, list(held[:20])),
        "form": form,
        "recipient": recipient,
        "is_suppressed": is_suppressed,
        "drafts": _drafts(thread, request.caller.now),
        "kinds": [choice for choice in KIND_CHOICES if choice[0] in INCOMING_KINDS],
        "intents": INTENT_CHOICES,
        "last_of_ours": thread.mailbox.is_sandbox and ours.order_by("at").last(),
        "is_snoozed": bool(thread.snoozed_until and thread.snoozed_until > request.caller.now),
    }
    return render(request, "inbox/thread.html", context)


@page(get=None, post=Role.APPROVER, of=Thread)
def mark(request: PageRequest, thread: Thread) -> HttpResponse:
    now = request.caller.now
    choice, newer = request.POST.get("as"), _newer_than(thread, request.POST.get("last_seen", ""))
    if choice in ("done", "snoozed") and newer.filter(kind__in=FROM_A_PERSON).exists():
        raise Conflict("They wrote again since you opened this page.", "Read it, then decide.")
    match choice:
        case "done":
            update_thread(thread, now, needs_reply=False)
            messages.success(request, "Done. You can still find the conversation under All.")
        case "unread":
            update_thread(thread, now, read=False)
        case "snoozed":
            update_thread(thread, now, snoozed_until=now + SNOOZE)
            messages.success(request, "Snoozed. It comes back in 3 days, or when they write.")
        case "awake":
            update_thread(thread, now, snoozed_until=now)
    return redirect("inbox")


@page(get=None, post=Role.APPROVER, of=Message)
def correct(request: PageRequest, message: Message) -> HttpResponse:
    caller = request.caller
    require_state(request, message.kind + message.corrected_intent)
    kind_corrections.correct_kind(message, request.POST.get("kind", ""), caller.author, caller.now)
    messages.success(request, "Corrected. The effects of the earlier classification are undone.")
    return redirect("thread", message.thread.public_id)


@page(get=None, post=Role.APPROVER, of=Message)
def set_intent(request: PageRequest, message: Message) -> HttpResponse:
    caller = request.caller
    require_state(request, message.kind + message.corrected_intent)
    correct_intent(message, request.POST.get("intent", ""), caller.author, caller.now)
    messages.success(request, "The intent is saved.")
    return redirect("thread", message.thread.public_id)


@page(get=None, post=Role.APPROVER, of=Send)
def answer_as_recipient(request: PageRequest, send: Send) -> HttpResponse:
    message = sandbox.answer_as_recipient(send, request.POST.get("text", ""), request.caller.now)
    messages.success(request, f"The answer came in. It was read as: {message.get_kind_display()}.")
    return redirect("thread", message.thread.public_id)


def _recipient(thread: Thread, now: datetime) -> tuple[str, bool]:
    """Return the address that a reply would go to, and whether it is suppressed."""
    with suppress(Problem):
        reply = Reply.to(thread, "")
        return reply.mail.to, reasons.SUPPRESSED in reply.check(thread.workspace, now)
    return "", False


def _newer_than(thread: Thread, last_seen: str) -> QuerySet[Message]:
    """Return the messages that came in since the page was drawn, whatever date they bear."""
    seen = thread.messages.filter(public_id=last_seen.replace("\0", ""))
    return thread.messages.filter(pk__gt=seen.values("pk"))


def _unsent(thread: Thread) -> list[tuple[Send, Reason | None]]:
    """Return the latest answers that were refused or cancelled, oldest first, with the reason."""
    sends = Send.objects.filter(origin=thread.public_id, state__in=NEVER_LEFT).order_by("-pk")
    return [(send, reasons.BY_CODE.get(send.reason)) for send in list(sends[:5])[::-1]]


def _drafts(thread: Thread, now: datetime) -> list[Approval]:
    """Return agents' replies in this thread that are waiting for approval."""
    waiting = Approval.objects.filter(Approval.waiting(now), workspace=thread.workspace_id)
    drafts = waiting.filter(kind=Reply.kind, data__thread_id=thread.public_id)
    return list(drafts.select_related("grant__actor").order_by("pk")[:20])


def _stored(request: PageRequest, file: "UploadedFile[bytes]") -> Attached:
    caller, content = request.caller, file.read(store.MAX_UPLOAD + 1)
    attachment, _ = store.upload(caller.actor, file.name or "", "", content, caller.now)
    return attachment.attached


@transaction.atomic
def _send(
    request: PageRequest,
    thread: Thread,
    to: str,
    last_seen: str,
    body: str,
    reply_all: bool,
    file: "UploadedFile[bytes] | None",
) -> HttpResponse:
    files = (_stored(request, file),) if file else ()
    reply = Reply.to(thread, body, reply_all=reply_all, attachments=files)
    if reply.mail.to != to:
        raise Conflict("Newer mail has changed who this goes to.", "Read it, then send again.")
    newer = _newer_than(thread, last_seen)
    if newer.filter(kind__in=FROM_A_PERSON).exists():
        raise Conflict("They wrote again while you were typing.", "Read it, then send again.")
    if newer.filter(send__kind=Send.Kind.REPLY).exclude(send__actor=request.caller.actor).exists():
        raise Conflict("Someone else answered while you were typing.", "Read it, then send again.")
    decision = gate.submit(request.caller, reply.model_copy(update={"has_read": True}))
    if decision.result == Result.BLOCKED:
        raise Blocked(decision.reasons)
    if decision.send and decision.send.state == State.HELD:
        reason = reasons.BY_CODE[decision.send.reason]
        messages.warning(request, f"Your answer is held. {reason.message} {reason.fix_for_people}")
        return redirect("thread", thread.public_id)
    if decision.duplicate:
        messages.warning(request, "This answer was sent before, so it is not sent again.")
    else:
        messages.success(request, "Your answer is on its way.")
    return redirect("thread", thread.public_id)


urlpatterns = [
    path("inbox/<slug:thread_id>/", thread_detail, name="thread"),
    path("inbox/<slug:thread_id>/mark/", mark, name="thread_mark"),
    path("inbox/messages/<slug:message_id>/kind/", correct, name="message_kind"),
    path("inbox/messages/<slug:message_id>/intent/", set_intent, name="message_intent"),
    path("sends/<slug:send_id>/answer/", answer_as_recipient, name="send_answer"),
]
