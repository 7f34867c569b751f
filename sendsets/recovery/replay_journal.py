"""Replays the journal on restored data: mail that was sent, and changes that stopped mail."""

from collections.abc import Sequence
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from typing import Any

from outreach.accounts.models import Actor, Member, Workspace
from outreach.campaigns.lifecycle.pause import pause
from outreach.campaigns.models import Campaign, ReportLink
from outreach.contacts.erase_contact import erase_contact
from outreach.contacts.models import Contact, Suppression
from outreach.contacts.reply_records import restore_hold
from outreach.errors import Conflict
from outreach.events import journal
from outreach.events.audit import OPERATOR
from outreach.inbox.disconnecting import disconnect_mailbox
from outreach.inbox.stale_replies import hold_replies
from outreach.mailboxes.connect_links import end_link
from outreach.mailboxes.models import ConnectLink, Mailbox
from outreach.outbox import cancel_and_hold, reasons
from outreach.outbox.models import Send, State
from outreach.reports.links import revoke_link
from outreach.sharing import agreements
from policies.auth import ended_authority, members
from policies.auth.revocation import revoke_grant
from policies.models import Approval, PermissionGrant, SendPolicy
from policies.review import approvals
from policies.send_policies import save_policy
from sendsets.recovery.replay_sends import replay_sends

Entry = dict[str, Any]
UNDOES = {
    "suppression.removed": "suppression.added",
    "sending.resumed": "sending.stopped",
    "mailbox.reconnected": "mailbox.disconnected",
    "policy.enabled": "policy.disabled",
}


def replay_journal(journals: Sequence[Path], taken_at: datetime, now: datetime) -> None:
    """Replay changes that stop mail, unless they were later undone. Nothing is resumed."""
    in_effect: dict[tuple[str, str], Entry] = {}
    sharing: dict[str, Entry] = {}
    hand_overs: list[Entry] = []
    for entry in journal.read(journals):
        kind = entry["type"]
        in_the_backup = datetime.fromisoformat(entry["at"]) <= taken_at - journal.CLOCK_SKEW
        # Resuming is not journalled, so only the backup knows whether an earlier pause still
        # applies.
        if in_the_backup and kind.startswith(
            ("hand_over", "campaign.paused", "reply.", "approval.")
        ):
            continue
        if kind == "hand_over":
            hand_overs.append(entry)
        elif kind == agreements.JOURNAL_TYPE:
            if not in_the_backup:
                sharing[entry["subject"]] = entry
        elif kind in UNDOES:
            in_effect.pop((UNDOES[kind], entry["subject"]), None)
        else:
            in_effect[kind, entry["subject"]] = entry
    replay_sends(hand_overs, now)
    workspaces = {workspace.public_id: workspace for workspace in Workspace.objects.all()}
    for entry in in_effect.values():
        if entry["type"] == "hold.changed":
            if workspace := workspaces.get(entry["workspace"]):
                restore_hold(workspace, entry)
        elif entry["type"] != "suppression.added":
            _replay_change(entry["type"], entry["subject"], now)
        elif workspace := workspaces.get(entry["workspace"]):
            _suppress(workspace, entry)
    for entry in sharing.values():
        agreements.restore_sharing(entry)


def _suppress(workspace: Workspace, entry: Entry) -> None:
    value_hash, cause, source = entry["subject"].split(":", 2)
    listed = Suppression.objects.filter(workspace=workspace)
    if not listed.filter(value_hash=value_hash, cause=cause, source=source):
        cancel_and_hold.suppress_hashes(
            workspace, {value_hash: ""}, Suppression.Cause(cause), source
        )


def _replay_change(kind: str, subject: str, now: datetime) -> None:
    match kind:
        case "grant.revoked":
            for grant in PermissionGrant.objects.filter(public_id=subject):
                revoke_grant(grant, OPERATOR, now)
        case "approval.denied" | "approval.withdrawn":
            note = "It was denied or withdrawn after the restored backup was taken."
            for approval in Approval.objects.filter(public_id=subject, decided_at=None):
                approvals.withdraw(approval, OPERATOR, now, note)
        case "reply.newer_mail" | "reply.already_answered":
            reason = reasons.BY_CODE[kind.removeprefix("reply.")]
            hold_replies(Send.objects.filter(public_id=subject), reason)
        case "policy.disabled":
            for policy in SendPolicy.objects.filter(public_id=subject, enabled=True):
                policy.enabled = False
                save_policy(policy, OPERATOR, list(policy.mailboxes.all()))
        case "member.removed":
            for member in Member.objects.filter(actor__public_id=subject):
                theirs = ended_authority.unsent_single_mails().filter(permit__approver=member.actor)
                ended_authority.end_permits(theirs, reasons.APPROVER_GONE, now)
                with suppress(Conflict):  # The backup has no other admin.
                    members.remove(member, OPERATOR, now)
        case "send.cancelled":
            sends = Send.objects.filter(public_id=subject)
            cancel_and_hold.stop_sends(sends, State.CANCELLED, reasons.TAKEN_BACK)
        case "sending.stopped":
            for model in (Workspace, Actor):
                for switch in model.objects.filter(public_id=subject, stopped_at=None):
                    cancel_and_hold.stop_sending(switch, OPERATOR, now)
        case "campaign.paused" | "campaign.archived":
            idle = (Campaign.Status.DRAFT, Campaign.Status.ARCHIVED)
            for campaign in Campaign.objects.filter(public_id=subject).exclude(status__in=idle):
                pause(campaign, OPERATOR, "It was stopped after the restored backup was taken.")
        case "report_link.revoked":
            for link in ReportLink.objects.filter(public_id=subject):
                revoke_link(link, OPERATOR, now)
        case "connect_link.ended":
            for connect_link in ConnectLink.objects.filter(public_id=subject):
                end_link(connect_link, OPERATOR)
        case "mailbox.disconnected":
            for mailbox in Mailbox.objects.filter(public_id=subject):
                Mailbox.objects.filter(reply_to=mailbox).update(reply_to=None)
                disconnect_mailbox(mailbox, OPERATOR)
        case "contact.erased":
            for contact in Contact.objects.filter(public_id=subject):
                erase_contact(contact, OPERATOR)
