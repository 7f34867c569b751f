"""The safeguards of the send path, an edit that breaks each, and the tests that must then fail."""

from dataclasses import dataclass

WORKER = "tests/outreach/outbox/worker"
LAST_CHECK = (
    "tests/outreach/outbox/test_stopping.py"
    "::test_the_last_check_stops_mail_whose_hand_over_has_begun"
)


@dataclass(frozen=True)
class Break:
    safeguard: str
    file: str
    intact: str
    """Text that the file holds exactly once."""
    broken: str
    test: str
    needs_postgres: bool = False
    """SQLite has one writer at a time, so a missing row lock cannot show there."""


BREAKS = [
    Break(
        "last-opt-out-check",
        "outreach/outbox/worker/send_commit.py",
        "clear = filter_sendable(sends, now)",
        "clear = sends",
        f"{LAST_CHECK}[address]",
    ),
    Break(
        "stop-switch",
        "outreach/outbox/worker/final_checks.py",
        "elif standing.is_stopped:",
        "elif False:",
        f"{LAST_CHECK}[workspace]",
    ),
    Break(
        "reply-hold",
        "outreach/outbox/worker/final_checks.py",
        "holds = holds_on(sends)",
        "holds = {}",
        "tests/outreach/inbox/intents/test_holds.py"
        "::test_a_restored_hold_stops_queued_mail_at_the_last_check",
    ),
    Break(
        "claim-token",
        "outreach/outbox/worker/send_commit.py",
        "return send.pk, send.claim_token",
        'return send.pk, ""',
        f"{WORKER}/test_sharing_a_commit.py"
        "::test_a_lapsed_claim_does_not_leave_beside_the_one_that_replaced_it",
    ),
    Break(
        "claim-token-on-failure",
        "outreach/outbox/claims.py",
        "pk=send.pk, claim_token=send.claim_token,",
        "pk=send.pk,",
        f"{WORKER}/test_delivery.py"
        "::test_a_worker_that_lost_its_claim_cannot_requeue_its_successors_mail",
    ),
    Break(
        "unknown-is-final",
        "outreach/outbox/outcomes/failures.py",
        "transition(send, State.UNKNOWN, reasons.IN_DOUBT)",
        "transition(send, State.QUEUED, reasons.RETRYING, due_at=now + FIRST_RETRY)",
        f"{WORKER}/test_delivery.py::test_silence_after_the_body_is_unknown_and_never_retried",
    ),
    Break(
        "once-key",
        "outreach/campaigns/sending/enqueue.py",
        "once_key=once_key,",
        'once_key="",',
        "tests/outreach/campaigns/leads/test_frozen_recipients.py"
        "::test_an_erased_address_leaves_no_lead_and_gets_no_step_twice",
    ),
    Break(
        "permit-check",
        "outreach/campaigns/permits/check.py",
        "if self.unallowed_part(lead, [step], [sender]):",
        "if False:",
        "tests/outreach/campaigns/permits/test_permits.py"
        "::test_allowed_newer_words_do_not_carry_another_part_out_with_them",
    ),
    Break(
        "approval-digest",
        "policies/review/approvals.py",
        "if not digest == approval.digest == stored:",
        "if False:",
        "tests/policies/review/test_approvals.py::test_only_what_the_reviewer_saw_can_be_approved",
    ),
    Break(
        "journal-of-sends",
        "sendsets/recovery/replay_journal.py",
        "replay_sends(hand_overs, now)",
        "pass",
        "tests/sendsets/recovery/test_nothing_repeats.py"
        "::test_a_run_that_is_made_again_is_not_sent_again",
    ),
    Break(
        "journal-of-opt-outs",
        "sendsets/recovery/replay_journal.py",
        "_suppress(workspace, entry)",
        "pass",
        "tests/sendsets/recovery/test_restoring.py"
        "::test_nothing_sent_or_stopped_after_the_backup_happens_again",
    ),
    Break(
        "budget-lock",
        "policies/locks.py",
        "quick_queries.locked(Actor, actor.pk)",
        "Actor.objects.get(pk=actor.pk)",
        "tests/policies/gate/test_races.py::test_fifty_calls_against_a_limit_of_ten_send_ten",
        needs_postgres=True,
    ),
]
