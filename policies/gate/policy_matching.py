"""Finds a send policy that covers an action, or the reasons why none does."""

from collections.abc import Iterable, Iterator

from outreach.accounts import quick_queries
from outreach.errors import Reason
from outreach.mail.addresses import domain_of, relays_to_another_host
from policies.actions.base import PolicyRequest
from policies.actions.permits import key_expiry
from policies.gate import budgets
from policies.models import PermissionGrant, PolicyMailbox, SendPolicy
from policies.permissions import Capability

ASK = "Give the approval link to a person"
NO_POLICY = Reason(
    "no_policy",
    "This credential has no send policy, so a person must approve.",
    f"{ASK}, or ask an admin for a send policy.",
)
KEY_EXPIRES_FIRST = Reason(
    "key_expired",
    "The key expires before the mail is due. Once approved, the mail is sent even so.",
    f"{ASK}, or schedule the mail before the key expires.",
)


def find_matching_policy(
    grant: PermissionGrant, capability: Capability, request: PolicyRequest
) -> SendPolicy | list[Reason]:
    """Return the first policy that covers the action, else the reasons why the closest fails."""
    if request.needs_a_person:
        return [request.needs_a_person]
    refusals = []
    for policy in quick_queries.instances(SendPolicy, grant=grant.pk, enabled=True):
        policy.grant = grant
        violations = list(_policy_violations(policy, capability, request))
        if not violations:
            expires_at = key_expiry(grant.actor)
            return [KEY_EXPIRES_FIRST] if expires_at and expires_at <= request.counts_at else policy
        refusals.append(
            (capability not in policy.covered_capabilities, len(violations), violations)
        )
    return min(refusals, key=lambda refusal: refusal[:2])[2] if refusals else [NO_POLICY]


def covers_addresses(policy: SendPolicy, addresses: Iterable[str]) -> bool:
    """An address that routes on to another host is not inside any list of domains."""
    allowed = set(policy.allowed_domains)
    return not allowed or all(
        domain_of(address) in allowed and not relays_to_another_host(address)
        for address in addresses
    )


def _policy_violations(
    policy: SendPolicy, capability: Capability, request: PolicyRequest
) -> Iterator[Reason]:
    if policy.expires_at and policy.expires_at <= request.counts_at:
        yield Reason(
            "policy_expired",
            "The send policy has expired, or will have by the time the mail leaves.",
            f"{ASK}, or ask an admin to renew the policy.",
        )
    if capability not in policy.covered_capabilities:
        yield Reason(
            "capability_not_granted",
            f"The send policy does not cover {capability}.",
            f"{ASK}, or ask an admin to add {capability} to the policy.",
        )
        return
    if not policy.covers_campaign(request.campaign_id):
        yield Reason(
            "campaign_not_allowed",
            "The send policy covers only certain campaigns.",
            f"{ASK}; get_send_policy lists the campaigns that need no approval.",
        )
    allowed = set(quick_queries.values(PolicyMailbox, "mailbox", policy=policy.pk))
    if allowed and not allowed.issuperset(mailbox.pk for mailbox in request.mailboxes):
        yield Reason(
            "mailbox_not_allowed",
            "The send policy does not cover this mailbox.",
            f"{ASK}; get_send_policy lists the mailboxes that need no approval.",
        )
    if not covers_addresses(policy, request.addresses):
        yield Reason(
            "domain_not_allowed",
            "The send policy does not cover a recipient's domain.",
            f"{ASK}; get_send_policy lists the domains that need no approval.",
        )
    if request.has_attachments and not policy.allow_attachments:
        yield Reason(
            "attachments_not_allowed",
            "The send policy does not cover mail with attachments.",
            f"{ASK}, or send it without them.",
        )
    per_run = policy.max_recipients_per_run
    if per_run is not None and request.run_recipients > per_run:
        yield Reason(
            "limit_exceeded",
            f"This has {request.run_recipients} recipients, and the policy allows {per_run} a run.",
            f"{ASK}, or use fewer recipients.",
        )
    if not budgets.affords(policy, request):
        yield Reason(
            "limit_exceeded",
            "This would exceed the send policy's limit for 24 hours.",
            f"{ASK}; get_send_policy shows what is left.",
        )
