import email
import email.policy
from datetime import UTC, datetime

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from outreach.errors import Invalid
from outreach.mail.outgoing import WIRE, Mail, build
from tests.support.work import deliver_due

HEADERS = {"From", "To", "Subject", "Date", "Message-ID", "MIME-Version"}
HEADERS |= {"Content-Type", "Content-Transfer-Encoding"}
words = st.text(st.characters(exclude_categories=["Cc", "Cs", "Z"]), min_size=1, max_size=30)
lines = st.lists(words, min_size=1, max_size=12).map(" ".join)


def wire(**fields):
    usual = {"from_address": "a@example.org", "to": "b@example.com", "subject": "S", "body": "B"}
    return build(Mail(**usual | fields), "<1@example.org>", datetime(2030, 1, 1, tzinfo=UTC))


def parsed(**fields):
    return email.message_from_bytes(wire(**fields), policy=email.policy.default)


@given(subject=lines, body=st.lists(lines, max_size=5).map("\n".join))
@example(subject="=?utf-8?q?Hi=0D=0ABcc:_x@example.com?=", body="From here\n.\n=3D")
def test_any_subject_and_body_arrive_as_written(subject, body):
    message = parsed(subject=subject, body=body)
    assert set(message) == HEADERS
    assert message["Subject"] == subject
    assert message.get_content().replace("\r\n", "\n") == body
    assert wire(subject=subject, body=body).isascii()


@pytest.mark.parametrize(
    "name", ["Sales, Example Ltd", 'The "A" <team>', "Büro, Köln", "=?utf-8?q?x?="]
)
def test_a_sender_name_stays_one_name(name):
    [sender] = parsed(from_name=name)["From"].addresses
    assert (sender.display_name, sender.addr_spec) == (name, "a@example.org")


@pytest.mark.parametrize("field", ["subject", "from_name", "to", "unsubscribe_url"])
@pytest.mark.parametrize("separator", ["\n", "\r", "\u2028", "\x85"])
def test_a_line_break_in_a_header_is_refused(field, separator):
    with pytest.raises(Invalid, match="line break"):
        wire(**{field: f"a{separator}Bcc: x@example.com"})


def test_long_links_and_references_stay_readable_to_providers():
    url = f"https://example.org/u/{'x' * 200}"
    references = tuple(f"<{'y' * 90}{n}@example.org>" for n in range(20))
    raw = wire(unsubscribe_url=url, references=references)
    assert f"List-Unsubscribe: <{url}>\r\n".encode() in raw
    assert all(reference.encode() in raw for reference in references)
    assert max(map(len, raw.split(b"\r\n"))) <= 998


def test_lone_dots_and_html_survive_a_real_server(agent, mailbox, smtp):
    body = "First\n.\n..second\nGrüße"
    agent.allow()
    agent.compose(body=body, body_html="<p>Grüße</p>", cc=["cc@example.com"])
    deliver_due()
    [mail] = smtp.received
    assert mail.text == body
    assert mail.message.get_body(["html"]).get_content() == "<p>Grüße</p>"
    assert (mail.message["Cc"], mail.sender) == ("cc@example.com", "sales@example.org")


@given(st.text(st.characters(min_codepoint=32, max_codepoint=126) | st.sampled_from(" \t;,é")))
@example("word, " * 149 + "end")
@example("word, " * 200 + "end")
def test_a_header_is_written_as_the_standard_library_writes_it(value):
    usual = email.policy.compat32.clone(linesep="\r\n", max_line_length=998)
    assert WIRE.fold_binary("References", value) == usual.fold_binary("References", value)
