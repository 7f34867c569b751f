from datetime import date

import pytest

from outreach.mail.classification.kinds import Kind
from outreach.mail.classification.return_dates import find_return_date
from tests.support.received import TODAY, read


@pytest.mark.parametrize(
    "marks",
    [
        {"Auto_Submitted": "auto-replied"},
        {"X_Autoreply": "yes"},
        {"Precedence": "auto_reply"},
        {"subject": "Automatic reply: Quick question"},
        {"subject": "Out of Office Re: Quick question"},
        {"subject": "Re: Quick question [Auto-Reply]"},
        {"subject": "Abwesenheitsnotiz: Quick question"},
        {"subject": "Réponse automatique : Quick question"},
    ],
)
def test_a_header_or_the_subject_marks_an_automatic_answer(marks):
    reading = read("Back on 16 March.", **marks)
    assert (reading.kind, reading.away) == (Kind.AUTO_REPLY, True)
    assert reading.return_date == date(2026, 3, 16)


@pytest.mark.parametrize(
    "body",
    [
        "I am out of the office until March 16.",
        "I'm on vacation until March 16.",
        "Sorry, I am out of the office until March 16 with limited access. Call me if urgent.",
        "Thanks for your interest. I'm on holiday, back on 16 March. Urgent? Ask the front desk.",
        "Ich bin bis 16.03.2026 nicht im Büro. Ihre E-Mail wird nicht weitergeleitet.",
        "Je suis absente jusqu'au 16 mars. En cas d'urgence, contactez l'accueil.",
        "Estaré fuera de la oficina hasta el 16 de marzo.",
        "Estou de férias até 16 de março, com acesso limitado ao e-mail.",
        "Sono fuori ufficio, rientrerò il 16 marzo.",
        "Ik ben afwezig en ben op 16 maart weer terug.",
    ],
)
def test_an_unmarked_note_is_known_by_its_wording(body):
    reading = read(body)
    assert (reading.kind, reading.return_date) == (Kind.AUTO_REPLY, date(2026, 3, 16))


@pytest.mark.parametrize(
    "body",
    [
        "I'm out of the office until Monday, but this sounds interesting.",
        "Sorry for the delay, I was on holiday. Send the details.",
        "I am on vacation next week. Does the 20th work?",
        "Our buyer is out of the office, I have passed this on.",
        "Yes please, right away. It is urgent.",
        "I'm out of office today, Thursday at 3 works for me.",
        "Ich war im Urlaub, klingt spannend.",
    ],
)
def test_a_person_who_mentions_an_absence_has_replied(body):
    assert read(body, Auto_Submitted="no").kind is Kind.REPLY


@pytest.mark.parametrize("subject", ["Re: Out of office cover", "Absence tracking made simple"])
def test_our_own_subject_marks_nothing(subject):
    assert read("Tell me more.", subject=subject).kind is Kind.REPLY


def test_a_ticket_number_tells_of_no_absence():
    reading = read("Ticket 12 is open. We will be back by Friday.", Auto_Submitted="auto-generated")
    assert (reading.kind, reading.away, reading.return_date) == (Kind.AUTO_REPLY, False, None)


@pytest.mark.parametrize(
    ("text", "day"),
    [
        ("Away from March 2 to March 13, returning on Monday, March 16th.", "2026-03-16"),
        ("I will be back on the 16th of March, 2026.", "2026-03-16"),
        ("Out through Friday 13 March.", "2026-03-14"),
        ("Travelling on July 10-31.", "2026-07-31"),
        ("Away 9-13 March.", "2026-03-13"),
        ("Out until 2026-04-01. Our fair runs from 5 May to 8 May.", "2026-04-01"),
        ("Back 3/9.", "2026-03-09"),
        ("Back on 16/03/26.", "2026-03-16"),
        ("Back on 9/3.", "2026-03-09"),
        ("Out until Jan. 5.", "2027-01-05"),
        ("Back on Monday. Office hours are Monday to Friday, 9-5.", "2026-03-09"),
        ("Back tomorrow.", "2026-03-05"),
        ("Back on Wednesday.", "2026-03-11"),
        ("Back on the 16th.", "2026-03-16"),
        ("Vom 02.03. bis einschließlich 13.03. abwesend.", "2026-03-14"),
        ("Ab dem 16. März bin ich wieder da.", "2026-03-16"),
        ("Ich bin ab dem 9.3. bis zum 20.3. im Urlaub.", "2026-03-20"),
        ("Absent du 2 mars au 1er avril.", "2026-04-01"),
        ("De retour le 05/04/2026.", "2026-04-05"),
        ("Afwezig t/m 13-03-2026.", "2026-03-14"),
        ("Out until 20 February.", None),
        ("Back on 31 February 2026.", None),
        ("Back on 1 March 2099.", None),
        ("Away since 2 March. Call +1 555 01.04 or room 5/6.", None),
        ("I am away.", None),
    ],
)
def test_the_return_date_is_the_one_the_author_means(text, day):
    assert find_return_date(text, TODAY) == (day and date.fromisoformat(day))
