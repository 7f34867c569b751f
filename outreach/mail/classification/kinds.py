"""The kinds of message. The models import them from here, and so do not load the rules."""

from enum import StrEnum


class Kind(StrEnum):
    REPLY = "reply"
    AUTO_REPLY = "auto_reply"
    OPT_OUT = "opt_out"
    HARD_BOUNCE = "hard_bounce"
    SOFT_BOUNCE = "soft_bounce"
    DELAYED = "delayed"
    COMPLAINT = "complaint"
    SENT = "sent"  # Our own mail. The caller sets this, because only it knows our addresses.


INCOMING_KINDS = [kind for kind in Kind if kind != Kind.SENT]
