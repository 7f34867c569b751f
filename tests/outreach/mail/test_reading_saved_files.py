from datetime import date

import pytest

from outreach.errors import Invalid
from outreach.mail.classification.kinds import Kind
from outreach.mail.message_files import read_saved

MESSAGE = (
    "From: buyer@example.org\r\nMessage-ID: <1@example.org>\r\nSubject: Out of office\r\n"
    "Date: Wed, 4 Mar 2026 10:00:00 +0100\r\n\r\nZurück am Montag."
)


@pytest.mark.parametrize("name", ["note.eml", "note.txt", "note"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_message_is_read_as_on_its_own_day_however_it_was_saved(tmp_path, name, encoding):
    (tmp_path / name).write_bytes(MESSAGE.encode(encoding))
    reading = read_saved(tmp_path / name)
    assert (reading.text, reading.return_date) == ("Zurück am Montag.", date(2026, 3, 9))


@pytest.mark.parametrize(
    ("name", "body"),
    [
        ("body.txt", "Note: it was not delivered.\n> Old"),
        ("body.HTML", "<p>Note: it was not delivered.<blockquote>Old"),
        ("body", "Note: it was not delivered.\n> Old"),
    ],
)
def test_a_bare_body_is_read_too(tmp_path, name, body):
    (tmp_path / name).write_text(body)
    reading = read_saved(tmp_path / name)
    assert (reading.kind, reading.text) == (Kind.REPLY, "Note: it was not delivered.")


@pytest.mark.parametrize(("content", "cause"), [(b" \n", "empty"), (b"\xd0\xcf\x11\xe0", ".msg")])
def test_a_file_without_readable_mail_is_refused_with_the_cause(tmp_path, content, cause):
    (tmp_path / "note").write_bytes(content)
    with pytest.raises(Invalid, match=cause):
        read_saved(tmp_path / "note")
